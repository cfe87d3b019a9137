"""Learning a factor: all that depends on the training rows becomes a constant.

After `freeze`, a factor depends only on the patient in hand.
"""

import ast
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import BlogitError
from .categories import (
    CATEGORIES,
    Categories,
    among,
    note_rare,
    observed,
    surveyed,
)
from .evaluation import Scope, sees_gaps
from .expressions import (
    Node,
    Source,
    arguments,
    binary,
    call,
    column_of,
    columns_in,
    function_of,
    is_test,
    literal,
    rebuilt,
    source_of,
    tree_of,
)
from .functions import UFUNCS
from .learning import Call, Learner
from .outcome import Order
from .terms import Factor
from .transforms import BASES, STATISTICS

MIRRORED = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
PLACES = {"cbind": "the outcome", "offset": "added on its own"}


@dataclass(frozen=True)
class Freezer:
    """Freezes the parts of the factor `name`.

    `settled` has the parts that were frozen earlier, to choose the rows.
    """

    name: str
    learner: Learner
    settled: Mapping[Source, Source]
    _done: dict[Node, Node] = field(default_factory=dict)

    def factor(self, source: Source) -> Factor:
        """A whole factor of a term."""
        tree = tree_of(source)
        if (function := function_of(tree)) in BASES:
            return self._apply(BASES[function], tree)
        if function in CATEGORIES and not _is_numbered(tree):
            return self.categories(tree).factor(self.name)
        node = tree_of(source := self.source(source))
        seen = (
            None if _is_number(node) else self.learner.survey(source, self.name, False)
        )
        if seen is None or seen.columns:
            return Factor(self.name, source, labels=seen.columns if seen else ())
        note_rare(self._on(tree), seen)
        return observed(self._on(tree), node, seen).factor(self.name)

    def source(self, source: Source) -> Source:
        """A value of each row."""
        if isinstance(source, str):
            return source
        if not columns_in(node := self.node(source.tree)):
            raise BlogitError(
                f"{self.name} is one number, the same in every row. Remove it."
            )
        return source_of(node)

    def categories(self, tree: Node) -> Categories:
        """A node's values as categories, whether or not its call makes them."""
        if (function := function_of(tree)) not in CATEGORIES:
            return surveyed(self._on(tree))
        inner = [] if function == "cut" else [self.categories(self._first(tree))]
        return self._apply(CATEGORIES[function], tree, *inner)

    def node(self, tree: Node) -> Node:
        if tree not in self._done:  # a transform reads its argument several times
            self._done[tree] = self._frozen(tree)
        return self._done[tree]

    def _frozen(self, tree: Node) -> Node:
        function = function_of(tree)
        if self.settled and sees_gaps(tree) and source_of(tree) in self.settled:
            return tree_of(self.settled[source_of(tree)])
        if function in STATISTICS:
            return literal(self._apply(STATISTICS[function], tree))
        if function in CATEGORIES:
            return self.categories(tree).labelled()
        if function in BASES or function in PLACES:
            place = PLACES.get(function, "a whole term, or a factor of an interaction")
            raise BlogitError(
                f"{function}() cannot be used as in {self.name}. It must be {place}."
            )
        if function in ("as_numeric", "codes"):
            return self._numbered(tree)
        if isinstance(tree, ast.Compare):
            return self._test(tree)
        return rebuilt(tree, self.node)

    def _known(self, tree: Node) -> Categories | None:
        """The categories of a call that makes them, or of a column of labels."""
        if function_of(tree) in CATEGORIES:
            return self.categories(tree)
        variable = self.learner.variables.get(column_of(tree) or "")
        if variable is None or not any(
            isinstance(v, str) for v in variable.levels or ()
        ):
            return None
        order = Order.DATA if variable.ordered else Order.NOBODY
        return Categories(tree, variable.levels or (), variable.levels or (), order)

    def _numbered(self, tree: Node) -> Node:
        """R's as.numeric() counts a factor's levels from 1; pandas' codes, from 0."""
        x, codes = self._first(tree), function_of(tree) == "codes"
        variable = self.learner.variables.get(column_of(x) or "")
        declared = (
            variable is not None and bool(variable.levels) and not variable.lenient
        )
        found = self._known(x) if declared or function_of(x) in CATEGORIES else None
        if found is None and codes and declared and variable:
            found = Categories(x, variable.levels or (), ())
        if found is None and codes:
            raise self._on(x).error("only a categorical column has .cat.codes.")
        if found is None:
            return call("float", self.node(x))
        if function_of(x) == "cut":  # an empty band keeps its number
            return found.node
        numbers = {level: place for place, level in enumerate(found.levels, not codes)}
        return call("recode", found.node, numbers)

    def _test(self, tree: ast.Compare) -> Node:
        """A comparison with labels, as a list of the levels for which it holds."""
        x, operator, other = tree.left, tree.ops[0], tree.comparators[0]
        if not columns_in(x) and not isinstance(operator, ast.In):
            x, other = other, x
            operator = MIRRORED.get(type(operator), type(operator))()
        varies = bool(columns_in(other := self.node(other)))
        if isinstance(operator, ast.In) and (varies or not isinstance(other, ast.List)):
            raise self._on(x).error("%in% needs a list of values, such as c(1, 2).")
        if varies or (found := self._known(x)) is None:
            ranked = not isinstance(operator, ast.Eq | ast.NotEq | ast.In)
            if varies and ranked and (self._known(x) or self._known(other)):
                raise self._on(x).error(
                    "two columns of labels can only be equal or not."
                )
            return rebuilt(tree, self.node)
        wanted = self._constant(other)
        levels: list[Any] = among(self._on(x), found, operator, wanted)
        levels += [None] * (isinstance(wanted, list) and None in wanted)
        if isinstance(operator, ast.Eq | ast.NotEq) and len(levels) == 1:
            return binary(found.node, type(operator), levels[0])
        if isinstance(operator, ast.Eq | ast.NotEq):
            raise self._on(x).error("== takes one value. For several, use %in%.")
        return binary(found.node, ast.In, levels)

    def _on(self, argument: Node) -> Call:
        return Call(self.name, argument, self.learner, self.node)

    def _first(self, tree: Node) -> Node:
        if not arguments(tree) or not columns_in(arguments(tree)[0]):
            raise BlogitError(
                f"In {self.name}, the first argument of {function_of(tree)}() must be "
                "a column."
            )
        return arguments(tree)[0]

    def _constant(self, tree: Node) -> Any:
        if columns := columns_in(node := self.node(tree)):
            raise BlogitError(
                f"In {self.name}, only the first argument may be a column, not "
                f"{columns[0]!r}."
            )
        return Scope({}, {}).constant(node, self.name)

    def _apply(self, function: Callable[..., Any], tree: Any, *inner: Any) -> Any:
        on = self._on(self._first(tree))
        args = [on, *inner, *map(self._constant, tree.args[1:])]
        options = {k.arg: self._constant(k.value) for k in tree.keywords}
        if function_of(tree) in STATISTICS:  # gaps are never counted
            options = {k: v for k, v in options.items() if k not in ("na_rm", "skipna")}
        signature = inspect.signature(function)
        try:
            signature.bind(*args, **options)
        except TypeError as error:
            names = list(signature.parameters.values())[1 + len(inner) :]
            known = ", ".join(p.name for p in names if p.kind != p.VAR_POSITIONAL)
            pairwise = " For each row's own, use pmin() or pmax()."
            raise on.error(
                f"{function_of(tree)}() takes a column, and {known or 'nothing else'}: "
                f"{error}.{pairwise * (function_of(tree) in ('min', 'max'))}"
            ) from error
        return function(*args, **options)


def _is_numbered(tree: Any) -> bool:
    """Whether this is R's cut(labels=FALSE), which gives numbers."""
    labels = [*tree.args[2:3], *(k.value for k in tree.keywords if k.arg == "labels")]
    return function_of(tree) == "cut" and any(
        getattr(v, "value", 0) is False for v in labels
    )


def _is_number(node: Node) -> bool:
    """Whether a node gives numbers whatever its columns hold, so need not be tried."""
    if isinstance(node, ast.BinOp):
        adds = isinstance(node.op, ast.Add)
        return not adds or _is_number(node.left) or _is_number(node.right)
    if isinstance(node, ast.Constant):
        return not isinstance(node.value, str)
    return is_test(node) or isinstance(node, ast.UnaryOp) or function_of(node) in UFUNCS
