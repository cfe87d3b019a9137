"""The posterior of a version 1 file: a Laplace prior on every column, and no zeros.

It cannot be turned into today's without the patients, so it answers as it did.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray
from scipy import sparse

from ..errors import BlogitError
from ..matrices import Floats, Indices, Mask, slices
from ..posterior.links import standardised
from .packing import Count, Packed, pack, symmetric, within
from .version_1_kernels import summarise

SCORES = np.linspace(-6, 6, 241)  # normal scores at which quantiles are kept
MOST_PULL = 1.0  # standard errors by which the prior may pull in a guarded limit
MASSES = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
MOST_BEND = 0.6
WITHHELD = (
    "This saved model has no intervals for risks. A factor's reference level holds "
    "fewer than three patients, and the covariances would have revealed their rows. "
    "Fit the model and save it again."
)


class _SavedLinks(Struct):
    columns: Packed
    vectors: Packed
    skewness: float
    core: Packed
    covariance: Packed
    revealing: bool


class SavedLaplace(Struct, tag="laplace"):
    """The record of a `LaplacePosterior`."""

    grid: Packed
    cavities: Packed
    shapes: Packed
    traced: Packed
    quantiles: Packed
    links: _SavedLinks
    description: str
    adjusted: list[Count]
    share: Annotated[float, Meta(ge=0, le=1)]


def bend_of(skewness: Floats) -> Floats:
    """The shape σ, with a sign, of the log-normal that has this skewness."""
    stretch = 2 * np.sinh(np.arcsinh(skewness / 2) / 3)
    return np.copysign(np.minimum(np.sqrt(np.log1p(stretch**2)), MOST_BEND), skewness)


@dataclass(frozen=True, slots=True, eq=False)
class _Links:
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
            raise BlogitError(WITHHELD)
        normal = NormalDist().inv_cdf((1 - level) / 2)
        low, high = np.empty((2, X.shape[0]))
        outside = self.variance.copy()
        outside[self.core] = 0
        for rows in slices(X.shape[0], self.columns.size):
            Z = standardised(X[rows], self.center, self.scale)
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

    def encode(self) -> _SavedLinks:
        vectors = (self.center, self.scale, self.mean, self.trend, self.variance)
        return _SavedLinks(
            pack(self.columns),
            pack(np.array([*vectors, self.growth, self.lean, self.estimate])),
            self.skewness,
            pack(self.core),
            pack(self.covariance[np.tril_indices(self.core.size)]),
            self.revealing,
        )

    @classmethod
    def decode(cls, saved: _SavedLinks, size: int) -> "_Links":
        columns = saved.columns.places(size, -1)
        core = saved.core.places(columns.size, -1)
        half = saved.covariance.array(core.size * (core.size + 1) // 2)
        vectors: Any = saved.vectors.array(8, columns.size)
        rest: Any = saved.skewness, core, symmetric(half, core.size), saved.revealing
        return cls(columns, *vectors, *rest)


@dataclass(frozen=True, eq=False)
class LaplacePosterior:
    """Answers come in the data's own units, intercept first; NaN for a column left out.

    The marginal of a coefficient is a mixture, over a grid of λ, of its Gaussian cavity
    times its Laplace prior, bent by the skewness that the rows add.
    """

    size: int  # p + 1
    weights: Floats  # of the grid's nodes
    lams: Floats
    cavities: NDArray[np.float32]  # m and v, by column of `links` and by node
    rate: Floats  # λ's multiplier for each column; 0 is a flat prior
    bend: Floats
    traced: Indices  # places of the marginals that `quantiles` gives instead
    quantiles: Floats  # at the normal scores `SCORES`
    guard: Floats  # from 0 to 1: how far `limits` overrules the prior
    links: _Links
    description: str
    adjusted: Indices  # the columns that "adaptive" selected
    share: float  # of the candidates that they are
    inclusion = missing_information = None

    def limits(self, level: float, columns: Indices) -> tuple[Floats, Floats]:
        """Credible limits, with Benjamini and Yekutieli's adjustment for selection."""
        low, high = self._limits(level, columns)
        chosen, wider = np.isin(columns, self.adjusted), 1 - (1 - level) * self.share
        low[chosen], high[chosen] = self._limits(wider, columns[chosen])
        return low, high

    def _limits(self, level: float, columns: Indices) -> tuple[Floats, Floats]:
        """The equal-tailed credible limits of some coefficients.

        One Laplace prior serves all columns, so among many null ones it pulls a real
        effect too far in. Where `guard` is 1, the outer limit stays within
        `MOST_PULL` of where a flat prior on that column would put it.
        """
        tail = max((1 - level) / 2, 1e-12)
        place, known = self._places(columns)
        low, high = self._summarise(place, np.array([tail, 1 - tail]))[:, 2:].T
        guard, cavities = self.guard[place], self.cavities[place]
        mean = cavities[:, :, 0] @ self.weights
        errors = np.sqrt(cavities[:, :, 1]) @ self.weights
        reach = (-NormalDist().inv_cdf(tail) - MOST_PULL) * errors
        low += guard * np.minimum(mean - reach - low, 0) * (mean < 0)
        high += guard * np.maximum(mean + reach - high, 0) * (mean > 0)
        estimate = np.where(guard > 0, self.links.estimate[place], np.nan)
        low, high = np.fmin(low, estimate), np.fmax(high, estimate)
        limits = np.full((2, known.size), np.nan)
        limits[:, known] = np.array([low, high]) / self.links.scale[place]
        return limits[0], limits[1]

    @property
    def sd(self) -> Floats:
        """The standard deviation of every coefficient."""
        return self._moments[:, 0].copy()

    @property
    def prob_positive(self) -> Floats:
        """The probability that each coefficient is above zero."""
        return self._moments[:, 1].copy()

    @property
    def link_columns(self) -> Indices:
        """The columns that `link_limits` needs: zeroed ones add uncertainty too."""
        columns = self.links.columns
        return columns[columns > 0]

    def link_limits(
        self, X: Any, offset: Floats | None, level: float
    ) -> tuple[Floats, Floats]:
        """Credible limits of the log-odds. X holds `link_columns`, or all p columns."""
        if X.shape[1] != self.link_columns.size:
            X = X[:, self.link_columns - 1]
        low, high = self.links.limits(X.tocsr() if sparse.issparse(X) else X, level)
        return (low, high) if offset is None else (low + offset, high + offset)

    def contrast_limits(
        self, C: Floats, given: Indices, level: float, origin: float = 0
    ) -> Floats:
        """From the limits of a link so far out that the intercept has no part in it."""
        try:
            return np.array(self.link_limits(1e8 * C[:, 1:], None, level)) / 1e8
        except BlogitError:
            return np.full((2, len(C)), np.nan)

    def covariance(self) -> Floats:
        raise BlogitError("A version 1 file holds no covariances. Fit the model again.")

    @cached_property
    def _moments(self) -> Floats:
        found = self._summarise(np.arange(self.rate.size), np.empty(0))
        found[:, 0] /= self.links.scale
        moments = np.full((self.size, 2), np.nan)
        moments[self.links.columns] = found
        return moments

    def _places(self, columns: Indices) -> tuple[Indices, Mask]:
        place = np.full(self.size, -1)
        place[self.links.columns] = np.arange(self.rate.size)
        place = place[np.asarray(columns, np.intp)]
        return place[place >= 0], place >= 0

    def _summarise(self, place: Indices, shares: Floats) -> Floats:
        table = np.empty((place.size, self.weights.size, 3))
        table[:, :, :2] = self.cavities[place]
        table[:, :, 2] = self.rate[place, None] * self.lams
        found = np.empty((place.size, 2 + shares.size))
        summarise(table, self.weights, self.bend[place], shares, found)
        scores = [NormalDist().inv_cdf(share) for share in shares]
        for traced, curve in zip(self.traced, self.quantiles, strict=True):
            sd = np.sqrt(MASSES @ (curve - MASSES @ curve) ** 2)
            above = NormalDist().cdf(-np.interp(0, curve, SCORES))
            found[place == traced] = sd, above, *np.interp(scores, SCORES, curve)
        return found

    def encode(self) -> SavedLaplace:
        """The record for a file."""
        return SavedLaplace(
            pack(np.array([self.weights, self.lams])),
            pack(self.cavities),
            pack(np.array([self.rate, self.bend, self.guard])),
            pack(self.traced),
            pack(self.quantiles),
            self.links.encode(),
            self.description,
            self.adjusted.tolist(),
            self.share,
        )

    @classmethod
    def decode(cls, saved: SavedLaplace, size: int) -> "LaplacePosterior":
        """The inverse of `encode`, for a design with `size` columns."""
        links = _Links.decode(saved.links, size)
        count = links.columns.size
        weights, lams = saved.grid.array(2, -1).astype(float)
        rate, bend, guard = saved.shapes.array(3, count).astype(float)
        traced = saved.traced.places(count, -1)
        within(size, saved.adjusted)
        return cls(
            size=size,
            weights=weights,
            lams=lams,
            cavities=saved.cavities.array(count, weights.size, 2),
            rate=rate,
            bend=bend,
            traced=traced,
            quantiles=saved.quantiles.array(traced.size, SCORES.size),
            guard=guard,
            links=links,
            description=saved.description,
            adjusted=np.array(saved.adjusted, np.intp),
            share=saved.share,
        )
