"""From a formula to a design. Rows in memory and partitions take the same steps."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from ..errors import BlogitError, listing
from .blocks import Block, Factor
from .cases import Selector, is_cbind
from .expressions import Node, variables_of, walk
from .formula import Formula, Product, identity, parse, parse_terms
from .frames import Table, tidy, unknown_column
from .limits import check_size
from .outcome import choose_event
from .records import Level
from .replay import FormulaDesign
from .syntax import Names
from .transforms import Learner, freeze, frozen
from .variables import NUMERIC, Role, Survey, settle, shown


@dataclass(frozen=True)
class Plan:
    """A checked formula, and the role of each column that it reads."""

    formula: Formula
    names: Names
    roles: dict[str, Role]
    weights: str | None

    @property
    def exact(self) -> set[str]:
        """The columns whose values will be shown as labels."""
        return {v for v, role in self.roles.items() if role in ("exact", "outcome")}

    def settled(
        self, surveys: Mapping[str, Survey], impute: bool, notes: list[str]
    ) -> tuple["Plan", Selector]:
        """Decide what each column is, and leave out the empty ones that `.` found."""
        variables, empty = {}, set()
        for name, seen in surveys.items():
            variable, remarks = settle(name, seen, self.roles[name])
            notes += remarks
            if variable is None and self.roles[name] != "dot":
                raise BlogitError(
                    f"{name!r} is missing in every row, so there are no rows to fit. "
                    "Fill it in, or take it out of the formula."
                )
            if variable is None:
                empty.add(name)
            elif variable != NUMERIC:
                variables[name] = variable
        plan, formula = self, self.formula
        if empty:
            notes.append(f"Empty columns were left out: {listing(sorted(empty))}.")
            terms = tuple(term for term in formula.terms if empty.isdisjoint(term))
            roles = {v: role for v, role in self.roles.items() if v not in empty}
            plan = replace(self, formula=replace(formula, terms=terms), roles=roles)
        fillable = set(plan.roles if impute else ())
        for node in (formula.response, formula.offset, self.weights):
            fillable -= set(() if node is None else variables_of(node))
        functions = self.names.functions
        return plan, Selector(
            variables, formula.response, self.weights, fillable, functions
        )

    def to_learn(self, selector: Selector) -> list[Node]:
        """The factors that are more than a column of numbers."""
        nodes = dict.fromkeys(chain.from_iterable(self.formula.terms))
        return [f for f in nodes if not isinstance(f, str) or f in selector.variables]

    def learn_factor(self, node: Node, learner: Learner) -> Factor:
        return freeze(node, self.formula.name(node), learner)

    def learn_offset(self, learner: Learner) -> Node | None:
        offset = self.formula.offset
        return None if offset is None else frozen(offset, "offset()", learner)

    def learn_outcome(self, learner: Learner) -> tuple[Node, Sequence[Level], bool]:
        """The frozen left side, its classes, and whether the user set their order."""
        node, name = self.formula.response, self.formula.name(self.formula.response)
        if is_cbind(node):
            if len(node) != 3 or not all(map(variables_of, node[1:])):
                raise BlogitError(f"{name} must be cbind(events, non_events).")
            return node, (), False
        ordered = isinstance(node, tuple) and node[0] in ("factor", "relevel")
        if ordered:
            factor = freeze(node, name, learner)
            return factor.node, factor.levels or (), True
        node = frozen(node, name, learner)
        return node, learner.levels(node, name, force=True) or (), False

    def design(
        self,
        learner: Learner,
        selector: Selector,
        event: Any,
        declared: bool,
        fills: Mapping[str, Level],
    ) -> FormulaDesign:
        """Learn what depends on the rows used. `declared`: a categorical outcome."""
        formula, name = self.formula, self.formula.name(self.formula.response)
        left_side, classes, ordered = self.learn_outcome(learner)
        if not is_cbind(left_side):
            non_event, event = choose_event(name, classes, declared or ordered, event)
        elif event is None:
            non_event, event = 0, 1
        else:
            raise BlogitError(f"{name} says which counts are events. Remove event=.")
        factors = {f: self.learn_factor(f, learner) for f in self.to_learn(selector)}
        offset = self.learn_offset(learner)
        design = FormulaDesign(
            formula.text, name, event, non_event, formula.intercept,
            tuple(dict.fromkeys(learner.notes)), fills, selector.variables, left_side,
            _coded(formula, factors), offset, self.weights, self.names.functions,
        )  # fmt: skip
        check_size(design.starts[-1] - 1, 0)
        if len(set(design.columns)) < len(design.columns):
            twice = [v for v, count in Counter(design.columns).items() if count > 1]
            raise BlogitError(
                f"Two columns of the design would be called {shown(twice)}. Rename the "
                "variable or level that gives the second."
            )
        return design

    def forced(self, force: Any, design: FormulaDesign) -> tuple[int, ...]:
        """The columns of the terms that `force` names, each term whole."""
        requests = as_list(force)
        if not requests:
            return ()
        terms = self.formula.terms
        places = {identity(term): place for place, term in enumerate(terms)}
        by_variable = defaultdict(list)
        for place, term in enumerate(terms):
            if len(term) == 1 and len(reads := variables_of(term[0])) == 1:
                by_variable[reads[0]].append(place)
        chosen = set()
        for request in map(str, requests):
            for term in self._requested(request, design):
                if identity(term) in places:
                    chosen.add(places[identity(term)])
                elif len(term) == 1 and term[0] in by_variable:  # age, for ns(age, 3)
                    chosen.update(by_variable[term[0]])
                else:
                    raise _not_a_term(request, design)
        starts = design.starts
        return tuple(j for i in sorted(chosen) for j in range(starts[i], starts[i + 1]))

    def _requested(self, request: str, design: FormulaDesign) -> list[Product]:
        if request in self.names.columns:
            return [(request,)]
        if request.strip() == ".":
            return list(self.formula.terms)
        if request == "Intercept" and design.intercept:  # it is never penalised
            return []
        try:
            return parse_terms(request, self.names, self.formula.dotted)
        except BlogitError as error:
            names = [term.name for term in design.terms]
            if request not in names:
                raise _not_a_term(request, design) from error
            return [self.formula.terms[names.index(request)]]


def make_plan(
    text: Any, table: Table, weights: Any, context: Mapping[str, Any] | None
) -> Plan:
    """Check a formula against a table's names. `weights` matters if it is a name."""
    table.check_unique(table.keys)
    names = Names(table.keys, context or {})
    column = tidy(weights) if isinstance(weights, str) else None
    if column is not None and column not in table.keys:
        raise BlogitError(f"weights={weights!r}: {unknown_column(column, table.keys)}")
    formula = parse(text, names, table.n, [column] if column else [])
    roles: dict[str, Role] = dict.fromkeys(variables_of(formula.response), "named")
    if isinstance(formula.response, str):
        roles[formula.response] = "outcome"
    factors = dict.fromkeys(chain.from_iterable(formula.terms))
    for node in (*factors, formula.offset, column):
        if isinstance(node, str):
            roles.setdefault(node, "dot" if node in formula.dotted else "named")
        elif node is not None:
            for name in variables_of(node):
                roles.setdefault(name, "named")
            for part in walk(node):
                match part:
                    case ("factor", str() as name, *_):
                        roles[name] = "exact"
    return Plan(formula, names, roles, column)


def as_list(force: Any) -> list[Any]:
    """`force=` as a list, whether it was None, one item or several."""
    if force is None:
        return []
    return [force] if isinstance(force, str) or not np.iterable(force) else list(force)


def _not_a_term(request: str, design: FormulaDesign) -> BlogitError:
    names = [term.name for term in design.terms]
    whole = [
        t.name for t in design.terms for j in t.columns if design.columns[j] == request
    ]
    hint = (
        f"Force the whole of {whole[0]!r}."
        if whole
        else f"Its terms are {shown(names, 12)}."
    )
    return BlogitError(
        f"force= names {request!r}, which is not a term of the formula. {hint}"
    )


def _coded(formula: Formula, factors: Mapping[Node, Factor]) -> tuple[Block, ...]:
    """R's rule: a factor loses its first level if the rest of its term came earlier.

    The intercept is the rest of a main effect. Without one, the first factor keeps
    every level. So does a factor of one level, which is then a constant column.
    """
    blocks = []
    spanned = formula.intercept
    earlier: dict[Node, list[set[Node]]] = defaultdict(list)
    exact: set[frozenset[Node]] = set()
    interacts = bool(formula.terms) and len(formula.terms[-1]) > 1
    for term in formula.terms:
        block = []
        for node in term:
            factor = factors.get(node) or Factor(formula.name(node), node)
            if factor.levels is not None:
                rest = [other for other in term if other != node]
                covered = (
                    not rest
                    or frozenset(rest) in exact
                    or any(before.issuperset(rest) for before in earlier[rest[0]])
                )
                if covered and spanned and len(factor.levels) > 1:
                    factor = factor._replace(contrast=True)
                spanned = True
            block.append(factor)
        blocks.append(tuple(block))
        if interacts:
            exact.add(frozenset(term))
            for node in term:
                earlier[node].append(set(term))
    return tuple(blocks)
