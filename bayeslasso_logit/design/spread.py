"""The distribution of one quantity, from which transforms learn their constants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..weighted_stats import quantile
from .records import Floats


@dataclass(frozen=True, slots=True)
class Spread:
    """Values with frequencies (None: once each), and their range.

    Unless `whole`, the values are not the rows but a few points with their moments.
    """

    values: Floats
    weights: Floats | None
    low: float
    high: float
    whole: bool = True

    @property
    def n(self) -> float:
        return len(self.values) if self.weights is None else float(self.weights.sum())

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    def variance(self, ddof: int = 1) -> float:
        squares = np.average((self.values - self.mean) ** 2, weights=self.weights)
        return float(squares * (self.n / (self.n - ddof) if self.n > ddof else 1))

    def where(self, keep: np.ndarray) -> "Spread":
        """Some of the values."""
        weights = None if self.weights is None else self.weights[keep]
        return Spread(self.values[keep], weights, self.low, self.high)

    def quantile(self, shares: Floats) -> Floats:
        """R's default quantiles of the values, each repeated by its frequency."""
        return quantile(self.values, self.weights, shares)

    def recurrence(self, degree: int) -> tuple[Floats, Floats]:
        """Stieltjes' a and b of orthonormal polynomials: b₊p₊ = (x − a)·p − b·p₋.

        They stop short of `degree` when there are too few distinct values.
        """
        x = self.values - (mean := self.mean)
        a, b = [], [0.0]
        before, now = np.zeros_like(x), np.ones_like(x)
        for _ in range(degree):
            a.append(np.average(x * now**2, weights=self.weights))
            after = (x - a[-1]) * now - b[-1] * before
            b.append(np.sqrt(np.average(after**2, weights=self.weights)))
            if b[-1] <= 1e-9 * (self.high - self.low) or self.high == self.low:
                b.pop()
                break
            before, now = now, after / b[-1]
        return np.array(a) + mean, np.array(b[1:])

    def condensed(self, degree: int) -> "Spread":
        """Gauss quadrature: degree + 1 points with the same moments up to 2·degree."""
        a, b = self.recurrence(degree + 1)
        b = b[: len(a) - 1]
        points, vectors = np.linalg.eigh(np.diag(a) + np.diag(b, -1))
        return Spread(points, self.n * vectors[0] ** 2, self.low, self.high, False)


def spread_of(values: Floats, weights: Floats | None) -> Spread:
    """The spread of the rows in memory that have a value."""
    if not (known := ~np.isnan(values)).all():
        values, weights = values[known], None if weights is None else weights[known]
    return Spread(values, weights, float(values.min()), float(values.max()))


def pooled(parts: Sequence[Spread]) -> Spread:
    """One spread from the condensed spreads of partitions."""
    return Spread(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.weights for part in parts]),
        min(part.low for part in parts),
        max(part.high for part in parts),
        whole=False,
    )
