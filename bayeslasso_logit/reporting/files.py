"""Writing a file whole, or not at all."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

from ..errors import BlogitError


def as_path(path: object) -> Path:
    """The user's `path` argument, with ~ expanded."""
    if not isinstance(path, str | os.PathLike):
        raise BlogitError(
            f"path is a {type(path).__name__}. Give a file name, as text or a Path."
        )
    return Path(path).expanduser()


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a failure leaves an earlier file intact."""
    target = path.resolve()  # a link stays a link
    draft = target.parent / f".{uuid4().hex}.tmp"
    try:
        if replacing := target.is_file():
            target.open("ab").close()  # replacing would ignore a write protection
        file = draft.open("xb")
        try:
            with file:
                if replacing:
                    _inherit(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BlogitError(
            f"Cannot write {path}: {error.strerror}. Name a file that is not "
            "write-protected or open in another program, in a folder that exists and "
            "that you may write to."
        ) from error


def _inherit(old: Path, new: Path) -> None:
    """Let the same people read the new file as could read the old one."""
    if (group := old.stat().st_gid) != new.stat().st_gid:
        shutil.chown(new, group=group)
    shutil.copymode(old, new)
