"""What the rest of the package may ask of a posterior, and the record that answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..errors import BlogitError
from ..matrices import Floats, Indices
from .contrasts import Hierarchy, contrast_limits
from .links import Links
from .marginals import Marginals

MOST_COVARIANCES = 5000  # coefficients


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

    def contrast_limits(
        self, C: Floats, given: Indices, level: float, origin: float = 0
    ) -> Floats:
        """The lower and upper limits of the combinations in the rows of C.

        They suppose that the parts of the columns `given` have effects, and reach the
        `origin` unless one almost surely has.
        """

    def covariance(self) -> Floats:
        """That of all coefficients."""


@dataclass(frozen=True, eq=False)
class SpikeAndSlab:
    """The posterior under a prior with exact zeros, however it was computed."""

    marginals: Marginals  # of the columns of `links`
    links: Links
    estimate: Floats  # of every coefficient
    sparse: bool  # whether any part could be zero
    description: str
    hierarchy: Hierarchy
    lost: Floats | None = None
    chances: Floats | None = None  # P(effect) in the full model, if this is a short one
    withheld: tuple[int, ...] = ()  # the columns whose marginals a saved model lacks

    @property
    def missing_information(self) -> Floats | None:
        return None if self.lost is None else self._spread(self.lost)

    @cached_property
    def inclusion(self) -> Floats | None:
        if self.chances is not None or not self.sparse:
            return self.chances
        return self._spread(self.marginals.inclusion, whole=True)

    @property
    def sd(self) -> Floats:
        return self._spread(self.marginals.sd)

    @cached_property
    def prob_positive(self) -> Floats:
        return self._spread(self.marginals.prob_positive)

    @property
    def link_columns(self) -> Indices:
        return self.links.columns[self.links.columns > 0]

    def limits(self, level: float, columns: Indices) -> tuple[Floats, Floats]:
        """The equal-tailed interval given that the part has an effect.

        It is stretched to hold the unconditional interval and the estimate.
        """
        known = np.isin(columns, self.links.columns) & ~np.isin(columns, self.withheld)
        places = self.links.columns.searchsorted(columns[known])
        limits = np.full((2, columns.size), np.nan)
        limits[:, known] = self.marginals.limits(level, places)
        if self.chances is not None:
            limits = _reaching(limits, 0, self.chances[columns] < (1 + level) / 2)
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

    def contrast_limits(
        self, C: Floats, given: Indices, level: float, origin: float = 0
    ) -> Floats:
        links, hierarchy, chances = self.links, self.hierarchy, self.inclusion
        given, parts = np.intersect1d(given, links.columns), {}
        for column in given.tolist() if chances is not None else ():
            parts[hierarchy.owners[links.columns.searchsorted(column)]] = chances[
                column
            ]  # type: ignore[index]
        readers = [
            (hierarchy.readers(g), p)
            for g, p in parts.items()
            if g >= 0 and self.sparse
        ]
        limits = contrast_limits(
            links.joint, Z := links.combinations(C), readers, level
        )
        limits[:, links.unknown(Z)] = np.nan
        doubt = 0 if chances is None else np.prod(1 - np.array([*parts.values()]))
        limits = _reaching(limits, origin, doubt > (1 - level) / 2)
        return _reaching(limits, C @ self.estimate, True)

    def covariance(self) -> Floats:
        links, size = self.links, self.estimate.size
        if size > MOST_COVARIANCES:
            raise BlogitError(
                f"The covariances of {size:,} coefficients are too many: the limit is "
                f"{MOST_COVARIANCES:,}. Use bse, or the covariances of reduce()."
            )
        covariance = links.joint.moments(links.combinations(np.eye(size)))[1]
        # The marginals are the more exact, so the joint gives only the correlations.
        factors = self.sd / np.sqrt(covariance.diagonal() + 1e-300)
        covariance *= np.outer(factors, factors)
        np.fill_diagonal(covariance, self.sd**2)
        return covariance

    def _spread(self, values: Floats, whole: bool = False) -> Floats:
        spread = np.full(self.estimate.size, np.nan)
        spread[self.links.columns] = values
        if self.withheld and not whole:
            spread[list(self.withheld)] = np.nan
        return spread


def _reaching(limits: Floats, point: Any, where: Any) -> Floats:
    """Limits that are stretched to hold a point."""
    stretched = np.minimum(limits[0], point), np.maximum(limits[1], point)
    return np.where(where, stretched, limits)
