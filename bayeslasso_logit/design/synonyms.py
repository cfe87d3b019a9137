"""R's, NumPy's and pandas' names for the same things, and each one's arguments."""

import ast
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from ..errors import BlogitError
from .categories import CONTRASTS
from .evaluation import TRANSFORMS
from .expressions import Node, binary, call, is_test, literal, negation
from .functions import UFUNCS

MAX_SEQUENCE = 100_000


class Untranslated(Exception):
    """This use of a name is left to formulaic."""


def _value(node: Any) -> Any:
    try:
        return ast.literal_eval(literal(node))
    except ValueError as error:
        raise Untranslated from error


def _log(x: Node, base: Node | None = None) -> Node:
    return (
        call("log", x)
        if base is None
        else binary(call("log", x), ast.Div, call("log", base))
    )


def _round(x: Node, digits: Any = 0, decimals: Any = None) -> Node:
    """NumPy's own steps, which Python's round(x, digits) does not follow."""
    if not (digits := _value(digits if decimals is None else decimals)):
        return call("rint", x)
    if not isinstance(digits, int) or abs(digits) > 300:
        raise BlogitError(f"round() needs a whole number of digits, not {digits!r}.")
    there, back = (ast.Mult, ast.Div) if digits > 0 else (ast.Div, ast.Mult)
    unit = 10 ** abs(digits)
    return binary(call("rint", binary(x, there, unit)), back, unit)


def _clip(x: Node, lower: Any = None, upper: Any = None, **numpy: Node) -> Node:
    lower = numpy.pop("a_min", numpy.pop("min", lower))
    upper = numpy.pop("a_max", numpy.pop("max", upper))
    if numpy:
        raise Untranslated
    for function, limit in ("maximum", lower), ("minimum", upper):
        x = x if getattr(limit, "value", limit) is None else call(function, x, limit)
    return x


def _extreme(end: str, x: Node, *others: Node, na_rm: Any = False) -> Node:
    function = f"f{end}" if _value(na_rm) else f"{end}imum"
    return reduce(partial(call, function), others, x)


def _between(x: Node, left: Node, right: Node, inclusive: Any = "both") -> Node:
    ends = _value(inclusive)
    above = binary(x, ast.GtE if ends in ("both", "left") else ast.Gt, left)
    below = binary(x, ast.LtE if ends in ("both", "right") else ast.Lt, right)
    return binary(above, ast.And, below)


def _astype(x: Node, dtype: Node) -> Node:
    kind = str(_value(dtype)).lower().rstrip("0123456789")
    if kind in ("int", "float") and is_test(x):
        return x
    if kind not in ("int", "float", "bool", "str"):
        raise Untranslated
    return call("trunc", call("float", x)) if kind == "int" else call(kind, x)


def _mapped(function: str, x: Node, table: Node, value: Node | None = None) -> Node:
    old = _value(table)
    if value is not None:
        keys, new = old if isinstance(old, list) else [old], _value(value)
        old = dict(
            zip(keys, new if isinstance(new, list) else [new] * len(keys), strict=False)
        )
    if not isinstance(old, dict):
        raise Untranslated
    return call(function, x, old)


def _fillna(x: Node, value: Node) -> Node:
    return call("fillna", x, value)


def _operator(operator: Any) -> Callable[..., Node]:
    return lambda x, other: binary(x, operator, other)


OPERATORS = {
    "add": ast.Add, "subtract": ast.Sub, "multiply": ast.Mult, "divide": ast.Div,
    "power": ast.Pow, "floor_divide": ast.FloorDiv, "remainder": ast.Mod,
    "less": ast.Lt, "less_equal": ast.LtE, "greater": ast.Gt, "greater_equal": ast.GtE,
    "equal": ast.Eq, "not_equal": ast.NotEq, "logical_and": ast.And,
    "logical_or": ast.Or, "isin": ast.In,
}  # fmt: skip
REWRITES: dict[str, Callable[..., Node]] = {
    **{name: _operator(operator) for name, operator in OPERATORS.items()},
    "I": lambda x: x,
    "log": _log,
    "round": _round,
    "clip": _clip,
    "between": _between,
    "astype": _astype,
    "fillna": _fillna,
    "exp10": lambda x: binary(10, ast.Pow, x),
    "square": lambda x: binary(x, ast.Pow, 2),
    "pmax": partial(_extreme, "max"),
    "pmin": partial(_extreme, "min"),
    "map": partial(_mapped, "map"),
    "replace": partial(_mapped, "replace"),
    "ifelse": lambda test, yes, no: call("ifelse", test, yes, no),
    "keep_where": lambda x, cond, other=None: call("ifelse", cond, x, other),
    "mask": lambda x, cond, other=None: call("ifelse", cond, other, x),
    "nan_to_num": lambda x, *, nan=0: _fillna(x, nan),
    "isnan": lambda x: call("is_na", x),
    "notna": lambda x: negation(call("is_na", x)),
    "logical_not": negation,
    "as_numeric": lambda x: x if is_test(x) else call("as_numeric", x),
    "as_integer": lambda x: x if is_test(x) else call("trunc", call("as_numeric", x)),
    "percentile": lambda x, q: call("quantile", x, np.divide(_value(q), 100)),
    "codes": lambda x: call("codes", x),
}
SYNONYMS = {
    "C": "factor", "as_factor": "factor", "ceiling": "ceil", "where": "ifelse",
    "is_na": "isnan", "pd.isna": "isnan", "pd.isnull": "isnan", "pd.notna": "notna",
    "pd.notnull": "notna", "asarray": "I", "cs": "cr", "std": "np_std",
    "np.var": "np_var", "nanstd": "np_std", "nanmean": "mean", "nanmedian": "median",
    "nanmin": "min", "nanmax": "max", "nanquantile": "quantile",
    "nanpercentile": "percentile", "amin": "min", "amax": "max", "around": "round",
}  # fmt: skip
METHODS = {
    **{name: name for name in ("round", "clip", "between", "astype", "fillna", "map")},
    **{name: name for name in ("replace", "mask", "isin", "notna", "add", "quantile")},
    **{name: name for name in ("mean", "var", "min", "max", "median")},
    "where": "keep_where", "isna": "isnan", "isnull": "isnan", "notnull": "notna",
    "combine_first": "fillna", "abs": "absolute", "std": "sd", "values": "I",
    "to_numpy": "I", "cat.codes": "codes", "sub": "subtract", "mul": "multiply",
    "div": "divide", "truediv": "divide", "pow": "power", "floordiv": "floor_divide",
    "mod": "remainder", "lt": "less", "le": "less_equal", "gt": "greater",
    "ge": "greater_equal", "eq": "equal", "ne": "not_equal",
}  # fmt: skip
# These always have their built-in meaning. A caller's function replaces any other.
RESERVED = frozenset(
    [
        "I",
        "C",
        "c",
        "Q",
        "factor",
        "relevel",
        "Treatment",
        "cut",
        "ns",
        "rcs",
        "bs",
        "poly",
        "scale",
        "center",
        "offset",
        "cbind",
        "mean",
        "sd",
        "min",
        "max",
        "median",
        "quantile",
        "log",
        "log2",
        "log10",
        "log1p",
        "exp",
        "exp2",
        "exp10",
        "expm1",
        "sqrt",
        "abs",
        "sign",
        "round",
        "floor",
        "ceiling",
        "sin",
        "cos",
        "pmin",
        "pmax",
        "clip",
        "ifelse",
        "TRUE",
        "FALSE",
        "T",
        "F",
        "Inf",
        "pi",
    ]
)


def _seq(from_: float, to: float, by: Any = None, length_out: Any = None) -> Any:
    """R's seq(), and its colon."""
    by = by or (1 if to >= from_ else -1)
    count = length_out or math.floor((to - from_) / by + 1e-10) + 1
    if not 0 < count <= MAX_SEQUENCE:
        raise ValueError(f"a sequence must have 1 to {MAX_SEQUENCE:,} values")
    return (
        np.linspace(from_, to, count) if length_out else from_ + by * np.arange(count)
    )


def _c(*parts: Any) -> Any:
    cells = [cell for part in parts for cell in np.atleast_1d(part).tolist()]
    numbers = all(isinstance(cell, int | float) for cell in cells)
    return np.array(cells, None if numbers else object)


# The names in parts that read no column, and in those that are left to formulaic.
CONSTANTS: dict[str, Any] = {
    **TRANSFORMS,
    **UFUNCS,
    **CONTRASTS,
    "TRUE": True, "T": True, "FALSE": False, "F": False, "NA": None, "NULL": None,
    "NaN": None, "Inf": np.inf, "pi": np.pi, "pd": pd, "math": math, "numpy": np,
    "c": _c, "seq": _seq, "exp10": partial(np.power, 10.0), "ceiling": np.ceil,
    "as_integer": np.trunc, "as_numeric": np.float64, "is_na": pd.isna,
    "ifelse": np.where, "pmax": np.maximum, "pmin": np.minimum,
}  # fmt: skip
