"""A formula's terms, by R's algebra. formulaic parses what is more than a sum."""

import ast
import re
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain, combinations, product
from math import comb, prod
from typing import Any, TypeAlias

from ..errors import BlogitError
from .expressions import Node, variables_of
from .limits import check_size
from .syntax import QUOTED, Names

Product: TypeAlias = tuple[Node, ...]  # the factors of one term
Terms: TypeAlias = dict[Hashable, Product]  # by `identity`

NAME = r"`[^`]+`|[\w.]+"
SUM = re.compile(rf"\s*[-+]?\s*(?:{NAME})(?:\s*[-+]\s*(?:{NAME}))*\s*")
SUMMAND = re.compile(rf"([-+]?)\s*({NAME})")


@dataclass(frozen=True)
class Formula:
    """A parsed formula. `dotted` are the columns that only `.` brought in."""

    text: str
    response: Node
    terms: tuple[Product, ...]
    offset: Node | None
    intercept: bool
    dotted: frozenset[str]
    spellings: dict[Node, str]

    def name(self, factor: Node) -> str:
        """A factor as the formula spells it."""
        if isinstance(factor, str):
            return "`Intercept`" if factor == "Intercept" else factor
        return self.spellings[factor]


def parse(text: Any, names: Names, rows: int, reserved: Collection[str]) -> Formula:
    """Read a formula. `.` leaves out the `reserved` columns."""
    sides = _blank(text).split("~", 1) if isinstance(text, str) else []
    if len(sides) != 2 or not all(side.strip() for side in sides):
        raise BlogitError(
            f"The formula must be text such as 'outcome ~ age + sex', not {text!r:.60}."
        )
    _check_quoting(text, names.columns)
    left, right = text[: len(sides[0])].strip(), text[len(sides[0]) + 1 :]
    algebra = _Algebra(names, rows)
    response = algebra.factor(left)
    if response != left.strip("`"):
        algebra.spellings.setdefault(response, left)
    outcome = set(variables_of(response))
    summands = _summands(right)
    offsets = [
        algebra.factor(tree)
        for sign, tree in summands
        if sign == "+" and isinstance(tree, str) and tree.startswith("offset(")
    ]
    taken = {*outcome, *reserved, *(v for node in offsets for v in variables_of(node))}
    algebra.dot = [name for name in names.columns if name not in taken]
    found = algebra.sum(summands)
    for node in offsets:
        found.pop((node,), None)
        if len(node) != 2:
            raise BlogitError("offset() takes one argument, as in offset(log(time)).")
    terms = tuple(sorted(found.values(), key=len))
    used = {factor for term in terms for factor in term}.union(offsets)
    computed = {v for f in used if not isinstance(f, str) for v in variables_of(f)}
    if both := sorted(outcome & (used | computed)):
        raise BlogitError(
            f"{both[0]!r} is on both sides of the formula, so the outcome would "
            "predict itself. Remove it from the right."
        )
    if not terms and not algebra.intercept:
        raise BlogitError(f"{text} has no term and no intercept. Add a term, or + 1.")
    offset = None
    for _, node in dict.fromkeys(offsets):
        offset = node if offset is None else ("+", offset, node)
    dotted = frozenset(algebra.dot) - algebra.named - computed
    return Formula(
        text, response, terms, offset, algebra.intercept, dotted, algebra.spellings
    )


def identity(term: Product) -> Hashable:
    """What makes a term the same as another: a:b is b:a."""
    return term if len(term) == 1 else frozenset(term)


def parse_terms(text: str, names: Names, dot: Iterable[str]) -> list[Product]:
    """The terms of the right side of a formula."""
    return list(_Algebra(names, 0, list(dot)).sum(_summands(text)).values())


def _blank(text: str) -> str:
    """The text with what is quoted struck out, letter for letter."""
    return re.sub(QUOTED, lambda m: f"{m[0][0]}{'_' * (len(m[0]) - 2)}{m[0][0]}", text)


def _check_quoting(text: str, columns: Iterable[str]) -> None:
    """Refuse an unquoted name such as crp-hs, which would be read as crp minus hs."""
    bare = _blank(text)
    for name in columns:
        if name.isidentifier() or name not in bare or not re.search(r"\w.*\w", name):
            continue
        splits = re.search(r"[^\w.()]", name) or re.match(r"\d+[a-zA-Z]", name)
        if splits and re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", bare):
            raise BlogitError(
                f"The column {name!r} needs backticks in a formula: write `{name}`."
            )


def _summands(text: str) -> list[tuple[str, Any]]:
    """Each part of a sum with its sign: a factor's text, or (operator, left, right)."""
    if SUM.fullmatch(text):  # the usual case need not wait for formulaic to load
        return [(sign or "+", name) for sign, name in SUMMAND.findall(text)]
    # The package comes first: threads that start at its submodules break the import.
    import formulaic  # noqa: F401
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultOperatorResolver
    from formulaic.parser.algos import tokenize, tokens_to_ast

    text = re.sub(rf"({QUOTED})|(?<=\w)\s+(?=\()", lambda m: m[1] or "", text)
    # Brackets inside quotes confuse the tokeniser, so it is shown none.
    blank = _blank(text)

    def plain(tree: Any) -> Any:
        if tree is None:
            raise FormulaicError("A pair of brackets is empty.")
        if not hasattr(tree, "operator"):
            start = blank.index(tree.token, tree.source_start)
            source = text[start : start + len(tree.token)]
            edge = text[start - 1 : start]
            return {"`": f"`{source}`", "{": f"I({source})"}.get(edge, source)
        if tree.operator.symbol not in "+-":
            return (tree.operator.symbol, *map(plain, tree.args))
        parts = []
        while hasattr(tree, "operator") and tree.operator.symbol in "+-":
            parts.append((tree.operator.symbol, plain(tree.args[-1])))
            if len(tree.args) == 1:
                return parts[::-1]
            tree = tree.args[0]
        return [("+", plain(tree)), *parts[::-1]]

    try:
        tree = plain(tokens_to_ast(tokenize(blank), DefaultOperatorResolver()))
    except (FormulaicError, RecursionError) as error:
        reason = str(error).splitlines()[0]
        raise BlogitError(
            f"Cannot read the formula ~{text[:200]}: {reason} Join terms with +, put "
            "arithmetic inside I(), and unusual names in `backticks`."
        ) from error
    return tree if isinstance(tree, list) else [("+", tree)]


@dataclass
class _Algebra:
    names: Names
    rows: int
    dot: list[str] = field(default_factory=list)
    intercept: bool = True
    named: set[str] = field(default_factory=set)
    spellings: dict[Node, str] = field(default_factory=dict)

    def factor(self, text: str) -> Node:
        if re.fullmatch(r"[\d.]+", text):
            raise BlogitError(
                f"The number {text} is no term. Put arithmetic inside I(), as in "
                f"I({text} * x), and a column's name in backticks, as in `{text}`."
            )
        if re.fullmatch(NAME, text):
            return self.names.column(text.strip("`"))
        node = self.names.parse(text)
        if not variables_of(node):
            for word in re.findall(r"[\w.]+\(?", text):
                if word in self.names.context:  # a constant where a column was meant
                    self.names.column(word)
            raise BlogitError(f"{text} in the formula reads no column. Remove it.")
        self.spellings.setdefault(node, _spelling(text))
        return node

    def sum(self, summands: list[tuple[str, Any]]) -> Terms:
        terms: Terms = {}
        for sign, tree in summands:
            if tree in ("0", "1"):
                self.intercept = (tree == "1") == (sign == "+")
            elif sign == "+":
                for key, term in self.expand(tree).items():
                    terms.setdefault(key, term)
                self.check(len(terms))
            else:
                for key in self.expand(tree):
                    terms.pop(key, None)
        return terms

    def expand(self, tree: Any) -> Terms:
        match tree:
            case list():
                return self.sum(tree)
            case "." | (".",):
                return {term: term for term in zip(self.dot, strict=True)}
            case str():
                known = tree.isidentifier() and tree in self.names.columns
                node = tree if known else self.factor(tree)
                self.named.update(variables_of(node))
                return {(node,): (node,)}
            case ("^" | "**", base, str() as power) if power.isdecimal() and int(power):
                return self.power(base, int(power))
            case (":" | "*" as operator, _, _):
                return self.chain(operator, tree)
            case ("/", left, right):
                outer = self.expand(left)
                return outer | self.cross(
                    _products([outer.values()]), self.expand(right)
                )
            case ("in", left, right):
                return self.cross(
                    self.expand(left), _products([self.expand(right).values()])
                )
        raise BlogitError(
            f"The formula cannot use {tree[0]} in this way. Join terms with + : * "
            "or /, and put arithmetic inside I(), as in I(x^0.5)."
        )

    def chain(self, operator: str, tree: Any) -> Terms:
        """a:b:c or a*b*c, sized as a whole: each step of the way may double it."""
        operands = []
        while isinstance(tree, tuple) and tree[0] == operator:
            _, tree, right = tree
            operands.append(right)
        terms, *rest = parts = [self.expand(v) for v in (tree, *operands[::-1])]
        mains = operator == "*"
        factors = [
            {factor for term in part.values() for factor in term} for part in parts
        ]
        if sum(map(len, factors)) == len(set().union(*factors)):  # so none repeats
            self.check(prod(len(part) + mains for part in parts) - mains)
        for part in rest:
            crossed = self.cross(terms, part)
            terms = terms | part | crossed if mains else crossed
        return terms

    def cross(self, left: Terms, right: Terms) -> Terms:
        self.check(len(left) * len(right) // (2 if left.keys() & right.keys() else 1))
        return _products(product(left.values(), right.values()))

    def power(self, base: Any, power: int) -> Terms:
        terms = self.expand(base)
        if len(terms) == 1 and isinstance(base, str) and base != ".":
            raise BlogitError(
                f"In a formula, {base}^{power} means only {base}. For the power, "
                f"write I({base}^{power})."
            )
        orders = range(2, min(power, len(terms)) + 1)
        count = len(terms)
        for order in orders:
            self.check(count := count + comb(len(terms), order))
        return terms | _products(
            chosen for k in orders for chosen in combinations(terms.values(), k)
        )

    def check(self, terms: int) -> None:
        check_size(terms, terms * self.rows)


def _products(groups: Iterable[Iterable[Product]]) -> Terms:
    """The interaction of each group of terms."""
    terms: Terms = {}
    for group in groups:
        if term := tuple(dict.fromkeys(chain.from_iterable(group))):
            terms.setdefault(identity(term), term)
    return terms


def _spelling(text: str) -> str:
    """A call spaced as formulaic and statsmodels print it, where it is also Python."""
    if text.isascii() and "^" not in text:
        try:
            return ast.unparse(ast.parse(text))
        except (SyntaxError, RecursionError):
            pass
    return " ".join(text.split())
