"""What the package asks of its surroundings: compiling, extras and progress bars."""

import importlib
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeVar, cast

import numba

from .errors import BlogitError

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop on first use, and keep the machine code where that is allowed.

    Kernels that call each other must share a file: the cache of a caller does not
    notice a change in another file.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"},  # the other flags break NaN checks
        "no_cfunc_wrapper": True,
    }
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(**options)(function))


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BlogitError(
            f"This needs {module}, which is not installed. In a clone of "
            f'bayeslasso_logit, run: python -m pip install ".[{extra}]"'
        ) from error


def progress(
    items: Iterable[Any] | None, label: str, total: int | None = None, delay: float = 1
) -> Any:
    """A progress bar on stderr that appears once `delay` seconds have passed."""
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=delay, leave=False)
