"""Arithmetic on columns as a plain tree: evaluated by NumPy, never by `eval`.

A node is a column's name, a float, or a tuple of an operation and its arguments.
Besides those of FUNCTIONS, the operations are ("text", string), ("list", *nodes),
("named", keyword, node) and ("user", function's name, *arguments).
"""

import keyword
import operator
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..errors import BlogitError
from .frames import Column, Labels, as_array, as_labels, gaps, read, tidy, whole
from .records import Floats, Functions, Level
from .variables import Variable, as_numbers, shown

Node: TypeAlias = Any


def _keeping_nan(function: Callable[..., Any]) -> Callable[..., Any]:
    """A test as 0 or 1 that does not turn an undefined argument into 0."""

    def test(*values: Any) -> Any:
        result = function(*values) * 1.0
        for value in values:
            if (undefined := np.isnan(value)).any():
                result = np.where(undefined, np.nan, result)
        return result

    return test


def _choose(test: Any, yes: Any, no: Any) -> Any:
    return np.where(np.isnan(test), np.nan, np.where(test, yes, no))


# Each operation: its NumPy form, and how it is written for one patient.
FUNCTIONS: dict[str, tuple[Callable[..., Any], str]] = {
    "+": (np.add, "({} + {})"),
    "-": (np.subtract, "({} - {})"),
    "*": (np.multiply, "({} * {})"),
    "/": (np.divide, "({} / {})"),
    "**": (lambda x, power: np.asarray(x) ** power, "({} ** {})"),
    "//": (np.floor_divide, "({} // {})"),
    "%": (np.mod, "({} % {})"),
    "negative": (np.negative, "(-{})"),
    "<": (_keeping_nan(operator.lt), "({} < {})"),
    "<=": (_keeping_nan(operator.le), "({} <= {})"),
    ">": (_keeping_nan(operator.gt), "({} > {})"),
    ">=": (_keeping_nan(operator.ge), "({} >= {})"),
    "==": (_keeping_nan(operator.eq), "({} == {})"),
    "!=": (_keeping_nan(operator.ne), "({} != {})"),
    "in": (np.isin, "({} in {})"),
    "and": (_keeping_nan(np.logical_and), "bool({} and {})"),
    "or": (_keeping_nan(np.logical_or), "bool({} or {})"),
    "not": (_keeping_nan(np.logical_not), "(not {})"),
    "ifelse": (_choose, "({1} if {0} else {2})"),
    "pmax": (np.maximum, "max({}, {})"),
    "pmin": (np.minimum, "min({}, {})"),
    "exp2": (np.exp2, "(2 ** {})"),
    "exp10": (lambda x: np.power(10.0, x), "(10 ** {})"),
    "floor": (np.floor, "floor({})"),
    "ceil": (np.ceil, "ceil({})"),
    "sin": (np.sin, "sin({})"),
    "cos": (np.cos, "cos({})"),
    "sign": (np.sign, "(({0} > 0) - ({0} < 0))"),
    "round": (lambda x, digits: np.round(x, int(digits)), "round({}, {})"),
    **{
        name: (getattr(np, name), f"{name}({{}})")
        for name in ("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs")
    },
}
ARITY = {
    name: 1 if "{0} > 0" in form else form.count("{")
    for name, (_, form) in FUNCTIONS.items()
}


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly under a node."""
    if not isinstance(node, tuple) or node[0] == "text":
        return ()
    return node[2:] if node[0] in ("named", "user") else node[1:]


def walk(node: Node) -> Iterator[Node]:
    """A node and all under it."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack.extend(reversed(children(node)))


def variables_of(node: Node) -> tuple[str, ...]:
    """The columns that a node reads."""
    if isinstance(node, str):
        return (node,)
    return tuple(dict.fromkeys(part for part in walk(node) if isinstance(part, str)))


def literal(value: Level) -> Node:
    """The node of a constant."""
    return ("text", tidy(value)) if isinstance(value, str) else float(value)


def render(node: Node) -> str:
    """A node as Python for one patient, needing no further brackets."""
    if isinstance(node, str):
        plain = node.isidentifier() and not keyword.iskeyword(node)
        plain = plain and unicodedata.is_normalized("NFKC", node)  # Python respells µ
        taken = node in FUNCTIONS or node in ("max", "min", "bool")
        return node if plain and not taken else f"`{node}`"
    if isinstance(node, float):
        text = repr(whole(node) if abs(node) < 1e15 else node).replace("inf", "1e999")
        return f"({text})" if node < 0 else text
    if node[0] == "text":
        return repr(node[1])
    parts = [render(child) for child in children(node)]
    if node[0] == "list":
        return f"[{', '.join(parts)}]"
    if node[0] == "named":
        return f"{node[1]}={parts[0]}"
    if node[0] in FUNCTIONS:
        return FUNCTIONS[node[0]][1].format(*parts)
    return f"{node[1] if node[0] == 'user' else node[0]}({', '.join(parts)})"


@dataclass(frozen=True, slots=True)
class Scope:
    """Complete rows of normalised columns, on which nodes are evaluated.

    `checked` has each of the user's functions tested for learning from its input.
    """

    values: Mapping[str, Column]
    functions: Functions
    checked: bool = False

    def column(self, node: Node, name: str = "") -> Column:
        """A node's value in every row. `name` is what a message calls it."""
        if isinstance(node, str):
            return self.values[node]
        try:
            with np.errstate(all="ignore"):
                result = self.value(node)
        except BlogitError:
            raise
        except (LookupError, OverflowError, TypeError, ValueError) as error:
            raise BlogitError(
                f"{name or render(node)} cannot be computed: check its arguments."
            ) from error
        if isinstance(result, Labels):
            bad = gaps(result)
        else:
            result = self._numbers(node, result)
            bad = ~np.isfinite(result)
        if bad.any():
            inputs = [
                f"{variable} is {shown(as_labels(column[bad]).levels)}"
                for variable in variables_of(node)
                if not isinstance(column := self.values[variable], Labels)
            ]
            raise BlogitError(
                f"{name or render(node)} is infinite or undefined in {bad.sum():,} of "
                f"the rows{', where ' * bool(inputs)}{' and '.join(inputs)}. Correct "
                "those values, set them to missing, or change the expression."
            )
        return result

    def numbers(self, node: Node, name: str = "") -> Floats:
        """The value of a node that must be a quantity."""
        column = self.column(node, name)
        return self._numbers(node, column) if isinstance(column, Labels) else column

    def value(self, node: Node) -> Any:
        """A node's value, unchecked: a column, a constant or a list."""
        if isinstance(node, str):
            return self.values[node]
        if isinstance(node, float):
            return node
        operation, parts = node[0], children(node)
        if operation == "text":
            return node[1]
        if operation == "user":
            result = self._call(node[1], parts)
            if self.checked:
                self._check_by_row(node, result)
            return result
        values = [self.value(part) for part in parts]
        if operation == "list":
            return values
        if operation == "in" and not (
            isinstance(values[1], list) and all(map(np.isscalar, values[1]))
        ):
            raise BlogitError(
                f"{render(node)} needs a list of values, such as c(1, 2)."
            )
        if operation in ("==", "!=", "in"):
            matches = _match(node, *values)
            if matches is not None:
                return 1.0 - matches if operation == "!=" else matches
        if operation == "ifelse" and any(
            isinstance(v, str | Labels) for v in values[1:]
        ):
            return _choose_labels(self._numbers(parts[0], values[0]), *values[1:])
        return FUNCTIONS[operation][0](*map(self._numbers, parts, values))

    def _numbers(self, node: Node, value: Any) -> Any:
        if isinstance(value, Labels) and not any(
            isinstance(v, str) for v in value.levels
        ):
            return as_numbers("", value)
        if isinstance(value, Labels | str | list):
            found = "several values" if isinstance(value, list) else "text"
            found = shown(value.levels) if isinstance(value, Labels) else found
            raise BlogitError(
                f"{render(node)} is used as a number, but it holds {found}. Convert it "
                "to numbers, or compare it with one of its values, using ==."
            )
        return value

    def _call(self, name: str, parts: tuple[Node, ...]) -> Column:
        """Call a user's function, which gets its columns as pandas Series."""
        args, options = [], {}
        for part in parts:
            if isinstance(part, tuple) and part[0] == "named":
                options[part[1]] = _for_user(self.value(part[2]))
            else:
                args.append(_for_user(self.value(part)))
        try:
            result = as_array(self.functions[name](*args, **options))
        except Exception as error:
            raise BlogitError(f"{name}() failed in the formula: {error!r}") from error
        n = len(next(iter(self.values.values())))
        if result.shape != (n,):
            raise BlogitError(
                f"{name}() must return one value for each of the {n:,} rows, not shape "
                f"{result.shape}. Add its result to the data as columns instead."
            )
        return read(f"{name}()", result)

    def _check_by_row(self, node: Node, result: Column) -> None:
        """Refuse a function whose value for one patient depends on the others."""
        n = len(result)
        for rows in (slice(n // 2 + 1), slice(n - 1, n)):
            values = {name: self.values[name][rows] for name in variables_of(node)}
            again, before = Scope(values, self.functions).value(node), result[rows]
            if isinstance(again, Labels) or isinstance(before, Labels):
                same = _for_user(again).equals(_for_user(before))
            else:
                same = np.allclose(again, before, rtol=1e-9, atol=0, equal_nan=True)
            if not same:
                raise BlogitError(
                    f"{node[1]}() gives a value that depends on the other rows, so "
                    "it would change on new data. Use center(x) or scale(x), or write "
                    "its constants out."
                )


def _for_user(value: Any) -> Any:
    if isinstance(value, Labels):
        return pd.Series(np.array([*value.levels, None], dtype=object)[value.codes])
    if isinstance(value, np.ndarray):
        return pd.Series(value, copy=True)
    if isinstance(value, list):
        return [_for_user(item) for item in value]
    return whole(float(value)) if isinstance(value, float) else value


def _match(node: Node, left: Any, right: Any) -> Floats | None:
    """Equality that involves categories or a list; None if it is between numbers."""
    if isinstance(right, Labels) and not isinstance(left, Labels):
        left, right = right, left
    if isinstance(left, Labels) and isinstance(right, Labels):
        codes = Variable(right.levels).places
        return (
            left.spread([codes.get(v, -1) for v in left.levels], -1) == right.codes
        ) * 1.0
    wanted = right if isinstance(right, list) else [right]
    if not isinstance(left, Labels):
        numbers = all(isinstance(value, float) for value in wanted)
        if node[0] == "in" and numbers:
            return np.where(np.isnan(left), np.nan, np.isin(left, wanted))
        return None
    if not all(isinstance(value, str | float) for value in wanted):
        return None
    variable = Variable(left.levels, lenient=True)
    places = {value: variable.place(value) for value in wanted}
    if unseen := [value for value, place in places.items() if place in (None, -1)]:
        raise BlogitError(
            f"{render(node)} looks for {shown(unseen)}, but the values are "
            f"{shown(left.levels, 10)}. Use one of them."
        )
    return left.spread(
        [float(p in places.values()) for p in range(len(left.levels))], np.nan
    )


def _choose_labels(test: Floats, yes: Any, no: Any) -> Column:
    sides = [np.asarray(_for_user(side), dtype=object) for side in (yes, no)]
    return read("ifelse()", np.where(np.isnan(test), None, np.where(test, *sides)))  # type: ignore[call-overload]
