"""The package's error and warning, and the wording that their messages share."""

import sys
import warnings
from collections.abc import Collection, Iterable
from itertools import islice


class BlogitError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class NotFinite(BlogitError):
    """A matrix holds missing, infinite or overflowing values."""


class Separated(BlogitError):
    """Unpenalised columns separate the outcome, so no finite estimate exists."""

    columns: tuple[int, ...] = ()


class BlogitWarning(UserWarning):
    """A result that stands, but that the user should look at."""


def warn(message: str) -> None:
    """Raise a BlogitWarning at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals["__name__"].startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BlogitWarning, stacklevel=level)


def listing(items: Collection[object], most: int = 5) -> str:
    """Join the first `most` items with commas, and count the rest."""
    shown = ", ".join(str(item) for item in islice(items, most))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def check_choice(argument: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value of `argument` that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        options = ", ".join(map(repr, choices))
        raise BlogitError(f"{argument}={value!r} is not known. Use one of {options}.")
