"""The design of a formula: the record that the fit and every prediction replay."""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from ..term_shapes import TermShape
from . import terms
from .arithmetic import Writer
from .evaluation import Scope, deciders
from .expressions import Source, variables_of
from .frames import Column, Table
from .materializer import assemble
from .missing import Cases, Exclusions, Selector, conformed
from .outcome import indicator
from .records import (
    Design,
    Floats,
    Functions,
    Indices,
    Level,
    Rows,
    Term,
    zero_rows,
)
from .shapes import formula_shapes
from .terms import Block
from .variables import Variable


@dataclass(frozen=True, eq=False)
class FormulaDesign(Design):
    """`variables` has the columns that are not plain numbers; `weights` names one."""

    formula: str
    outcome: str
    event: Level
    non_event: Level
    intercept: bool
    notes: tuple[str, ...]
    fills: Mapping[str, Level]
    variables: Mapping[str, Variable]
    left_side: Source
    blocks: tuple[Block, ...]
    offset: Source | None
    weights: str | None
    functions: Functions

    @cached_property
    def starts(self) -> list[int]:
        """The first column of each term, and then the number of columns."""
        return list(accumulate(map(terms.width, self.blocks), initial=1))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = (name for block in self.blocks for name in terms.column_names(block))
        return ("Intercept", *names)

    @property
    def size(self) -> int:
        return self.starts[-1]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(map(terms.term, self.blocks, self.starts))

    @cached_property
    def factors(self) -> list[Term]:
        pairs = zip(self.blocks, self.starts, strict=False)
        found = (terms.term(block, start) for block, start in pairs if block[0].levels)
        return [term for term in found if term.reference is not None]

    @cached_property
    def shapes(self) -> tuple[TermShape, ...]:
        return formula_shapes(self.blocks, self.starts, self.intercept)

    @property
    def offset_expression(self) -> str | None:
        return (
            None if self.offset is None else Writer(self.variables).source(self.offset)
        )

    def cell(self, values: Mapping[int, float]) -> str:
        words = []
        for block, start in zip(self.blocks, self.starts, strict=False):
            if len(block) == 1 and start in values:
                own = np.array([values[start + j] for j in range(block[0].width)])
                words.append(f"{block[0].name} = {block[0].value_of(own)}")
        return " and ".join(words or [self.columns[j] for j in values if values[j]])

    def read(self, table: Table, sources: Collection[Source]) -> dict[str, Column]:
        """The columns of new data that these sources need."""
        names = dict.fromkeys(v for source in sources for v in variables_of(source))
        exact = {v for v in names if v in self.variables and self.variables[v].levels}
        return table.read(names, exact, self.computed)

    @cached_property
    def computed(self) -> set[str]:
        """The columns that calls read. The fit read them as such in every term."""
        factors = (f for block in self.blocks for f in block)
        sources = [f.source for f in factors if f.labels or f.source != f.name]
        calls = (
            v for v in (self.left_side, self.offset) if not isinstance(v, str | None)
        )
        return {v for source in (*sources, *calls) for v in variables_of(source)}

    def arrays(self, cases: Cases, scope: Scope) -> tuple[Any, Floats, Any, Any]:
        """X, y, weights and offset of cases, in which no term is missing."""
        X = assemble(self.blocks, scope, cases.n)
        return X, self._outcome(cases, scope), cases.weights, self._offset(scope)

    def response(self, new: Any) -> tuple[Floats, Floats | None, Indices]:
        table, needs = Table(new), list(deciders(self.left_side))
        sources = [self.left_side, *[self.weights or ""] * (self.weights in table.keys)]
        optional = set(variables_of(self.left_side)).difference(needs)
        parts: dict[Source, str] = {
            v: self.outcome for v in needs if not isinstance(v, str)
        }
        selector = Selector(
            self.variables,
            self.left_side,
            self.weights,
            optional,
            self.functions,
            parts,
        )
        cases = selector.select(self.read(table, sources), table.n)
        y = self._outcome(cases, cases.scope(self.functions, {}))
        return (
            y,
            cases.weights,
            np.arange(table.n) if cases.rows is None else cases.rows,
        )

    def _outcome(self, cases: Cases, scope: Scope) -> Floats:
        if cases.events is not None:
            return cases.events
        column = scope.column(self.left_side, self.outcome)
        return indicator(self.outcome, column, self.non_event, self.event)

    def _offset(self, scope: Scope) -> Floats | None:
        if self.offset is None:
            return None
        return scope.numbers(self.offset).copy()  # never a view of the caller's frame

    def _expression(self, column: int) -> str:
        place = bisect_right(self.starts, column) - 1
        return Writer(self.variables).column(
            self.blocks[place], column - self.starts[place]
        )

    def _matrix(self, new: Any, columns: list[int]) -> Rows:
        needed, keep, starts = [], [], self.starts
        place = before = width = 0
        for column in columns:
            if column >= starts[place]:
                place = bisect_right(starts, column)
                needed.append(self.blocks[place - 1])
                before, width = width, width + starts[place] - starts[place - 1]
            keep.append(before + column - starts[place - 1])
        sources = {f.source: f.name for block in needed for f in block}
        sources |= {} if self.offset is None else {self.offset: "offset()"}
        table = Table(new, {v for source in sources for v in variables_of(source)})
        values, lacking = conformed(self.read(table, sources), self.variables)
        cases = Cases(
            values, table.n, None, None, None, (*lacking,), Exclusions(0, 0, 0, 0, {})
        )
        scope, complete = (
            cases.scope(self.functions, self.fills),
            np.ones(table.n, bool),
        )
        for source, name in sources.items():
            for part in [source] if isinstance(source, str) else deciders(source):
                if part in lacking or not isinstance(part, str):
                    complete &= ~scope.gaps(part, name)
        if not complete.any():
            offset = None if self.offset is None else np.zeros(table.n)
            return Rows(
                np.zeros((table.n, len(columns))), offset, complete, table.index
            )
        partial = not complete.all()
        if partial:  # a complete row stands in for the others, so that none moves
            rows = np.where(complete, np.arange(table.n), complete.argmax())
            scope = cases.taken(rows).scope(self.functions, self.fills)
        X = assemble(needed, scope, table.n, None if len(keep) == width else keep)
        offset = self._offset(scope)
        if partial:
            X = zero_rows(X, ~complete)
            offset = None if offset is None else offset * complete
        return Rows(X, offset, complete, table.index)
