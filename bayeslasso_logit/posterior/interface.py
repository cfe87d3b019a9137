"""What the rest of the package may ask of a posterior, and the record that answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..matrices import Floats, Indices
from .links import Links
from .marginals import Marginals


class Posterior(Protocol):
    """Answers are in the data's units, intercept first; NaN for a column left out."""

    @property
    def description(self) -> str:
        """What the intervals are, and how they were computed."""

    @property
    def inclusion(self) -> Floats | None:
        """P(effect) of the part that each column belongs to, if the prior has zeros."""

    @property
    def sd(self) -> Floats:
        """The standard deviation of every coefficient."""

    @property
    def prob_positive(self) -> Floats:
        """The probability that each coefficient is above zero."""

    @property
    def missing_information(self) -> Floats | None:
        """The share of each coefficient's information that gaps took, if imputed."""

    @property
    def link_columns(self) -> Indices:
        """The columns that `link_limits` needs: zeroed ones add uncertainty too."""

    def limits(self, level: float, columns: Indices) -> tuple[Floats, Floats]:
        """The credible limits of some coefficients."""

    def link_limits(
        self, X: Any, offset: Floats | None, level: float
    ) -> tuple[Floats, Floats]:
        """Credible limits of the log odds. X holds `link_columns`, or all p columns."""


@dataclass(frozen=True, eq=False)
class SpikeAndSlab:
    """The posterior under a prior with exact zeros, however it was computed."""

    marginals: Marginals  # of the columns of `links`
    links: Links
    estimate: Floats  # of every coefficient
    sparse: bool  # whether any part could be zero
    description: str
    lost: Floats | None = None

    @property
    def missing_information(self) -> Floats | None:
        return None if self.lost is None else self._spread(self.lost)

    @cached_property
    def inclusion(self) -> Floats | None:
        return self._spread(self.marginals.inclusion) if self.sparse else None

    @property
    def sd(self) -> Floats:
        return self._spread(self.marginals.sd)

    @property
    def prob_positive(self) -> Floats:
        return self._spread(self.marginals.prob_positive)

    @property
    def link_columns(self) -> Indices:
        return self.links.columns[self.links.columns > 0]

    def limits(self, level: float, columns: Indices) -> tuple[Floats, Floats]:
        """The equal-tailed interval given that the part has an effect.

        It is stretched to hold the unconditional interval and the estimate.
        """
        known = np.isin(columns, self.links.columns)
        places = self.links.columns.searchsorted(columns[known])
        limits = np.full((2, columns.size), np.nan)
        limits[:, known] = self.marginals.limits(level, places)
        estimate = self.estimate[columns]
        return np.minimum(limits[0], estimate), np.maximum(limits[1], estimate)

    def link_limits(
        self, X: Any, offset: Floats | None, level: float
    ) -> tuple[Floats, Floats]:
        if X.shape[1] != self.link_columns.size:
            X = X[:, self.link_columns - 1]
        low, high = self.links.limits(X, level)
        estimate = X @ self.estimate[self.link_columns] + self.estimate[0]
        low, high = np.minimum(low, estimate), np.maximum(high, estimate)
        return (low, high) if offset is None else (low + offset, high + offset)

    def _spread(self, values: Floats) -> Floats:
        whole = np.full(self.estimate.size, np.nan)
        whole[self.links.columns] = values
        return whole
