"""The design of a Dask frame, learned from counts, sums and sets of levels.

One pass finds what each column is. A second finds the rows lost and all that the
outcome and the transforms need; a transform of a transform takes one more.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import BlogitError, check_choice
from ..passes import one_pass
from .cases import POLICIES, Cases, Losses, Selector, is_cbind
from .expressions import Node, Scope
from .frames import Labels, Table
from .limits import MAX_COLUMNS, check_partitioned
from .plan import make_plan
from .records import Floats, Indices, Level, Training
from .replay import FormulaDesign
from .spreads import Spread, pooled, spread_of
from .variables import Role, Survey, merge, occurring, survey, tally

Question = tuple[Any, ...]  # a function of a partition's cases, and its arguments
Surveys = tuple[dict[str, Survey], set[str]]  # and the names that every partition gave


def build_partitioned(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    event: Any = None,
    missing: str = "drop",
    force: Any = (),
    context: Mapping[str, Any] | None = None,
) -> "PartitionedTraining":
    """Learn one design for all partitions of a Dask frame. Arguments as for `build`."""
    check_choice("missing", missing, POLICIES)
    if missing == "impute":
        raise BlogitError(
            'missing="impute" needs medians, and a Dask frame gives only sums. Fill '
            'the frame first with fillna, or use missing="drop".'
        )
    if not (weights is None or isinstance(weights, str)):
        raise BlogitError("For a Dask frame, weights= must be the name of a column.")
    header = Table(pd.DataFrame(columns=data.columns))
    plan = make_plan(formula, header, weights, context)
    data = data[[header.keys[name] for name in plan.roles]]
    look = partial(_survey, plan.roles, plan.exact)
    found, everywhere = one_pass(data, look, _join_surveys)
    # A partition without a survey of a column holds plain numbers there.
    surveys = {
        name: found[name]
        for name in plan.roles
        if name in everywhere or (name in found and any(found[name].counts.values()))
    }
    notes: list[str] = []
    plan, selector = plan.settled(surveys, False, notes)
    reader = _Reader(tuple(plan.roles), frozenset(plan.exact), selector)
    learner = _Partitions(data, reader, notes)
    tasks = [partial(plan.learn_factor, node) for node in plan.to_learn(selector)]
    rehearse = partial(
        learner.rehearse, [plan.learn_outcome, plan.learn_offset, *tasks]
    )
    rehearse()
    losses = learner.losses()
    losses.check(missing)
    while rehearse():
        pass
    outcome = surveys.get(plan.formula.response)
    design = plan.design(
        learner, selector, event, bool(outcome and outcome.declared), {}
    )
    check_partitioned(design.starts[-1] - 1)
    weighted = weights is not None or is_cbind(design.left_side)
    attrition = losses.attrition(weighted, {}, {})
    needed = [header.keys[name] for name in plan.roles]
    forced = plan.forced(force, design)
    return PartitionedTraining(
        design, None, np.empty(0), None, None, forced, attrition, None, needed, reader
    )


@dataclass(frozen=True)
class _Reader:
    names: tuple[str, ...]
    exact: frozenset[str]
    selector: Selector

    def cases(self, partition: pd.DataFrame) -> Cases:
        table = Table(partition)
        return self.selector.select(table.read(self.names, self.exact), table.n)


@dataclass(frozen=True, eq=False)
class PartitionedTraining(Training):
    """A training without rows. `needed` are the frame's columns that `encode` reads."""

    design: FormulaDesign
    needed: list[Any]
    reader: _Reader

    def encode(self, partition: pd.DataFrame) -> tuple[Any, Floats, Any, Any]:
        """X, y, weights and offset of one partition, which may have no rows."""
        cases = self.reader.cases(partition)
        if not cases.n:
            return np.zeros((0, self.design.starts[-1] - 1)), np.zeros(0), None, None
        return self.design.arrays(cases, checked=False)

    def used(self, partition: pd.DataFrame) -> Indices | None:
        """The positions of the partition's rows that the fit used; None if all."""
        return self.reader.cases(partition).rows

    @property
    def rows(self) -> Any:
        raise _no_rows()

    @property
    def index(self) -> pd.Index:
        raise _no_rows()

    @property
    def frame(self) -> pd.DataFrame:
        raise _no_rows()

    def column(self, source: Any) -> NDArray[Any]:
        raise _no_rows()

    def refill(self, weights: Floats) -> Any:
        raise _no_rows()


class _Unanswered(Exception):
    """A transform asked what the next pass must find out."""


@dataclass
class _Partitions:
    """Answers what transforms ask. Their questions are gathered, to share a pass."""

    data: Any
    reader: _Reader
    notes: list[str]
    answers: dict[Question, Any] = field(default_factory=dict)
    pending: dict[Question, None] = field(default_factory=dict)

    def rehearse(self, tasks: list[Callable[..., Any]]) -> bool:
        """Try each task, and make one pass if any had to wait. Say whether one did."""
        for task in (_Partitions.losses, *tasks):
            with suppress(_Unanswered):
                task(self)
        questions, self.pending = list(self.pending), {}
        if questions:
            answer = partial(_answer, self.reader, questions)
            answers = one_pass(self.data, answer, partial(_join_answers, questions))
            self.answers.update(zip(questions, answers, strict=True))
        return bool(questions)

    def losses(self) -> Losses:
        return self._ask(_losses)

    def spread(self, node: Node, degree: int = 1) -> Spread:
        return self._ask(_spread, node, degree)

    def levels(self, node: Node, name: str, force: bool) -> tuple[Level, ...] | None:
        seen = self._ask(_tally, node, name, force)
        return None if seen is None else occurring(seen, isinstance(node, str))

    def _ask(self, *question: Any) -> Any:
        if question not in self.answers:
            self.pending[question] = None
            raise _Unanswered
        return self.answers[question]


def _survey(
    roles: Mapping[str, Role], exact: set[str], partition: pd.DataFrame
) -> Surveys:
    surveys = survey(Table(partition).read(roles, exact), roles)
    return _bounded(surveys), set(surveys)


def _join_surveys(parts: Sequence[Surveys]) -> Surveys:
    found, names = zip(*parts, strict=True)
    surveys = {
        name: merge([part[name] for part in found if name in part])
        for name in set().union(*found)
    }
    return _bounded(surveys), set.intersection(*names)


def _bounded(surveys: dict[str, Survey]) -> dict[str, Survey]:
    for name, seen in surveys.items():
        if len(seen.counts) > MAX_COLUMNS:  # or the column itself would be sent back
            raise BlogitError(
                f"{name!r} has over {MAX_COLUMNS:,} distinct values. Leave it out if "
                "it is an identifier, or convert it if it holds numbers as text."
            )
    return surveys


def _answer(reader: _Reader, questions: list[Question], partition: Any) -> list[Any]:
    cases = reader.cases(partition)
    scope = Scope(cases.values, reader.selector.functions, checked=True)
    return [
        ask(cases, scope, *args) if cases.n or ask is _losses else None
        for ask, *args in questions
    ]


def _join_answers(questions: list[Question], parts: Sequence[list[Any]]) -> list[Any]:
    joined: list[Any] = []
    for (ask, *args), *answers in zip(questions, *parts, strict=True):
        given = [answer for answer in answers if answer is not None]
        if not given:
            joined.append(None)
        elif ask is _spread:
            joined.append(pooled(given).condensed(args[1]))
        else:
            joined.append(merge(given) if ask is _tally else reduce(add, given))
    return joined


def _losses(cases: Cases, scope: Scope) -> Losses:
    return cases.losses


def _spread(cases: Cases, scope: Scope, node: Node, degree: int) -> Spread:
    return spread_of(scope.numbers(node), cases.weights).condensed(degree)


def _tally(cases: Cases, scope: Scope, node: Node, name: str, force: bool) -> Any:
    column = scope.column(node, name)
    return tally(column) if force or isinstance(column, Labels) else None


def _no_rows() -> BlogitError:
    return BlogitError(
        "This needs the rows of the fit, which stayed on the Dask workers. Pass data "
        "to predict() or evaluate(), or fit a sample that is in memory."
    )
