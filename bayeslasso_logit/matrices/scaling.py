"""How columns are standardised, and which of them carry nothing of their own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import BlogitError, NotFinite
from . import kernels
from .sample import Data, Floats, Indices, Mask, Sample

# Arbitrary fixed numbers. Copies have the same product with them, whatever they are.
_PROBE = np.random.default_rng(0).standard_normal(8191)


@dataclass(frozen=True, slots=True)
class Scaling:
    """The map z = (x − center)/scale from data units to the prior's scale.

    Arrays have one entry for each coefficient, the intercept first (center 0,
    scale 1), and column numbers count the intercept as 0.
    """

    nobs: float  # the sum of the weights
    events: float
    center: Floats  # zeros without an intercept
    scale: Floats  # ones with standardize=False
    constant: Mask
    copies: dict[int, int]  # a column, and the one kept in its place

    def to_data_units(self, coef_std: Floats) -> Floats:
        """The coefficients on x that give the same link as `coef_std` gives on z."""
        coef = coef_std / self.scale
        coef[0] -= coef @ self.center
        return coef

    def to_standard_units(self, coef: Floats) -> Floats:
        """The inverse of `to_data_units`."""
        coef_std = coef * self.scale
        coef_std[0] += coef @ self.center
        return coef_std


class Moments(NamedTuple):
    """Weighted sums over rows. Arrays have a leading zero, for the intercept."""

    nobs: float
    events: float
    mean: Floats
    squares: Floats  # Σw(x − mean)²
    probed: Floats  # Σ probe·(x − mean)
    probe: float  # Σ probe


def measure(
    data: Data, intercept: bool, standardize: bool, forced: tuple[int, ...]
) -> tuple[Scaling, Floats]:
    """Find the scaling of the data, and the standard deviation of each scaled column."""
    (parts,) = data.total(_moments)
    if not parts:
        raise BlogitError("There are no rows to fit. Check the data and the weights.")
    nobs, events, mean, squares, probed, probe = _pooled(parts)
    if not np.isfinite(squares.sum()):
        raise NotFinite(
            "The predictors hold values that are missing, infinite or beyond 1e150. "
            "Remove or rescale them."
        )
    sd = np.sqrt(squares / nobs)
    flat = sd <= 1e-15 * np.abs(mean)  # no more than rounding
    if intercept:
        center, constant = mean, flat
        sd[flat] = 1.0
    else:  # a column of ones is then a predictor like any other
        center, constant = np.zeros_like(mean), flat & (mean == 0)
        sd = np.where(flat, np.abs(mean) + constant, sd)
        probed = probed + mean * probe
    constant[0] = False
    copies = _copies(
        data,
        center,
        sd if intercept else np.hypot(sd * ~flat, mean) + constant,
        probed,
        constant,
        forced,
        nobs,
    )
    ones = np.ones(sd.size)
    scale, spread = (sd, ones) if standardize else (ones, sd)
    return Scaling(nobs, events, center, scale, constant, copies), spread


def _moments(sample: Sample) -> tuple[list[Moments]]:
    X, weights = sample.X, sample.frequencies
    nobs = float(weights.sum())
    if nobs == 0:
        return ([],)
    n, p = X.shape
    probe = (_PROBE[:n] if n <= _PROBE.size else np.resize(_PROBE, n)) * weights
    sums = np.zeros((4, p + 1))
    if isinstance(X, np.ndarray):
        # Sums about a row of the data keep their digits in a column far from zero.
        sums[3, 1:] = X[weights.argmax()]
        out = sums[0, 1:], sums[1, 1:], sums[2, 1:]
        kernels.column_sums(*kernels.oriented(X), sums[3, 1:], weights, probe, out)
    else:
        from .sparse import column_sums

        sums[:, 1:] = column_sums(X, weights, probe)
    total, squares, probed, origin = sums
    shift, pull = total / nobs, float(probe.sum())
    with np.errstate(invalid="ignore", over="ignore"):  # the caller reports these
        squares = np.maximum(squares - shift * total, 0.0)
        mean, probed = origin + shift, probed - shift * pull
    return ([Moments(nobs, float(weights @ sample.y), mean, squares, probed, pull)],)


def _pooled(parts: list[Moments]) -> Moments:
    if len(parts) == 1:
        return parts[0]
    nobs, events, means, squares, probed, probe = map(
        np.array, zip(*parts, strict=True)
    )
    mean = means[0] + nobs @ (means - means[0]) / nobs.sum()
    gaps = means - mean
    return Moments(
        float(nobs.sum()),
        float(events.sum()),
        mean,
        squares.sum(0) + nobs @ gaps**2,
        probed.sum(0) + probe @ gaps,
        float(probe.sum()),
    )


def _copies(
    data: Data,
    center: Floats,
    size: Floats,
    probed: Floats,
    constant: Mask,
    forced: tuple[int, ...],
    nobs: float,
) -> dict[int, int]:
    """Columns equal up to sign and scale: match signatures, then confirm on the data."""
    signature = np.abs(probed) / size
    signature[0], signature[constant] = np.nan, np.nan
    close = 1e-8 * nobs**0.5
    ordered = np.sort(signature)
    joined = ordered[1:] - ordered[:-1] < close
    if not joined.any():
        return {}
    order = np.argsort(signature)
    edges = np.flatnonzero(np.diff(joined, prepend=False, append=False)).reshape(-1, 2)
    keep = set(forced)
    groups = [
        sorted(order[first : last + 1].tolist(), key=lambda j: (j not in keep, j))
        for first, last in edges
    ]
    copies: dict[int, int] = {}
    while groups:
        pairs = np.array([(j, group[0]) for group in groups for j in group[1:]])
        factor = np.where(probed < 0, -1.0, 1.0) / size
        (distance,) = data.total(_distances, pairs, center, factor)
        copies |= dict(pairs[distance < 1e-18 * nobs].tolist())
        groups = [[j for j in group[1:] if j not in copies] for group in groups]
        groups = [group for group in groups if len(group) > 1]
    return dict(sorted(copies.items()))


def _distances(
    sample: Sample, pairs: Indices, center: Floats, factor: Floats
) -> tuple[Floats]:
    """Σw(zⱼ − zₖ)² for each pair of columns."""
    X, weights = sample.X, sample.frequencies
    if not isinstance(X, np.ndarray):
        from .sparse import distances

        return (distances(X, weights, pairs, center, factor),)
    total = np.zeros(len(pairs))
    step = max(1, 2**18 // len(pairs))
    for start in range(0, len(weights), step):
        rows = slice(start, start + step)
        z = (X[rows][:, pairs - 1] - center[pairs]) * factor[pairs]
        total += weights[rows] @ (z[..., 0] - z[..., 1]) ** 2
    return (total,)
