"""The outcome as 0 and 1, and the weights of its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import BlogitError
from .frames import Column, Labels, as_labels, as_level
from .records import Floats, Level
from .variables import as_numbers, number, shown, spelling_key

# Pairs whose second member is plainly the event. False and True equal 0 and 1.
OBVIOUS: tuple[tuple[Level, Level], ...] = (
    (0, 1),
    (-1, 1),
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("control", "case"),
    ("negative", "positive"),
)


def choose_event(
    name: str, classes: Sequence[Level], declared: bool, event: Any
) -> tuple[Level, Level]:
    """The non-event and the event among the values that occur.

    `declared` says that the user put the classes in this order.
    """
    if len(classes) != 2:
        raise _not_two_classes(name, classes)
    first, second = classes
    keys = _key(first), _key(second)
    if keys[0] == keys[1]:
        keys = first, second
    if event is not None:
        wanted = as_level("event=", event)
        matches = [wanted is not None and key in (wanted, _key(wanted)) for key in keys]
        if not any(matches):
            raise BlogitError(
                f"event={event!r} is not a value of the outcome {name!r}. "
                f"Use {first!r} or {second!r}."
            )
        return (first, second) if matches[1] else (second, first)
    if keys[::-1] in OBVIOUS:
        return second, first
    if keys in OBVIOUS or declared:
        return first, second
    raise BlogitError(
        f"The outcome {name!r} has the values {first!r} and {second!r}. Say which is "
        f"the event, with event={first!r} or event={second!r}."
    )


def indicator(name: str, column: Column, non_event: Level, event: Level) -> Floats:
    """1 for the event, 0 for the non-event, and NaN where the outcome is missing."""
    if not isinstance(column, Labels):
        y = column == event
        if np.count_nonzero(y | (column == non_event)) == len(y):
            return y.astype(np.float64)
    labels = as_labels(column)
    codes = {_key(non_event): 0.0, _key(event): 1.0, non_event: 0.0, event: 1.0}
    by_level = [codes.get(v, codes.get(_key(v), np.inf)) for v in labels.levels]
    y = labels.spread(by_level, np.nan)
    if (other := np.isinf(y)).any():
        found = [labels.levels[code] for code in np.unique(labels.codes[other])]
        raise BlogitError(
            f"The outcome {name!r} has the values {shown(found)}, but the fit had "
            f"{non_event!r} and {event!r}. Recode them."
        )
    return y


def frequencies(name: str, column: Column, integers: bool = False) -> Floats:
    """Weights or counts: none negative or infinite. Missing ones stay NaN."""
    values = as_numbers(name, column)
    bad = (values < 0) | (values == np.inf)
    if integers:
        bad |= np.floor(values) < values
    if bad.any():
        kind = "whole numbers" if integers else "finite"
        raise BlogitError(
            f"{name} counts patients, so its values must be {kind} and not negative. "
            f"Correct {shown(np.unique(values[bad]).tolist())}."
        )
    return values


def check_present(argument: str, values: Floats) -> None:
    """Refuse gaps in an array of weights: they are no variable of the data."""
    if len(rows := np.flatnonzero(np.isnan(values))):
        raise BlogitError(
            f"{argument} is missing at the row positions {shown(rows.tolist())}. "
            "Give those rows a weight, or 0 to leave them out."
        )


def _key(level: Level) -> Level:
    value = number(level)
    return spelling_key(str(level)) if value is None else value


def _not_two_classes(name: str, classes: Sequence[Level]) -> BlogitError:
    if not classes:
        return BlogitError(f"The outcome {name!r} has no rows with a value to fit.")
    if len(classes) == 1:
        return BlogitError(
            f"The outcome {name!r} has only one class, {classes[0]!r}, in the rows "
            "used. A fit needs both events and non-events."
        )
    example = f"{name} > cutoff" if len(classes) > 10 else f"{name} == {classes[-1]!r}"
    return BlogitError(
        f"The outcome {name!r} must have two classes, but has {len(classes):,} values: "
        f"{shown(classes)}. Recode it, or define the event, as in I({example})."
    )
