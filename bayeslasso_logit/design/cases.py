"""Which rows a fit uses: what is missing, what is dropped and what is filled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..errors import BlogitError, listing, warn
from .expressions import Node, Scope, children
from .frames import Column, Labels, as_labels, gaps, quoted, whole
from .outcome import frequencies
from .records import Attrition, Floats, Functions, Indices, Level, Mask
from .spreads import spread_of
from .variables import NUMERIC, Variable, shown

POLICIES = ("drop", "raise", "impute")


def conformed(
    columns: Mapping[str, Column], variables: Mapping[str, Variable]
) -> tuple[dict[str, Column], dict[str, Mask]]:
    """Columns read by their variables' rules, and the gaps of those that have any."""
    values, lacking = {}, {}
    with np.errstate(all="ignore"):
        for name, column in columns.items():
            if name in variables or isinstance(column, Labels):
                column = variables.get(name, NUMERIC).conform(name, column)
            values[name] = column
            if isinstance(column, Labels):
                if len(column) and column.codes.min() < 0:
                    lacking[name] = gaps(column)
            elif not column.dot(column) < np.inf:  # one quick pass clears most columns
                check_finite(name, column)
                if (mask := gaps(column)).any():
                    lacking[name] = mask
    return values, lacking


def check_finite(name: str, values: Floats) -> None:
    """Refuse infinities, and numbers whose squares cannot be summed."""
    if len(rows := np.flatnonzero(np.abs(values) > 1e150)):
        raise BlogitError(
            f"{name!r} holds {shown(np.unique(values[rows]).tolist())}, at the row "
            f"positions {listing(rows)}. Infinite or vast values cannot be used: "
            "correct them, or set them to missing."
        )


def typical(column: Column, weights: Floats | None, category: bool) -> Level | None:
    """The median, or the mode of categories and of 0/1; None if all is missing."""
    seen = ~gaps(column) if weights is None else ~gaps(column) & (weights > 0)
    if not seen.any():
        return None
    column, weights = column[seen], None if weights is None else weights[seen]
    if not (category or isinstance(column, Labels)):
        median = float(spread_of(column, weights).quantile(np.array(0.5)))
        if median != 0.5 or not np.isin(column, (0, 1)).all():
            return whole(median)
    counts = as_labels(column).counts(weights)
    return max(counts, key=counts.__getitem__)


def filled(column: Column, fill: Level) -> Column:
    """A copy of a column with its gaps set to `fill`."""
    if isinstance(column, Labels):
        place = column.levels.index(fill)
        return replace(column, codes=np.where(gaps(column), place, column.codes))
    return np.where(gaps(column), float(fill), column)


@dataclass(frozen=True, slots=True)
class Losses:
    """The rows given, and those left out: lacking a value, or of weight zero.

    `blank` rows lack every value. They count as dropped, but were never patients.
    """

    given: int
    dropped: int
    blank: int
    weightless: int
    missing: dict[str, int]

    def __add__(self, other: "Losses") -> "Losses":
        names = self.missing | other.missing
        return Losses(
            self.given + other.given,
            self.dropped + other.dropped,
            self.blank + other.blank,
            self.weightless + other.weightless,
            {v: self.missing.get(v, 0) + other.missing.get(v, 0) for v in names},
        )

    def attrition(
        self, weighted: bool, imputed: dict[str, int], fills: Mapping[str, Level]
    ) -> Attrition:
        used = {name: fills[name] for name in imputed}
        lost = self.dropped, self.missing
        return Attrition(self.given, *lost, imputed, used, self.weightless, weighted)

    def check(self, policy: str) -> None:
        """Refuse or warn, as the policy asks."""
        worst = sorted(self.missing, key=self.missing.__getitem__, reverse=True)
        lost = (
            f"{self.dropped:,} of {self.given:,} rows have missing values, in "
            f"{listing([f'{name} ({self.missing[name]:,})' for name in worst])}."
        )
        remedy = "Complete the data"
        if worst and policy != "impute":
            remedy = (
                'Fill the predictors with missing="impute", or leave out the worst, as '
                f"with `. - {quoted(worst[0])}`"
            )
        if self.dropped and policy == "raise":
            raise BlogitError(f'{lost} Use missing="drop" or missing="impute".')
        if self.dropped + self.weightless == self.given:
            why = (
                f"{lost} {remedy}." if self.dropped else "Give rows of positive weight."
            )
            raise BlogitError(f"There are no rows to fit. {why}")
        if self.dropped - self.blank > (self.given - self.blank) / 10:
            warn(f"{lost} They were dropped. {remedy}.")


def usable(
    n: int, lacking: Mapping[str, Mask], weights: Floats | None, among: int
) -> tuple[Indices | None, Losses]:
    """The complete rows of positive weight (None: all), out of `among` variables."""
    if not lacking and (weights is None or weights.all()):
        return None, Losses(n, 0, 0, 0, {})
    weightless = np.zeros(n, bool) if weights is None else weights == 0
    absent = np.zeros(n, np.int32)
    missing = {}
    for name, mask in lacking.items():
        absent += (mask := mask & ~weightless)
        if count := int(np.count_nonzero(mask)):
            missing[name] = count
    blank = np.count_nonzero(absent == among) if among > 1 else 0
    counts = np.count_nonzero(absent), blank, np.count_nonzero(weightless)
    dropped, blank, zero = map(int, counts)
    rows = np.flatnonzero((absent == 0) & ~weightless)
    return rows, Losses(n, dropped, blank, zero, missing)


@dataclass(frozen=True, slots=True)
class Cases:
    """The rows that a fit uses, at the positions `rows` of the input (None: all).

    `events` is the outcome where `cbind` gave it. `unfilled` names the variables that
    still have gaps.
    """

    values: dict[str, Column]
    n: int
    rows: Indices | None
    weights: Floats | None
    events: Floats | None
    unfilled: tuple[str, ...]
    losses: Losses


@dataclass(frozen=True)
class Selector:
    """The rules that take normalised columns to cases."""

    variables: Mapping[str, Variable]
    response: Node
    weights: str | None
    fillable: Collection[str]
    functions: Functions

    def select(
        self, columns: Mapping[str, Column], n: int, weights: Floats | None = None
    ) -> Cases:
        values, lacking = conformed(columns, self.variables)
        if self.weights in values:
            weights = frequencies(f"weights={self.weights!r}", values[self.weights])
            weights = weights.copy()  # or it would follow the caller's frame
        required = {v: mask for v, mask in lacking.items() if v not in self.fillable}
        rows, losses = usable(n, required, weights, len(values) - len(self.fillable))
        events = None
        if is_cbind(self.response):
            rows = np.arange(n) if rows is None else rows
            scope = Scope(
                {v: column[rows] for v, column in values.items()}, self.functions
            )
            counts = np.column_stack(
                [
                    frequencies("cbind()", scope.numbers(side), integers=True)
                    for side in children(self.response)
                ]
            )
            places, sides = np.nonzero(counts)
            empty = len(rows) - int(np.count_nonzero(counts.any(axis=1)))
            losses = replace(losses, weightless=losses.weightless + empty)
            rows, events = rows[places], (sides == 0).astype(np.float64)
            weights = counts[places, sides] * (1 if weights is None else weights[rows])
        elif rows is not None and weights is not None:
            weights = weights[rows]
        if rows is not None:
            values, n = {v: column[rows] for v, column in values.items()}, len(rows)
        unfilled = tuple(
            v for v in lacking if v not in required and gaps(values[v]).any()
        )
        return Cases(values, n, rows, weights, events, unfilled, losses)


def is_cbind(response: Node) -> bool:
    """Whether the outcome is counts of events and non-events."""
    return isinstance(response, tuple) and response[0] == "cbind"
