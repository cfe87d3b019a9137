"""The training arrays of a formula, for a frame in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import BlogitError, check_choice
from ..sample import Sample
from .evaluation import Scope
from .expressions import Source, variables_of
from .frames import Labels, Table, gaps, read
from .materializer import assemble
from .missing import POLICIES, Cases, Selector, typical
from .outcome import check_present, frequencies
from .plan import Plan, make_plan
from .records import Floats, Level, Training
from .replay import FormulaDesign
from .spread import Spread, spread_of
from .variables import Survey, Variable, survey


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
    columns = table.read(plan.roles, exact := plan.exact, plan.computed)
    notes: list[str] = []
    surveys = survey(columns, plan.roles)
    for name in exact & surveys.keys() if table.foreign else ():
        if not surveys[name].declared:  # pandas' readers would have made these gaps
            counts = {v: n for v, n in surveys[name].counts.items() if v != "NA"}
            surveys[name] = replace(surveys[name], counts=counts)
    plan, selector = plan.settled(surveys, missing == "impute", notes)
    if len(plan.roles) < len(columns):
        columns = {name: columns[name] for name in plan.roles}
    cases = selector.select(columns, table.n, given)
    if missing == "impute" and cases.n:
        fills = _fills(cases, plan.fillable(selector.variables), exact)
        selector = replace(selector, fills=fills)

    def learner(fills: Mapping[str, Level]) -> _Rows:
        scope = cases.scope(selector.functions, fills)
        return _Rows(scope, cases.weights, selector.variables, notes)

    if cases.n and plan.gap_parts:
        plan, selector = plan.with_parts(learner({}), selector)
        cases = selector.narrowed(cases)
    cases.exclusions.check(missing)
    design = plan.design(rows := learner(selector.fills), selector, event)
    imputed = _imputed(plan, selector, cases) if selector.fills else {}
    attrition = cases.exclusions.attrition(
        cases.weights is not None, imputed, design.fills
    )
    forced, arrays = plan.forced(force, design), design.arrays(cases, rows.scope)
    return FormulaTraining(
        design, Sample(*arrays), forced, attrition, cases.rows, table, cases, exact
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
            for name, column in self.cases.scope({}, self.design.fills).values.items()
        }
        return pd.DataFrame(columns, index=self.index[self.rows])

    def column(self, source: Any) -> NDArray[Any]:
        return self.table.grouping(source)[self.rows]

    def refill(self, weights: Floats) -> Any:
        cases = self.cases
        if not self.attrition.imputed:
            return self.sample.X
        fills = dict(self.design.fills)
        for name in self.attrition.imputed:
            fill = typical(cases.values[name], weights, name in self.categories)
            fills[name] = fills[name] if fill is None else fill
        scope = cases.scope(self.design.functions, fills, probe=False)
        return assemble(self.design.blocks, scope, cases.n)


@dataclass(slots=True)
class _Rows:
    """Answers what transforms ask, from the rows themselves."""

    scope: Scope
    weights: Floats | None
    variables: Mapping[str, Variable]
    notes: list[str]

    def spread(self, source: Source, degree: int = 1) -> Spread:
        return spread_of(self.scope.observed(source), self.weights)

    def survey(self, source: Source, name: str, force: bool) -> Survey | None:
        return self.scope.survey(source, name, force, self.weights)


def _imputed(plan: Plan, selector: Selector, cases: Cases) -> dict[str, int]:
    """The gaps of each variable that were filled, and not handled by the formula."""
    scope, counts = cases.scope(selector.functions, {}), {}
    for name in filter(selector.fills.__contains__, cases.unfilled):
        needed = np.full(cases.n, name in plan.deciders)
        for part, factor in selector.parts.items():
            needed |= name in variables_of(part) and scope.gaps(part, factor)
        counts[name] = cases.count(gaps(cases.values[name]) & needed)
    return {name: count for name, count in counts.items() if count}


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
