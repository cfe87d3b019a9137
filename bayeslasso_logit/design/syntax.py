"""One call of a formula, in R's or Python's spelling, as a tree of plain values."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..errors import BlogitError
from .expressions import ARITY, Node, literal, variables_of
from .frames import tidy, unknown_column
from .transforms import OPTIONS, STATISTICS, TERMS, TRUE

QUOTED = r"""`[^`]*`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
TOKEN = re.compile(
    rf"(?P<quoted>{QUOTED})"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)L?"
    r"|(?P<name>(?<![)\]`])[\w.]+)(?P<after>\s*(?:\(|=(?!=)))?"
    r"|%in%|%/%|%%|&&?|\|\|?|!=?|[~^\n]"
)
PYTHON = {"%in%": " in ", "%/%": "//", "%%": "%", "^": "**", "!=": "!=", "\n": " "}
LOGIC = {"&": " and ", "|": " or ", "!": " not ", "~": " not "}
OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**",
    ast.FloorDiv: "//", ast.Mod: "%", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.In: "in", ast.And: "and",
    ast.Or: "or", ast.Not: "not", ast.USub: "negative",
}  # fmt: skip
CONSTANTS = {
    "TRUE": TRUE, "True": TRUE, "T": TRUE, "FALSE": 0.0, "False": 0.0, "F": 0.0,
    "Inf": np.inf, "np.inf": np.inf, "pi": np.pi, "np.pi": np.pi,
}  # fmt: skip
SYNONYMS = {
    "C": "factor", "as.factor": "factor", "standardize": "scale", "ceiling": "ceil",
    "c": "list", "contr.treatment": "Treatment", "where": "ifelse", "maximum": "pmax",
    "minimum": "pmin", "power": "**", "absolute": "abs", "isin": "in",
    "np.std": "sd0", "std": "sd",
}  # fmt: skip
KEYWORDS = ("and", "or", "not", "in", "if", "else")
MAX_DEPTH = 200


@dataclass(frozen=True)
class Names:
    """What a formula's names may mean, and the caller's functions that it has used.

    Columns come first, then built-in names, then the caller's. The caller may supply
    functions and constants, but never a variable: that would hide a misspelling.
    """

    columns: Collection[str]
    context: Mapping[str, Any]
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)

    def parse(self, text: str) -> Node:
        """The tree of an expression."""
        spelt: list[str] = []

        def to_python(token: re.Match[str]) -> str:
            # Names become placeholders: Python would refuse some and respell others.
            word, after = token["name"], token["after"] or ""
            if token[0][0] == "`":
                word = token[0][:-1]
            elif word is None:
                other = token["quoted"] or token["number"] or PYTHON.get(token[0])
                return other or LOGIC[token[0][0]]
            elif word in KEYWORDS and word not in self.columns:
                return token[0]
            spelt.append(word)
            return f"_{len(spelt) - 1}{after}"

        try:
            tree = ast.parse(TOKEN.sub(to_python, text).strip(), mode="eval")
            return _Reader(self, text, spelt).node(tree.body, 0)
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise _unreadable(text) from error

    def column(self, name: str) -> str:
        """A name that must be a column."""
        if name not in self.columns and (name := tidy(name)) not in self.columns:
            raise unknown_column(name, self.columns)
        return name

    def callers(self, name: str) -> Any:
        """The caller's object of a dotted name, or None."""
        first, *rest = name.split(".")
        found = self.context.get(first, np if first == "np" else None)
        return reduce(lambda owner, part: getattr(owner, part, None), rest, found)


@dataclass(frozen=True)
class _Reader:
    names: Names
    text: str
    spelt: list[str]

    def node(self, tree: ast.expr, depth: int, option: bool = False) -> Node:
        """`option`: the place may hold a list, which elsewhere would be a variable."""
        if depth > MAX_DEPTH:
            raise BlogitError(
                f"{self.text[:40]}... chains more than {MAX_DEPTH} operations. "
                "Compute it as a column of the data."
            )

        def under(child: ast.expr, option: bool = False) -> Node:
            return self.node(child, depth + 1, option)

        match tree:
            case ast.Name(id=placeholder):
                return self.value(self.word(placeholder), option)
            case ast.Constant(value=str() | int() | float() as value):
                return literal(value)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return ("list", *map(under, items))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return under(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return (OPERATORS[type(op)], under(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return (OPERATORS[type(op)], under(left), under(right))
            case ast.BoolOp(op=op, values=values):
                word = OPERATORS[type(op)]
                return reduce(lambda a, b: (word, a, b), map(under, values))
            case ast.IfExp(test=test, body=yes, orelse=no):
                return ("ifelse", under(test), under(yes), under(no))
            case ast.Compare(left=left, ops=ops, comparators=rights):
                tests: list[Node] = []
                for a, how, b in zip([left, *rights], ops, rights, strict=False):
                    word = OPERATORS.get(type(how), "in")
                    one = (word, under(a), under(b, word == "in"))
                    tests.append(("not", one) if isinstance(how, ast.NotIn) else one)
                return reduce(lambda a, b: ("and", a, b), tests)
            case ast.Call(func=ast.Name() | ast.Attribute() as callee):
                if isinstance(callee, ast.Attribute):
                    name, args = self.word(callee.attr), [under(callee.value)]
                else:
                    name, args = self.callee(self.word(callee.id))
                lists = _built_in(name) not in ARITY or _built_in(name) == "in"
                for arg in tree.args:
                    args.append(under(arg, lists and bool(args)))
                for named in tree.keywords:
                    key = self.word(named.arg or "")
                    args.append(("named", key, under(named.value, True)))
                return self.call(name, args)
        raise _unreadable(self.text)

    def word(self, placeholder: str) -> str:
        if not re.fullmatch(r"_\d+", placeholder):
            raise _unreadable(self.text)
        return self.spelt[int(placeholder[1:])]

    def value(self, word: str, option: bool) -> Node:
        if word[0] == "`" or word in self.names.columns:
            return self.names.column(word.removeprefix("`"))
        if word in CONSTANTS:
            return CONSTANTS[word]
        if SYNONYMS.get(word, word) == "Treatment":
            return ("Treatment",)
        found = self.names.callers(word)
        if isinstance(found, Real | str):
            return literal(found)  # type: ignore[arg-type]
        listed = isinstance(found, list | tuple | range | np.ndarray | pd.Index)
        if option and listed and all(isinstance(item, Real | str) for item in found):
            return ("list", *map(literal, found))
        return self.names.column(word)

    def callee(self, word: str) -> tuple[str, list[Node]]:
        """A function's name, and the column whose method it is, as in x.mean()."""
        owner, _, method = word.rpartition(".")
        if owner in self.names.columns and word not in SYNONYMS:
            return method, [owner]
        return word, []

    def call(self, spelling: str, args: list[Node]) -> Node:
        name = _built_in(spelling)
        plain = not any(isinstance(arg, tuple) and arg[0] == "named" for arg in args)
        match name, args:
            case "I", [inner]:
                return inner
            case "as.numeric", [x]:
                return ("*", 1.0, x)
            case "Q", [("text", column)]:
                return self.names.column(column)
            case "log", [x, ("named", "base", base)]:
                return ("/", ("log", x), ("log", base))
            case "log", [x, base] if plain:
                return ("/", ("log", x), ("log", base))
            case "round", [x]:
                return ("round", x, 0.0)
            case "round", [x, ("named", "digits", digits)]:
                return ("round", x, digits)
            case "clip", [x, low, high] if plain:
                return ("pmin", ("pmax", x, low), high)
        if name in ARITY and plain and len(args) == ARITY[name]:
            return (name, *args)
        if name in (*TERMS, *STATISTICS, *OPTIONS, "offset", "cbind"):
            return (name, *args)
        if name in ARITY:
            raise BlogitError(
                f"In {self.text}, {spelling}() takes {ARITY[name]} unnamed arguments."
            )
        function = self.names.callers(spelling)
        if not callable(function):
            raise BlogitError(
                f"{spelling}() in {self.text} is not a known function. Define it, or "
                f"use one of I, log, sqrt, scale, offset, {', '.join(TERMS)}."
            )
        if not any(map(variables_of, args)):
            raise BlogitError(
                f"{spelling}() in {self.text} reads no column. Assign its result to a "
                "variable before the call, and use that."
            )
        self.names.functions[spelling] = function
        return ("user", spelling, *args)


def _built_in(spelling: str) -> str:
    name = re.sub(r"^(np|numpy|math)\.", "", SYNONYMS.get(spelling, spelling))
    return SYNONYMS.get(name, name)


def _unreadable(text: str) -> BlogitError:
    return BlogitError(
        f"Cannot read {text[:200]} in the formula. A term may hold columns, numbers, "
        "arithmetic, comparisons and function calls. Put unusual names in `backticks`."
    )
