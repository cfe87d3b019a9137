"""The design of a formula: the record that the fit and every prediction replay."""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from . import blocks
from .blocks import Block
from .cases import Cases, Selector, conformed, filled
from .expressions import Node, Scope, render, variables_of
from .frames import Column, Table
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
    left_side: Node
    blocks: tuple[Block, ...]
    offset: Node | None
    weights: str | None
    functions: Functions

    @cached_property
    def starts(self) -> list[int]:
        """The first column of each term, and then the number of columns."""
        return list(accumulate(map(blocks.width, self.blocks), initial=1))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = (name for block in self.blocks for name in blocks.column_names(block))
        return ("Intercept", *names)

    @property
    def size(self) -> int:
        return self.starts[-1]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(map(blocks.term, self.blocks, self.starts))

    @property
    def offset_expression(self) -> str | None:
        return None if self.offset is None else render(self.offset)

    def read(self, table: Table, names: Collection[str]) -> dict[str, Column]:
        """The named columns of new data."""
        exact = {v for v in names if v in self.variables and self.variables[v].levels}
        return table.read(names, exact)

    def arrays(self, cases: Cases, checked: bool) -> tuple[Any, Floats, Any, Any]:
        """X, y, weights and offset for cases with no gaps."""
        scope = Scope(cases.values, self.functions, checked)
        X = blocks.assemble(self.blocks, scope, cases.n)
        return X, self._outcome(cases, scope), cases.weights, self._offset(scope)

    def response(self, new: Any) -> tuple[Floats, Floats | None, Indices]:
        table = Table(new)
        names = list(variables_of(self.left_side))
        if self.weights is not None and self.weights in table.keys:
            names.append(self.weights)
        selector = Selector(
            self.variables, self.left_side, self.weights, (), self.functions
        )
        cases = selector.select(self.read(table, names), table.n)
        y = self._outcome(cases, Scope(cases.values, self.functions))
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
        return np.array(
            scope.numbers(self.offset)
        )  # never a view of the caller's frame

    def _expression(self, column: int) -> str:
        place = bisect_right(self.starts, column) - 1
        return blocks.expression(self.blocks[place], column - self.starts[place])

    def _matrix(self, new: Any, columns: list[int]) -> Rows:
        needed, keep, starts = [], [], self.starts
        place = before = width = 0
        for column in columns:
            if column >= starts[place]:
                place = bisect_right(starts, column)
                needed.append(self.blocks[place - 1])
                before, width = width, width + starts[place] - starts[place - 1]
            keep.append(before + column - starts[place - 1])
        names = dict.fromkeys(
            v for block in needed for v in blocks.block_variables(block)
        )
        names |= dict.fromkeys(() if self.offset is None else variables_of(self.offset))
        table = Table(new)
        values, lacking = conformed(self.read(table, names), self.variables)
        complete = np.ones(table.n, bool)
        for name, mask in lacking.items():
            if name in self.fills:
                values[name] = filled(values[name], self.fills[name])
            else:
                complete &= ~mask
        if not complete.any():
            offset = None if self.offset is None else np.zeros(table.n)
            return Rows(
                np.zeros((table.n, len(columns))), offset, complete, table.index
            )
        partial = bool(lacking) and not complete.all()
        if partial:  # a complete row stands in for the others, so that none moves
            rows = np.where(complete, np.arange(table.n), complete.argmax())
            values = {name: column[rows] for name, column in values.items()}
        scope = Scope(values, self.functions)
        X = blocks.assemble(
            needed, scope, table.n, None if len(keep) == width else keep
        )
        offset = self._offset(scope)
        if partial:
            X = zero_rows(X, ~complete)
            offset = None if offset is None else offset * complete
        return Rows(X, offset, complete, table.index)
