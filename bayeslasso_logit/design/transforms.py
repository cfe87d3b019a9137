"""The calls that learn from the training rows, each frozen into constants.

After `freeze`, a factor depends only on the patient in hand: x.mean() has become a
number, scale(x) arithmetic, and a spline its knots and coefficients.
"""

import inspect
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from ..errors import BlogitError
from . import bases
from .blocks import Factor
from .expressions import Node, Scope, children, render, variables_of
from .frames import whole
from .records import Floats, Level
from .spreads import Spread
from .variables import Variable, shown

MAX_KNOTS = 100
MAX_DEGREE = 10
OPTIONS = ("list", "Treatment")
TRUE = ("not", 0.0)  # not plain 1: scale(x, 50, 1) and scale(x, 50, TRUE) differ


class Learner(Protocol):
    """Answers about the training rows, wherever they are."""

    notes: list[str]

    def spread(self, node: Node, degree: int = 1) -> Spread:
        """The distribution of a quantity, with moments right up to 2·degree."""

    def levels(self, node: Node, name: str, force: bool) -> tuple[Level, ...] | None:
        """The categories that occur, in order; None for numbers, unless forced."""


def freeze(node: Node, name: str, learner: Learner) -> Factor:
    """Learn one factor of a formula."""
    if isinstance(node, tuple) and node[0] in TERMS:
        return _apply(TERMS[node[0]], node, name, learner)
    node = frozen(node, name, learner)
    numeric = isinstance(node, tuple) and node[0] not in ("user", "ifelse")
    levels = None if numeric else learner.levels(node, name, force=False)
    return (
        Factor(name, node)
        if levels is None
        else Factor(name, node, None, levels, levels)
    )


def frozen(node: Node, name: str, learner: Learner) -> Node:
    """An expression of each row, with its statistics replaced by their values."""
    if not variables_of(node := _constants(node, name, learner)):
        raise BlogitError(f"{name} is one number, the same in every row. Remove it.")
    return node


def _constants(node: Node, name: str, learner: Learner) -> Node:
    if not isinstance(node, tuple) or not (parts := children(node)):
        return node
    if node[0] in STATISTICS:
        return _apply(STATISTICS[node[0]], node, name, learner)
    if node[0] in (*TERMS, "offset", "cbind", "Treatment"):
        place = {"cbind": "the outcome", "offset": "added on its own"}
        raise BlogitError(
            f"{node[0]}() cannot be used as in {name}. It must be "
            f"{place.get(node[0], 'a whole term, or a factor of an interaction')}."
        )
    return (*node[: -len(parts)], *(_constants(p, name, learner) for p in parts))


class _Call:
    """One call being learned: its name in the formula and its first argument."""

    def __init__(self, name: str, node: Node, learner: Learner) -> None:
        self.name, self.node, self.learner = name, node, learner

    @property
    def x(self) -> Node:
        return frozen(self.node, self.name, self.learner)

    def spread(self, degree: int = 1) -> Spread:
        return self.learner.spread(self.x, degree)

    def rows(self, remedy: str) -> Spread:
        """The values themselves, for what sums cannot give."""
        if not (spread := self.spread()).whole:
            raise self.error(f"a Dask frame gives only sums, not quantiles. {remedy}")
        return spread

    def count(self, argument: str, value: Any, low: int, high: int) -> int:
        if not isinstance(value, int) or not low <= value <= high:
            raise self.error(
                f"{argument} must be a whole number, {low} to {high}, not {value!r}."
            )
        return value

    def number(self, argument: str, value: Any) -> float:
        if not isinstance(value, int | float) or not np.isfinite(value):
            raise self.error(
                f"{argument} must be TRUE, FALSE or a number, not {value!r}."
            )
        return float(value)

    def points(self, argument: str, value: Any, least: int = 0) -> Floats:
        items = value if isinstance(value, list) else [value]
        numbers = all(isinstance(item, int | float) and item == item for item in items)
        if not numbers or not least <= len(set(items)) == len(items) <= MAX_KNOTS:
            raise self.error(
                f"{argument} must be {least} to {MAX_KNOTS} different numbers, such as "
                f"c(40, 55, 70), not {value!r}."
            )
        return np.sort(np.array(items, dtype=np.float64))

    def error(self, problem: str) -> BlogitError:
        return BlogitError(f"In {self.name}, {problem}")


def _apply(
    function: Callable[..., Any], node: Node, name: str, learner: Learner
) -> Any:
    if len(node) < 2 or not variables_of(node[1]) or node[1][0] == "named":
        raise BlogitError(
            f"In {name}, the first argument of {node[0]}() must be a column."
        )
    call = _Call(name, node[1], learner)
    args, options = [], {}
    for part in node[2:]:
        if isinstance(part, tuple) and part[0] == "named":
            options[part[1].lower().replace(".", "_")] = _option(call, part[2])
        else:
            args.append(_option(call, part))
    signature = inspect.signature(function)
    try:
        signature.bind(call, *args, **options)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[1:]) or "nothing else"
        raise call.error(
            f"{node[0]}() takes a column, and {known}: {error}."
        ) from error
    return function(call, *args, **options)


def _option(call: _Call, node: Node) -> Any:
    """An argument as a Python value. Treatment("a") becomes a tuple of its level."""
    if node == TRUE:
        return True
    if isinstance(node, tuple) and node[0] in OPTIONS:
        items = [_option(call, item) for item in node[1:]]
        return items if node[0] == "list" else tuple(items)
    if isinstance(node, tuple) and node[0] in ("text", "named"):
        return node[1] if node[0] == "text" else _option(call, node[2])
    node = _constants(node, call.name, call.learner)
    if columns := variables_of(node):
        raise call.error(
            f"only the first argument may be a column, not {columns[0]!r}."
        )
    value = Scope({}, {}).value(node)
    return list(map(whole, value)) if isinstance(value, list) else whole(float(value))


def _scale(call: _Call, center: Any = True, scale: Any = True, ddof: Any = 1) -> Node:
    spread, x = call.spread(), call.x
    middle = spread.mean if center is True else call.number("center", center)
    if scale is True:
        n, ddof = spread.n, call.count("ddof", ddof, 0, 1)
        squares = spread.variance(0) + (spread.mean - middle) ** 2
        varies = spread.high > spread.low and n > ddof
        scale = (squares * n / (n - ddof)) ** 0.5 if varies else 0
    size = call.number("scale", scale)
    x = ("-", x, middle) if middle else x
    return ("/", x, size) if size else x


def _quantile(call: _Call, probs: Any) -> Node:
    shares = call.points("probs", probs, 1)
    if shares[0] < 0 or shares[-1] > 1:
        raise call.error(f"probs must lie from 0 to 1, not {probs}.")
    values = call.rows("Write the number itself.").quantile(shares).tolist()
    return ("list", *values) if isinstance(probs, list) else values[0]


STATISTICS: dict[str, Callable[..., Node]] = {
    "scale": _scale,
    "center": lambda call: ("-", call.x, call.spread().mean),
    "mean": lambda call: call.spread().mean,
    "sd": lambda call, ddof=1: (
        call.spread().variance(call.count("ddof", ddof, 0, 1)) ** 0.5
    ),
    "sd0": lambda call, ddof=0: STATISTICS["sd"](call, ddof),
    "min": lambda call: call.spread().low,
    "max": lambda call: call.spread().high,
    "median": lambda call: _quantile(call, 0.5),
    "quantile": _quantile,
}


def _categories(call: _Call) -> Factor:
    if isinstance(call.node, tuple) and call.node[0] in ("factor", "relevel", "cut"):
        return freeze(call.node, call.name, call.learner)
    levels = call.learner.levels(call.x, call.name, force=True)
    assert levels is not None
    return Factor(call.name, call.x, None, levels, levels)


def _reordered(factor: Factor, order: list[int]) -> Factor:
    assert factor.levels is not None
    return factor._replace(
        levels=tuple(factor.levels[i] for i in order),
        labels=tuple(factor.labels[i] for i in order),
    )


def _place(factor: Factor, label: Any) -> int | None:
    """Where a label stands. As in R, "2" in a formula names the level 2."""
    if isinstance(label, str | int | float):
        for labels in (factor.labels, tuple(map(str, factor.labels))):
            if (place := Variable(labels, lenient=True).place(label)) not in (None, -1):
                return place
    return None


def _with_reference(call: _Call, factor: Factor, reference: Any) -> Factor:
    if (first := _place(factor, reference)) is None:
        raise call.error(
            f"the reference {reference!r} does not occur in the rows used. Choose one "
            f"of {shown(factor.labels, 10)}."
        )
    return _reordered(
        factor, [first, *(i for i in range(len(factor.labels)) if i != first)]
    )


def _factor(
    call: _Call, levels: Any = None, labels: Any = None, contrasts: Any = ()
) -> Factor:
    factor = _categories(call)
    if isinstance(
        levels, tuple
    ):  # C(x, Treatment(...)), as patsy and formulaic have it
        levels, labels, contrasts = labels, None, levels
    if levels is None:
        levels = list(factor.labels)
    labels = levels if labels is None else labels
    lists = isinstance(levels, list) and isinstance(labels, list)
    if not lists or not len(levels) == len(labels) == len(set(map(str, labels))):
        raise call.error(
            "levels and labels must be lists of equal length, with no repeats."
        )
    if levels != list(factor.labels) or labels is not levels:
        named = {
            _place(factor, level): label
            for level, label in zip(levels, labels, strict=True)
        }
        order = [place for place in named if place is not None]
        if left_out := [v for i, v in enumerate(factor.labels) if i not in named]:
            raise call.error(
                f"levels lacks {shown(left_out)}. Add them, or recode them."
            )
        factor = _reordered(factor, order)._replace(
            labels=tuple(named[i] for i in order)
        )
    return _with_reference(call, factor, contrasts[0]) if contrasts else factor


def _cut(
    call: _Call,
    breaks: Any,
    labels: Any = None,
    right: Any = 1,
    include_lowest: Any = 0,
) -> Factor:
    edges = call.points("breaks", breaks, 2).tolist()
    spans = [f"{whole(a)},{whole(b)}" for a, b in pairwise(edges)]
    names = [f"({span}]" if right else f"[{span})" for span in spans]
    x, (low, *inner, high) = call.x, edges
    if include_lowest:
        names[0 if right else -1] = f"[{spans[0 if right else -1]}]"
    if labels is not None:
        names = list(map(str, labels if isinstance(labels, list) else []))
        if not len(names) == len(set(names)) == len(spans):
            raise call.error(f"labels must be {len(spans)} different names.")
    above = (">" if right and not include_lowest else ">=", x, low)
    below = ("<=" if right or include_lowest else "<", x, high)
    band: Node = 1.0
    for edge in inner:
        band = ("+", band, (">" if right else ">=", x, edge))
    # Dividing by the test makes a value outside the breaks undefined, so an error.
    unbounded = low == -np.inf and high == np.inf
    node = band if inner and unbounded else ("/", band, ("and", above, below))
    levels = call.learner.levels(node, call.name, force=True)
    assert levels is not None
    return Factor(
        call.name, node, None, levels, tuple(names[int(v) - 1] for v in levels)
    )


def _knots(call: _Call, inner: int, knots: Any, boundary: Any) -> Floats:
    """Interior knots as given or at quantiles, between the two boundary knots."""
    if boundary is None:
        low, high = call.spread().low, call.spread().high
    else:
        low, high = call.points("Boundary.knots", boundary, 2)[[0, -1]]
    if not -np.inf < low < high < np.inf:
        raise call.error(f"the values run from {low:g} to {high:g}. Remove the spline.")
    if knots is not None:
        points = call.points("knots", knots)
        if len(outside := points[(points <= low) | (points >= high)]):
            raise call.error(
                f"the knots {shown(outside.tolist())} are not inside the range {low:g} "
                f"to {high:g}. Move them, or give Boundary.knots."
            )
    elif inner:
        rows = call.rows("Give knots=.")
        rows = rows.where((rows.values >= low) & (rows.values <= high))
        if not len(rows.values):
            raise call.error("no value lies between the Boundary.knots. Move them.")
        points = rows.quantile(np.arange(1, inner + 1) / (inner + 1))
        return _distinct(call, np.r_[low, points, high])
    else:
        points = np.empty(0)
    return np.r_[low, points, high]


def _distinct(call: _Call, knots: Floats) -> Floats:
    distinct = np.unique(knots)
    if lost := len(knots) - len(distinct):
        call.learner.notes.append(
            f"{call.name} lost {lost} of its columns, because tied values made its "
            "knots coincide."
        )
    return distinct


def _ns(
    call: _Call, df: Any = 1, knots: Any = None, boundary_knots: Any = None
) -> Factor:
    inner = call.count("df", df, 1, MAX_KNOTS) - 1
    basis = bases.natural_spline(_knots(call, inner, knots, boundary_knots))
    return Factor(call.name, call.x, basis)


def _bs(
    call: _Call,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    boundary_knots: Any = None,
) -> Factor:
    degree = call.count("degree", degree, 1, MAX_DEGREE)
    inner = 0 if df is None else call.count("df", df, degree, MAX_KNOTS) - degree
    basis = bases.b_spline(_knots(call, inner, knots, boundary_knots), degree)
    return Factor(call.name, call.x, basis)


def _rcs(call: _Call, knots: Any = 5) -> Factor:
    if isinstance(knots, list):
        points = call.points("knots", knots, 3)
    else:
        count = call.count("the number of knots", knots, 3, MAX_KNOTS)
        rows = call.rows("List the knots, as in rcs(x, c(40, 55, 70)).")
        points = _distinct(call, bases.harrell_knots(rows, count))
    if len(points) < 3 or not np.isfinite(points).all():
        raise call.error(
            "there are too few distinct values for 3 knots. List the knots, or use "
            f"{render(call.x)} as a number or a factor()."
        )
    return Factor(call.name, call.x, bases.restricted_spline(points))


def _poly(call: _Call, degree: Any = 1, raw: Any = 0) -> Factor:
    degree = call.count("degree", degree, 1, MAX_DEGREE)
    basis = bases.polynomial(None if raw else call.spread(degree), degree)
    if len(basis) < degree:
        raise call.error(
            f"there are only {len(basis) + 1} distinct values. Use a lower degree."
        )
    return Factor(call.name, call.x, basis)


TERMS: dict[str, Callable[..., Factor]] = {
    "factor": _factor,
    "relevel": lambda call, ref: _with_reference(call, _categories(call), ref),
    "cut": _cut,
    "ns": _ns,
    "rcs": _rcs,
    "bs": _bs,
    "poly": _poly,
}
