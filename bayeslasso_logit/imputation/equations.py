"""Chained equations: each variable's distribution given the others, as a record."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..matrices import Floats, Indices, Mask
from .gaps import Gaps
from .kernels import gibbs
from .support import INDICATOR, Support


class Visits(NamedTuple):
    """The gaps that the equations can fill, patient by patient."""

    gaps: Indices  # their places among all gaps
    variables: Indices
    starts: Indices  # of each patient's


@dataclass(frozen=True, eq=False)
class Equations:
    """Feature 0 is the constant 1, and then come each variable's.

    `reads` has the features in each variable's equations, padded with −1. `coef` has a
    row for each feature's equation, which ends in its scale.
    """

    supports: dict[str, Support]
    reads: Indices
    coef: Floats

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.supports)}

    @cached_property
    def layout(self) -> Indices:
        """As the kernel takes it."""
        supports = self.supports.values()
        return np.column_stack(
            [
                np.cumsum([1, *(s.width for s in supports)]),
                np.cumsum([0, *(s.values.size for s in supports)]),
                [*(s.nominal for s in supports), False],
                [*(self.reads >= 0).sum(axis=1), 0],
            ]
        ).astype(np.intp)

    @cached_property
    def _tables(self) -> Floats:
        """The value, cut and feature of each band or level of every variable."""
        tables = (
            [s.values, s.cuts, s.values * 0 + INDICATOR if s.nominal else s.scores]
            for s in self.supports.values()
        )
        return np.hstack([np.empty((3, 0)), *tables])

    def visits(self, gaps: Gaps) -> Visits:
        numbers = np.array([self.numbers.get(name, -1) for name in gaps.names], np.intp)
        variables = numbers.repeat(np.diff(gaps.pattern.indptr))
        order = np.lexsort((variables, gaps.rows))
        order = order[variables[order] >= 0]
        starts = gaps.rows[order].searchsorted(np.arange(gaps.pattern.shape[0] + 1))
        return Visits(order, variables[order], starts)

    def draw(
        self, features: Floats, visits: Visits, noise: Floats, keys: Indices,
        backwards: Mask,
    ) -> tuple[Indices, Floats]:  # fmt: skip
        """Each gap's band or level after Gibbs sweeps, and its value, by draw."""
        places = np.empty((keys.size, noise.shape[1]), np.intp)
        values, cuts, scores = self._tables
        gibbs(
            np.ascontiguousarray(features.T), visits.starts, visits.variables,
            backwards, noise, keys, self.layout, self.reads, self.coef, cuts, scores,
            np.empty(len(features)), places,
        )  # fmt: skip
        return places, values[places + self.layout[visits.variables, 1, None]]


def features_of(supports: dict[str, Support], columns: list[Floats], n: int) -> Floats:
    """A row for each feature, from a column of values for each variable."""
    own = map(Support.features, supports.values(), columns)
    return np.vstack([np.ones(n), *own])
