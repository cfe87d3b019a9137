"""Models as files: versioned, strict JSON, with no patient's row and no code."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..errors import BlogitError
from ..model import Model
from ..reporting.files import as_path, write_atomically
from . import models, version_1

FORMAT, VERSION = "bayeslasso_logit model", 2
MAX_BYTES = 2**30
_NOT_FINITE = "$float"  # JSON has no inf or NaN, so {"$float": "inf"} stands for one
_OPENING, _CLOSING = b'"model":', b"}\n"


def write(model: Model, path: object) -> None:
    """Save all that prediction and the summary need."""
    target, body = as_path(path), _text(_plain(models.encode(model)))
    head = f'{{"format":"{FORMAT}","version":{VERSION},"sha256":"{_digest(body)}",'
    content = b"".join([head.encode(), _OPENING, body, _CLOSING])
    _check_size(target, len(content))
    write_atomically(target, content)


def read(path: object, functions: Mapping[str, Callable[..., Any]] | None) -> Model:
    """Load a saved model. Only `functions` can add code to it."""
    source = as_path(path)
    try:
        _check_size(source, source.stat().st_size)
        content = source.read_bytes()
    except OSError as error:
        raise BlogitError(
            f"Cannot read {source}: {error.strerror}. Name a file that save() wrote."
        ) from error
    try:
        return models.decode(_checked(source, content), functions or {})
    except BlogitError:
        raise
    except (
        msgspec.ValidationError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        raise BlogitError(
            f"{source} is damaged, or is not a saved model ({type(error).__name__}: "
            f"{error}). Use another copy, or fit the model and save it again."
        ) from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise BlogitError(
            f"{path} has {size:,} bytes, and the limit for a saved model is "
            f"{MAX_BYTES:,}. Check the name, or fit a model with fewer columns."
        )


def _checked(source: Path, content: bytes) -> dict[str, Any]:
    """The contents of a file of our format and version that nothing has changed."""
    file = json.loads(content, object_hook=_float)
    if not isinstance(file, dict) or file.get("format") != FORMAT:
        raise BlogitError(
            f"{source} is JSON, but not a saved model. Name a file that save() wrote."
        )
    if file["version"] > VERSION:
        raise BlogitError(
            f"{source} has format version {file['version']}, which is newer than the "
            f"version {VERSION} that this bayeslasso_logit reads. Upgrade the package."
        )
    if file["version"] not in (1, VERSION):
        raise ValueError(f"there is no format version {file['version']}")
    # One changed digit would otherwise give wrong risks in silence.
    as_written = memoryview(content)[
        content.find(_OPENING) + len(_OPENING) : -len(_CLOSING)
    ]
    if file["sha256"] != _digest(as_written) and (
        file["sha256"] != _digest(_text(_plain(file["model"])))  # laid out afresh
    ):
        raise BlogitError(
            f"{source} is damaged or was edited: it does not match its checksum. Use "
            "another copy, or fit the model and save it again."
        )
    return version_1.upgraded(file["model"]) if file["version"] == 1 else file["model"]


def _text(value: Any) -> bytes:
    return json.dumps(value, allow_nan=False, separators=(",", ":")).encode()


def _digest(text: bytes | memoryview) -> str:
    return hashlib.sha256(text).hexdigest()


def _plain(value: Any) -> Any:
    """The value with a stand-in for each number that JSON lacks."""
    if isinstance(value, float):
        return value if math.isfinite(value) else {_NOT_FINITE: str(float(value))}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def _float(mapping: dict[str, Any]) -> Any:
    if len(mapping) == 1 and mapping.get(_NOT_FINITE) in ("inf", "-inf", "nan"):
        return float(mapping[_NOT_FINITE])
    return mapping
