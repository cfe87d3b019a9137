"""A factor's text as Python, and the few things that are done to its syntax tree.

In this text a name is a column, unless it is called. `Q("heart rate")` is a column too.
"""

import ast
import copy
import keyword
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Node: TypeAlias = ast.expr
MAX_DEPTH = 200
ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.FloorDiv | ast.Mod | ast.Pow


@dataclass(frozen=True)
class Expression:
    """Python text that computes a value from columns."""

    code: str

    @cached_property
    def tree(self) -> Node:
        return ast.parse(self.code, mode="eval").body

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return columns_in(self.tree)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.code,)


# Wide data have thousands of plain columns, so such a factor is just its name.
Source: TypeAlias = str | Expression


def source_of(node: Node) -> Source:
    name = column_of(node)
    return Expression(ast.unparse(node)) if name is None else name


def tree_of(source: Source) -> Node:
    return column(source) if isinstance(source, str) else source.tree


def variables_of(source: Source) -> tuple[str, ...]:
    return (source,) if isinstance(source, str) else source.variables


def column(name: str) -> Node:
    """The node that reads a column."""
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return (
        ast.Name(name) if plain else ast.Call(ast.Name("Q"), [ast.Constant(name)], [])
    )


def column_of(node: Node) -> str | None:
    """The column that a node is, if it is one."""
    match node:
        case ast.Name(name) | ast.Call(
            ast.Name("Q"), [ast.Constant(str() as name)], []
        ):
            return name
    return None


def columns_in(node: Node) -> tuple[str, ...]:
    names = (column_of(part) for part in walk(node))
    return tuple(dict.fromkeys(name for name in names if name is not None))


def call(function: str, *args: Any) -> Node:
    """The node of a call, whose arguments are nodes or constants."""
    return ast.Call(ast.Name(function), list(map(literal, args)), [])


def function_of(node: Node) -> str:
    """The name of the function that a node calls, or nothing."""
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""


def arguments(node: Node) -> list[Node]:
    return node.args if isinstance(node, ast.Call) else []


def binary(left: Any, operator: Any, right: Any) -> Node:
    """The node of arithmetic, a comparison or logic. `operator` is a class of ast."""
    left, right = literal(left), literal(right)
    if issubclass(operator, ast.cmpop):
        return ast.Compare(left, [operator()], [right])
    if issubclass(operator, ast.boolop):
        return ast.BoolOp(operator(), [left, right])
    return ast.BinOp(left, operator(), right)


def negation(test: Node) -> Node:
    return ast.UnaryOp(ast.Not(), test)


def is_test(node: Node) -> bool:
    """Whether a node's value is plainly true or false."""
    negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    logic = isinstance(node, ast.Compare | ast.BoolOp)
    return negated or logic or function_of(node) == "is_na"


def literal(value: Any) -> Node:
    """The node of a constant; None stands for any missing value. TypeError if none."""
    if isinstance(value, ast.expr):
        return value
    if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series):
        value = value.tolist()
    if isinstance(value, Mapping):
        return ast.Dict([*map(literal, value)], [*map(literal, value.values())])
    if isinstance(value, list | tuple | set | range):
        return ast.List([*map(literal, value)])
    if value is pd.NA or (isinstance(value, float) and value != value):
        value = None
    if not (value is None or isinstance(value, str | int | float)):
        raise TypeError(f"{type(value).__name__} is no constant")
    if isinstance(value, int | float) and value < 0:
        return ast.UnaryOp(ast.USub(), ast.Constant(-value))
    return ast.Constant(value)


def children(node: Node) -> list[Node]:
    """The values directly under a node: not the name of a function or of a column."""
    if isinstance(node, ast.Call):
        named = [keyword.value for keyword in node.keywords]
        return [*node.args, *named] if column_of(node) is None else []
    return [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]


def walk(node: Node) -> Iterator[Node]:
    """A node and all under it, from left to right."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack.extend(reversed(children(node)))


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """A copy of a node, with `change` applied to each of its children."""
    if column_of(node) is not None:
        return node
    node = copy.copy(node)
    for field, part in ast.iter_fields(node):
        if isinstance(part, ast.expr) and field != "func":
            setattr(node, field, change(part))
        elif field == "keywords":
            setattr(node, field, [ast.keyword(k.arg, change(k.value)) for k in part])
        elif isinstance(part, list) and field != "ops":
            setattr(node, field, list(map(change, part)))
    return node
