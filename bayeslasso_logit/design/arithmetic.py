"""A column of the design as Python for one patient, as a person would write it."""

import ast
import keyword
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from .bases import Basis
from .evaluation import deciders
from .expressions import (
    Node,
    Source,
    arguments,
    binary,
    call,
    column_of,
    function_of,
    is_test,
    literal,
    rebuilt,
    source_of,
    tree_of,
)
from .frames import whole
from .functions import FUNCTIONS
from .terms import Block, Factor
from .variables import Variable

# A column with one of these names would hide what the equation needs.
TAKEN = {"nan", "link", "risk", "int", "re", "np"}.union(
    *(re.findall(r"(?<![.\w])(\w+)\(", f.written) for f in FUNCTIONS.values())
)


def name_of(variable: str) -> str:
    """A column's name, in backticks if Python would not take it as it is."""
    plain = variable.isidentifier() and not keyword.iskeyword(variable)
    plain = plain and unicodedata.is_normalized("NFKC", variable)  # Python respells µ
    return variable if plain and variable not in TAKEN else f"`{variable}`"


@dataclass(frozen=True)
class Writer:
    """Writes the factors of a design whose columns are read as `variables`."""

    variables: Mapping[str, Variable]

    def source(self, source: Source) -> str:
        """A value, ready to be multiplied or added."""
        return _bracketed(self._node(tree_of(source)))

    def column(self, block: Block, column: int) -> str:
        """One of a term's columns."""
        parts = []
        for factor in block:
            column, own = divmod(column, factor.width)
            parts.append(self._factor(factor, own))
        return " * ".join(parts)

    def _factor(self, factor: Factor, column: int) -> str:
        tree = tree_of(factor.source)
        if factor.coding is not None:
            codes = factor.coding.matrix[:, column]
            table = dict(zip(factor.levels or (), codes.tolist(), strict=True))
            return _bracketed(self._node(call("recode", tree, table)))
        column += factor.reduced
        if factor.levels is not None:
            return _bracketed(self._node(binary(tree, ast.Eq, factor.levels[column])))
        x = ast.unparse(ast.BinOp(self._node(tree), ast.Pow(), literal(0)))[
            : -len(" ** 0")
        ]
        if factor.basis is not None:
            return _polynomial(factor.basis, column, x)
        return (
            f"{x}[{factor.labels[column]!r}]"
            if factor.labels
            else self.source(factor.source)
        )

    def _node(self, node: Node) -> Node:
        if (name := column_of(node)) is not None:
            return ast.Name(name_of(name))
        match node:
            case ast.Constant(float() as value) if abs(value) < 1e15:
                return ast.Constant(whole(value))
            case ast.Constant(None):
                return ast.Name("nan")
            case ast.BinOp(left, ast.Sub(), ast.UnaryOp(ast.USub(), right)):
                return self._node(binary(left, ast.Add, right))
            case ast.BoolOp(op, values):  # Python's would give an operand, not 0 or 1
                return ast.BoolOp(op, [self._node(_as_test(value)) for value in values])
            case ast.Compare(ast.Call(ast.Name("bands")) as bands, [ast.Eq()], [band]):
                return self._band(bands, ast.literal_eval(band))
            case ast.Compare(ast.Call(ast.Name("bool"), [test]), [ast.Eq()], [truth]):
                test = self._node(_as_test(test))
                return test if ast.literal_eval(truth) else ast.UnaryOp(ast.Not(), test)
            case ast.Compare(x, [ast.In()], [ast.List(items)]) if None in (
                values := [*map(ast.literal_eval, items)]
            ):
                known = binary(x, ast.In, [v for v in values if v is not None])
                return self._node(binary(call("is_na", x), ast.Or, known))
            case ast.Call():
                return self._call(node)
        return rebuilt(node, self._node)

    def _call(self, node: ast.Call) -> Node:
        match function_of(node), node.args:
            case "call", [ast.Constant(str() as name), *args]:
                if not re.fullmatch(r"[\w.]+", name):  # it holds its columns' names
                    return ast.Name(f"({' '.join(name.split())})")
                return rebuilt(
                    ast.Call(ast.Name(name), args, node.keywords), self._node
                )
            case "logical_and" | "logical_or" as function, [a, b]:
                return self._node(binary(a, ast.Or if "or" in function else ast.And, b))
            case "float", [x] if not self._is_text(x):
                return self._node(x)
            case "is_na", [x]:
                tests = [*map(self._is_missing, deciders(source_of(x)))]
                return reduce(lambda a, b: binary(a, ast.Or, b), tests)
            case "fillna", [x, fill]:
                return self._node(call("ifelse", call("is_na", x), fill, x))
            case "map" | "replace" as function, [x, table] if None in (
                cells := ast.literal_eval(table)
            ):
                fill = cells.pop(None)
                return self._node(
                    call("ifelse", call("is_na", x), fill, call(function, x, cells))
                )
            case "bands", [x, breaks, right, _]:
                passed = ast.Gt if ast.literal_eval(right) else ast.GtE
                tests = [binary(x, passed, e) for e in ast.literal_eval(breaks)[1:-1]]
                return self._node(
                    reduce(lambda a, b: binary(a, ast.Add, b), tests, literal(1))
                )
            case "str_slice", [x, start, stop]:
                ends = (
                    None if ast.literal_eval(v) is None else v for v in (start, stop)
                )
                return ast.Subscript(self._node(x), ast.Slice(*ends))
        parts = {f"_{i}": self._node(arg) for i, arg in enumerate(node.args)}
        template = ast.parse(
            FUNCTIONS[function_of(node)].written.format(*parts), mode="eval"
        )
        return _Filled(parts).visit(template.body)

    def _is_text(self, node: Node) -> bool:
        variable = self.variables.get(column_of(node) or "")
        if variable is None:
            return function_of(node).startswith(
                ("str", "recode", "map", "replace", "call")
            )
        return variable.raw or any(isinstance(v, str) for v in variable.levels or ())

    def _is_missing(self, source: Source) -> Node:
        x = self._node(tree := tree_of(source))
        if isinstance(source, str) and not self._is_text(tree):
            return call("isnan", x)
        return binary(binary(x, ast.Is, None), ast.Or, binary(x, ast.NotEq, x))

    def _band(self, bands: Node, band: int) -> Node:
        """One band as a range. The outer breaks go unsaid: no value lies past them."""
        x, breaks, right, _ = arguments(bands)
        edges, sides = ast.literal_eval(breaks), [ast.Lt, ast.LtE]
        below, above = sides if ast.literal_eval(right) else sides[::-1]
        low, high = (self._node(literal(edge)) for edge in edges[band - 1 : band + 1])
        if band == 1:
            return binary(self._node(x), above if len(edges) > 2 else ast.LtE, high)
        if band == len(edges) - 1:
            return binary(self._node(x), ast.Gt if below is ast.Lt else ast.GtE, low)
        return ast.Compare(low, [below(), above()], [self._node(x), high])


@dataclass
class _Filled(ast.NodeTransformer):
    parts: dict[str, Node]

    def visit_Name(self, node: ast.Name) -> Any:
        return self.parts.get(node.id, node)


def _as_test(node: Node) -> Node:
    plain = is_test(node) or function_of(node) in (
        "invert",
        "logical_and",
        "logical_or",
    )
    return node if plain else binary(node, ast.NotEq, 0)


def _bracketed(node: Node) -> str:
    power = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow)
    bare = power or isinstance(
        node, ast.Name | ast.Call | ast.Subscript | ast.Attribute
    )
    return ast.unparse(node) if bare else f"({ast.unparse(node)})"


def _number(value: float) -> str:
    return repr(whole(abs(float(value))) if abs(value) < 1e15 else abs(float(value)))


def _polynomial(basis: Basis, column: int, x: str) -> str:
    """A column as a polynomial, plus a truncated power for each jump at a knot."""

    def shifted(knot: float) -> str:
        return f"{x} {'+' if knot < 0 else '-'} {_number(knot)}" if knot else x

    first, origin = basis.coef[column, :, 0], basis.knots[0]
    if np.array_equal(first, np.r_[origin, 1, np.zeros(len(first) - 2)]):
        first, origin = np.r_[0, first[1:]], 0
    base = f"({shifted(origin)})" if origin else x
    parts = [(value, base, power) for power, value in enumerate(first) if value]
    parts += [
        (size, f"max({shifted(k)}, 0)", power) for k, power, size in basis.jumps(column)
    ]
    text = ""
    for value, base, power in parts:
        factors = [_number(value)] * int(abs(value) != 1 or not power)
        factors += [base + f"**{power}" * int(power > 1)] * int(power > 0)
        text += f" {'-' if value < 0 else '+'} {'*'.join(factors)}"
    text = text.removeprefix(" + ").strip() or "0"
    return text if len(parts) == 1 and parts[0][0] == 1 else f"({text})"
