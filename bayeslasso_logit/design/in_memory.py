"""The training arrays of a formula, for a frame in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import BlogitError, check_choice
from .blocks import assemble
from .cases import POLICIES, Cases, filled, typical
from .expressions import Node, Scope
from .frames import Column, Labels, Table, gaps, read
from .outcome import check_present, frequencies
from .plan import make_plan
from .records import Floats, Level, Training
from .replay import FormulaDesign
from .spreads import Spread, spread_of
from .variables import occurring, survey, tally


def build(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    event: Any = None,
    missing: str = "drop",
    force: Any = (),
    context: Mapping[str, Any] | None = None,
) -> Training:
    """Learn a design from a frame, and make the arrays of the fit.

    `context` holds the caller's names, of which a formula may use functions and
    constants. The other arguments are those of `blogit`.
    """
    check_choice("missing", missing, POLICIES)
    table = Table(data).snapshot()
    plan = make_plan(formula, table, weights, context)
    if not table.n:
        raise BlogitError(
            "The data have no rows. Check how they were read or filtered."
        )
    given = None
    if weights is not None and plan.weights is None:
        given = frequencies(
            "weights", read("weights", table.beside("weights", weights))
        )
        check_present("weights", given := given.copy())
    columns = table.read(plan.roles, exact := plan.exact)
    notes: list[str] = []
    surveys = survey(columns, plan.roles)
    plan, selector = plan.settled(surveys, missing == "impute", notes)
    if len(plan.roles) < len(columns):
        columns = {name: columns[name] for name in plan.roles}
    raw = selector.select(columns, table.n, given)
    raw.losses.check(missing)

    fillable = [name for name in plan.roles if name in selector.fillable]
    fills = _fills(raw, fillable, exact)
    cases = replace(raw, values=_with(raw, fills))
    learner = _Rows(Scope(cases.values, selector.functions, True), cases.weights, notes)
    outcome = surveys.get(plan.formula.response)
    design = plan.design(
        learner, selector, event, bool(outcome and outcome.declared), fills
    )
    imputed = {name: _count_gaps(raw, name) for name in raw.unfilled}
    attrition = raw.losses.attrition(raw.weights is not None, imputed, fills)
    forced = plan.forced(force, design)
    arrays = design.arrays(cases, checked=True)
    return FormulaTraining(
        design, *arrays, forced, attrition, raw.rows, table, raw, exact
    )


@dataclass(frozen=True, eq=False)
class FormulaTraining(Training):
    """`cases` are the variables before imputation; `categories` are filled by mode."""

    design: FormulaDesign
    table: Table
    cases: Cases
    categories: set[str]

    @property
    def index(self) -> pd.Index:
        return self.table.index

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = {
            name: pd.Categorical.from_codes(
                column.codes, column.levels
            ).remove_unused_categories()
            if isinstance(column, Labels)
            else column
            for name, column in _with(self.cases, self.design.fills).items()
        }
        return pd.DataFrame(columns, index=self.index[self.rows])

    def column(self, source: Any) -> NDArray[Any]:
        return self.table.grouping(source)[self.rows]

    def refill(self, weights: Floats) -> Any:
        cases = self.cases
        if not cases.unfilled:
            return self.X
        fills = dict(self.design.fills)
        for name in cases.unfilled:
            fill = typical(cases.values[name], weights, name in self.categories)
            fills[name] = fills[name] if fill is None else fill
        scope = Scope(_with(cases, fills), self.design.functions)
        return assemble(self.design.blocks, scope, cases.n)


@dataclass(slots=True)
class _Rows:
    """Answers what transforms ask, from the rows themselves."""

    scope: Scope
    weights: Floats | None
    notes: list[str]

    def spread(self, node: Node, degree: int = 1) -> Spread:
        return spread_of(self.scope.numbers(node), self.weights)

    def levels(self, node: Node, name: str, force: bool) -> tuple[Level, ...] | None:
        column = self.scope.column(node, name)
        if not (force or isinstance(column, Labels)):
            return None
        return occurring(tally(column), keep_order=isinstance(node, str))


def _fills(cases: Cases, names: list[str], categories: set[str]) -> dict[str, Level]:
    fills = {}
    for name in names:
        fill = typical(cases.values[name], cases.weights, name in categories)
        if fill is None:
            raise BlogitError(
                f"{name!r} has no value to impute from in the rows whose outcome is "
                "known. Take it out of the formula."
            )
        fills[name] = fill
    return fills


def _with(cases: Cases, fills: Mapping[str, Level]) -> dict[str, Column]:
    return cases.values | {v: filled(cases.values[v], fills[v]) for v in cases.unfilled}


def _count_gaps(cases: Cases, name: str) -> int:
    """In rows of the input: `cbind` may have made two cases of one."""
    mask = gaps(cases.values[name])
    return int(mask.sum()) if cases.rows is None else len(np.unique(cases.rows[mask]))
