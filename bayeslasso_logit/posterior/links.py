"""The posterior of one patient's log-odds, from a summary that holds no patient."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import BlogitError
from ..matrices import Floats, Indices
from .basis import slices
from .packing import pack, unpack

MOST_BEND = 0.6


def bend_of(skewness: Floats) -> Floats:
    """The shape σ, with a sign, of the log-normal that has this skewness."""
    stretch = 2 * np.sinh(np.arcsinh(skewness / 2) / 3)
    return np.copysign(np.minimum(np.sqrt(np.log1p(stretch**2)), MOST_BEND), skewness)


@dataclass(frozen=True, slots=True, eq=False)
class Links:
    """Moments of the coefficients w, for rows z = (x − center)/scale.

    With t the prior scale b standardised, w = mean + t·trend + noise. The noise has
    variances `variance` + t·`growth`. Its covariance is kept on the `core`; the other
    coefficients count as independent, which on average widens the intervals.
    """

    columns: Indices
    center: Floats
    scale: Floats
    mean: Floats
    trend: Floats
    variance: Floats
    growth: Floats
    lean: Floats  # the rows give a link the third cumulant 3·z′lean times its variance
    estimate: Floats  # a point that every interval must hold, or NaN
    skewness: float  # of t
    core: Indices  # positions in `columns`
    covariance: Floats
    revealing: bool  # the covariance would give away a patient's row, and is not saved

    def limits(self, X: Any, level: float) -> tuple[Floats, Floats]:
        """Equal-tailed limits for rows X over `columns`, less the intercept's."""
        if self.revealing and not self.core.size:
            raise BlogitError(
                "This saved model has no intervals for risks. A factor's reference "
                "level holds fewer than three patients, and the covariances would have "
                "revealed their rows. Choose a common reference with relevel(), and "
                "save the model again."
            )
        normal = NormalDist().inv_cdf((1 - level) / 2)
        low, high = np.empty((2, X.shape[0]))
        outside = self.variance.copy()
        outside[self.core] = 0
        for rows in slices(X.shape[0], self.columns.size):
            Z = self._standardised(X[rows])
            squares, inside = Z * Z, Z[:, self.core]
            noise = np.einsum("ij,ij->i", inside @ self.covariance, inside)
            noise = np.maximum(noise + squares @ outside, 1e-100)
            trend = Z @ self.trend
            growth = squares @ self.growth / np.maximum(squares @ self.variance, 1e-100)
            sd = np.sqrt(noise + trend * trend)
            third = trend * (trend * trend * self.skewness + 3 * noise * growth)
            third += 3 * noise * (Z @ self.lean)
            bend = bend_of(third / (sd * sd * sd))
            bend[np.abs(bend) < 1e-9] = 1e-9
            mean, unit = Z @ self.mean, sd / np.sqrt(np.expm1(bend * bend))
            unit = np.copysign(unit, bend)
            low[rows] = mean + unit * np.expm1(bend * (normal - bend / 2))
            high[rows] = mean + unit * np.expm1(bend * (-normal - bend / 2))
            estimate = Z @ self.estimate
            low[rows] = np.fmin(low[rows], estimate)
            high[rows] = np.fmax(high[rows], estimate)
        return low, high

    def _standardised(self, X: Any) -> Floats:
        Z = np.ones((X.shape[0], self.columns.size))
        Z[:, self.columns.size - X.shape[1] :] = (
            X.toarray() if sparse.issparse(X) else X
        )
        Z -= self.center
        Z /= self.scale
        return Z

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        vectors = (self.center, self.scale, self.mean, self.trend, self.variance)
        core = self.core[: 0 if self.revealing else None]
        return {
            "columns": pack(self.columns.astype(np.int32)),
            "vectors": pack(
                np.array([*vectors, self.growth, self.lean, self.estimate])
            ),
            "skewness": self.skewness,
            "core": pack(core.astype(np.int32)),
            "covariance": pack(self.covariance[np.tril_indices(core.size)]),
            "revealing": self.revealing,
        }

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Links":
        """The inverse of `to_dict`."""
        columns = unpack(record["columns"], -1).astype(np.intp)
        core = unpack(record["core"], -1).astype(np.intp)
        half = unpack(record["covariance"], core.size * (core.size + 1) // 2)
        covariance, lower = np.empty((core.size, core.size)), np.tril_indices(core.size)
        covariance[lower] = covariance[lower[::-1]] = half
        center, scale, mean, trend, variance, growth, lean, estimate = unpack(
            record["vectors"], 8, columns.size
        )
        moments = (
            mean,
            trend,
            variance,
            growth,
            lean,
            estimate,
            float(record["skewness"]),
        )
        return cls(
            columns,
            center,
            scale,
            *moments,
            core,
            covariance,
            bool(record["revealing"]),
        )
