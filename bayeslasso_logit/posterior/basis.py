"""The coordinates in which the posterior is computed, and its prior in them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..estimators import Solution
from ..matrices import (
    Data,
    Floats,
    Indices,
    Mask,
    Sample,
    Scaling,
    slices,
    standardised,
)


@dataclass(frozen=True, slots=True)
class Basis:
    """The columns in the model, centred and with unit variance whatever the fit used.

    Coefficient j has the Laplace prior of rate `rate[j]`/b, which is flat at rate 0.
    Arrays have one entry for each of `columns`.
    """

    columns: Indices
    scaling: Scaling
    rate: Floats
    start: Floats  # the point estimate
    fixed: float | None  # b, where there is nothing to integrate over

    @property
    def penalised(self) -> Mask:
        """Which coefficients have a Laplace prior."""
        return self.rate > 0

    @property
    def hyperprior_rate(self) -> float:
        """The rate of b's exponential hyperprior, whose mean is 2/√p."""
        return float(np.sqrt(np.count_nonzero(self.rate))) / 2

    @property
    def outnumbered(self) -> bool:
        """Whether λ is learned from more candidates than twice the rarer outcome.

        The data then cannot tell a few large effects from many small ones.
        """
        rarer = min(self.scaling.events, self.scaling.nobs - self.scaling.events)
        return self.fixed is None and int(np.count_nonzero(self.rate)) > 2 * rarer

    @property
    def first_b(self) -> float:
        """A value of b to start from."""
        if self.fixed is not None:
            return self.fixed
        size = np.abs(self.start) @ self.rate / np.count_nonzero(self.rate)
        return max(float(size), 0.5 / self.scaling.nobs**0.5)

    @property
    def origin(self) -> Floats:
        """The row whose every variable is 0: its link is the data's own intercept."""
        return self.scaling.origin[self.columns]

    def dense(self, sample: Sample) -> Floats:
        """The sample's rows in these coordinates."""
        return standardised(sample, self.scaling, self.columns)


def basis_of(data: Data, solution: Solution) -> Basis:
    """The coordinates for a fit."""
    columns = np.flatnonzero(solution.free | solution.penalised)
    scaling, penalised = solution.scaling, solution.penalised[columns]
    rate, spread, unit = penalised.astype(float), np.ones(columns.size), 1.0
    if not solution.settings.standardize:
        spread = np.sqrt(data.total(_squares, scaling, columns)[0] / scaling.nobs)
        scale = scaling.scale.copy()
        scale[columns] *= spread
        scaling = replace(scaling, scale=scale)
        if penalised.any():
            # b counts in units of the mean coefficient that moves the log-odds by 1
            # per standard deviation, so a change of all units changes nothing.
            unit = float(np.mean(1 / spread[penalised]))
            rate /= spread * unit
    lam, fixed = solution.settings.lam, None
    if lam == 0 or not penalised.any():
        rate, fixed = np.zeros(columns.size), 1.0
    elif lam is not None:
        fixed = 1 / (min(lam, 1e12 / unit) * unit)
    return Basis(columns, scaling, rate, solution.coef_std[columns] * spread, fixed)


def _squares(sample: Sample, scaling: Scaling, columns: Indices) -> tuple[Any, ...]:
    total = np.zeros(columns.size)
    for rows in slices(sample.y.size, columns.size):
        part = sample.take(rows)
        total += part.frequencies @ standardised(part, scaling, columns) ** 2
    return (total,)
