"""A design as JSON values, and back.

A file is not trusted. Every value is checked for its type, an expression may hold only
the operations of `expressions.FUNCTIONS`, and no text is ever parsed or run.
"""

import math
import re
from typing import Any

import numpy as np

from ..errors import BlogitError
from .arrays import ArrayDesign
from .bases import Basis
from .blocks import Block, Factor
from .expressions import ARITY, Node, variables_of
from .limits import check_size
from .records import Design, Functions, Level
from .replay import FormulaDesign
from .syntax import MAX_DEPTH
from .variables import NUMERIC, Variable

LEVEL = (str, int, float, bool)


def to_dict(design: Design) -> dict[str, Any]:
    """The record, with a plain numeric column as just its name."""
    saved: dict[str, Any] = {
        "formula": design.formula,
        "outcome": design.outcome,
        "event": design.event,
        "non_event": design.non_event,
        "notes": list(design.notes),
        "fills": dict(design.fills),
    }
    if isinstance(design, ArrayDesign):
        names = None if design.names is None else list(design.names)
        return saved | {
            "width": design.width,
            "names": names,
            "offset": design.has_offset,
        }
    assert isinstance(design, FormulaDesign)
    return saved | {
        "intercept": design.intercept,
        "variables": {
            name: {"levels": v.levels and list(v.levels), "lenient": v.lenient}
            for name, v in design.variables.items()
        },
        "left_side": _plain_node(design.left_side),
        "terms": list(map(_plain_block, design.blocks)),
        "offset": _plain_node(design.offset),
        "weights": design.weights,
    }


def from_dict(saved: Any, functions: Functions) -> Design:
    """Rebuild a record, or refuse it."""
    try:
        common = {
            "outcome": _of(saved["outcome"], str),
            "event": _level(saved["event"]),
            "non_event": _level(saved["non_event"]),
            "notes": tuple(_of(note, str) for note in _of(saved["notes"], list)),
            "fills": {_of(k, str): _level(v) for k, v in saved["fills"].items()},
        }
        _require(common["event"] != common["non_event"], "the outcome has one class")
        if saved["formula"] is None:
            return _array_design(saved, common)
        return _Loader(functions).design(saved, common)
    except BlogitError:
        raise
    except KeyError as error:
        raise _damaged(f"it lacks {error}") from error
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise _damaged("a part has the wrong form") from error


def _plain_node(node: Node) -> Any:
    if isinstance(node, tuple):
        return [_plain_node(part) for part in node]
    if isinstance(node, float) and math.isinf(node):  # JSON has no infinity
        return ["infinity", math.copysign(1, node)]
    return node


def _plain_block(block: Block) -> Any:
    name, node, basis, levels, _, _ = block[0]
    if len(block) == 1 and node == name and basis is None and levels is None:
        return name
    return list(map(_plain_factor, block))


def _plain_factor(factor: Factor) -> Any:
    saved = {"name": factor.name, "value": _plain_node(factor.node)}
    if factor.basis is not None:
        saved |= {
            "knots": factor.basis.knots.tolist(),
            "coef": factor.basis.coef.tolist(),
        }
    if factor.levels is not None:
        saved |= {"levels": list(factor.levels), "contrast": factor.contrast}
        if factor.labels != factor.levels:
            saved["labels"] = list(factor.labels)
    return saved


def _array_design(saved: Any, common: dict[str, Any]) -> ArrayDesign:
    width, names = _of(saved["width"], int), saved["names"]
    _require(width >= 0, "its width is negative")
    check_size(width // 100, 0)  # a sparse matrix may be far wider than a formula
    if names is not None:
        names = tuple(_of(names, list))
        _require(set(map(type, names)) <= {str}, "a name is not text")
        _require(len(set(names)) == len(names) == width, "its names do not fit")
    offset = _of(saved["offset"], bool)
    design = ArrayDesign(**common, width=width, names=names, has_offset=offset)
    if design.fills:
        _require(len(design.fills) == width, "it lacks some fills")
        for name in design.variables:
            _of(design.fills[name], int, float)
    return design


class _Loader:
    def __init__(self, offered: Functions) -> None:
        self.offered = offered
        self.used: dict[str, Any] = {}

    def design(self, saved: Any, common: dict[str, Any]) -> FormulaDesign:
        variables = {
            _of(name, str): Variable(
                None if v["levels"] is None else _levels(v["levels"]),
                _of(v["lenient"], bool),
            )
            for name, v in saved["variables"].items()
        }
        for name, fill in common["fills"].items():
            levels = variables.get(name, NUMERIC).levels
            fits = not isinstance(fill, str) if levels is None else fill in levels
            _require(fits, "a fill is not a value of its variable")
        left = saved["left_side"]
        if isinstance(left, list) and left[0] == "cbind" and len(left) == 3:
            left = ("cbind", *map(self.column, left[1:]))
        else:
            left = self.column(left)
        design = FormulaDesign(
            **common,
            formula=_of(saved["formula"], str),
            intercept=_of(saved["intercept"], bool),
            variables=variables,
            left_side=left,
            blocks=tuple(map(self.block, _of(saved["terms"], list))),
            offset=None if saved["offset"] is None else self.column(saved["offset"]),
            weights=_of(saved["weights"], str, type(None)),
            functions=self.used,
        )
        check_size(design.starts[-1] - 1, 0)
        if absent := [name for name in self.used if not callable(self.used[name])]:
            example = ", ".join(f"{name!r}: {name}" for name in absent)
            raise BlogitError(
                "The model's formula calls functions that a file cannot hold. If you "
                f"trust them, pass them to load: functions={{{example}}}."
            )
        return design

    def block(self, saved: Any) -> Block:
        if isinstance(saved, str):
            return (Factor(saved, saved),)
        _require(0 < len(_of(saved, list)) <= 64, "a term has too few or many factors")
        return tuple(map(self.factor, saved))

    def factor(self, saved: Any) -> Factor:
        factor = Factor(_of(saved["name"], str), self.column(saved["value"]))
        if "levels" in saved:
            levels = _levels(saved["levels"])
            labels = _levels(saved.get("labels", saved["levels"]))
            contrast = _of(saved["contrast"], bool)
            _require(contrast < len(levels) == len(labels), "its levels do not fit")
            return factor._replace(levels=levels, labels=labels, contrast=contrast)
        if "knots" in saved:
            knots, coef = (
                np.array(saved[key], np.float64) for key in ("knots", "coef")
            )
            shapes = knots.ndim == 1 and coef.ndim == 3 and knots.size and coef.size
            _require(
                shapes and coef.shape[2] == len(knots) + 1, "a spline has a wrong shape"
            )
            finite = np.isfinite(knots).all() and np.isfinite(coef).all()
            _require(
                finite and (np.diff(knots) > 0).all(), "a spline has wrong numbers"
            )
            return factor._replace(basis=Basis(knots, coef))
        return factor

    def column(self, saved: Any) -> Node:
        node = self.node(saved, 0, "")
        _require(variables_of(node), "an expression reads no column")
        return node

    def node(self, saved: Any, depth: int, parent: str) -> Node:
        # Frozen transforms add a few levels to those that a formula may have.
        _require(depth <= MAX_DEPTH + 110, "an expression is too deep")
        if isinstance(saved, str):
            return saved
        if not isinstance(saved, list):
            return float(_level(_of(saved, int, float)))
        operation, *rest = saved
        if operation == "infinity":
            return math.copysign(math.inf, *rest)
        head = (operation,)
        if operation in ("text", "named", "user"):
            head += (_of(rest.pop(0), str),)  # type: ignore[assignment]
        if operation in ("named", "user"):
            _require(re.fullmatch(r"[\w.]+", saved[1]), "a function has a wrong name")
        if operation == "user":
            self.used[saved[1]] = self.offered.get(saved[1])
        arity = {"text": 0, "list": len(rest), "user": len(rest)}.get(operation)
        if operation == "named" and parent == "user":
            arity = 1
        known = ARITY.get(operation, arity) == len(rest)
        _require(
            known, f"it holds the operation {operation!r:.40}, which is not allowed"
        )
        return (*head, *[self.node(part, depth + 1, operation) for part in rest])


def _of(value: Any, *types: type) -> Any:
    _require(type(value) in types, f"a {type(value).__name__} is out of place")
    return value


def _level(value: Any) -> Level:
    _require(
        isinstance(_of(value, *LEVEL), str) or math.isfinite(value), "it holds NaN"
    )
    return value


def _levels(saved: Any) -> tuple[Level, ...]:
    levels = tuple(map(_level, _of(saved, list)))
    _require(0 < len(levels) == len(set(levels)), "levels are repeated or absent")
    return levels


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise _damaged(problem)


def _damaged(problem: str) -> BlogitError:
    return BlogitError(
        f"The saved design is damaged or was altered: {problem}. Save the model again."
    )
