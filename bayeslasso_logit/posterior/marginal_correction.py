"""Marginals that are far from Gaussian, as under separation, traced point by point.

Expectation propagation alone is too narrow there. Holding the coefficient at a value,
each row's site is swapped for its true likelihood, one row at a time, and the changes
are multiplied (the factorised correction of Cseke and Heskes 2011).
"""

import numpy as np
from scipy.special import ndtr

from ..matrices import Floats, Indices
from .kernels import row_evidence, tilt_rows
from .propagation import Node
from .systems import Tall

MOST_PROFILES = 30
MOST_NUMBERS = 2_000_000  # in the rows of one profile, and in its table of sites
POINTS = 1.5 * np.sinh(np.linspace(-2.8, 2.8, 29))  # in SDs from the mean
SCORES = np.linspace(-6, 6, 241)  # normal scores at which quantiles are kept
MIDDLE = POINTS.size // 2
FINE = np.linspace(0, 1, 12, endpoint=False)  # places between two points


class Profile:
    """Collects the marginal of one coefficient over the grid's nodes."""

    def __init__(
        self, system: Tall, place: int, direction: Floats, rows: Indices
    ) -> None:
        self.system, self.place, self.direction = system, place, direction
        self.rows, self.Z = rows, system.basis.dense(system.sample.take(rows))
        self.gains: list[tuple[float, Floats]] = []
        self.curves: list[tuple[Floats, Floats]] = []

    def add(self, node: Node) -> None:
        """Trace the marginal given this node's b."""
        along = self.system.times(node.gaussian, self.direction)
        mean = float(self.direction @ node.gaussian.mean)
        sd = float(self.direction @ along) ** 0.5
        # At a node of similar spread the correction has much the same shape.
        gain = next((g for old, g in self.gains if 0.75 < old / sd < 1 / 0.75), None)
        if gain is None:
            gain = self._gain(node, along / sd)
            self.gains.append((sd, gain))
        w = mean + sd * POINTS
        lam = self.system.basis.rate[self.place] * np.exp(-node.log_b)
        m, v = node.priors[2:, self.place] if lam else (mean, sd * sd)
        w, log_likelihood = _concave_curve(w, gain - (w - m) ** 2 / (2 * v))
        log_density = log_likelihood - lam * np.abs(w)
        density = np.exp(log_density - log_density.max())
        mass = np.zeros(w.size)
        mass[1:] = ((density[1:] + density[:-1]) * (w[1:] - w[:-1])).cumsum()
        self.curves.append((w, mass / mass[-1]))

    def quantiles(self, weights: Floats) -> Floats:
        """The quantiles at `SCORES` of the mixture over nodes."""
        w = np.sort(np.concatenate([curve[0] for curve in self.curves]))
        below = weights @ np.array([np.interp(w, *curve) for curve in self.curves])
        quantiles: Floats = np.interp(ndtr(SCORES), below, w)
        return quantiles

    def _gain(self, node: Node, shift: Floats) -> Floats:
        """The log of the correction, with the mean moved by `shift` times `POINTS`."""
        slope, whitened = self.Z @ shift, self.Z @ node.gaussian.root.T
        variance = np.maximum(np.einsum("ij,ij->i", whitened, whitened) - slope**2, 0)
        links = (self.Z @ node.gaussian.mean + np.outer(POINTS, slope)).ravel()
        rows = np.tile(self.system.rows[self.rows], (POINTS.size, 1))
        sites = np.tile(node.rows.sites[self.rows], (POINTS.size, 1))
        tilted = np.empty((links.size, 8))
        tilt_rows(links, np.tile(variance, POINTS.size), rows, sites, tilted)
        gain: Floats = row_evidence(rows, sites, tilted).reshape(POINTS.size, -1).sum(1)
        return gain


def profiles_of(system: Tall, middle: Node, wanted: Indices) -> list[Profile]:
    """Profiles for the first of `wanted`, and for more while they add little time."""
    basis, (sign, offset, weights) = system.basis, system.rows.T
    margin = sign * (system.links(middle.gaussian.mean) + offset)
    least = 0.1 * np.sqrt(np.maximum(middle.rows.tilted[:, 5], 1))
    allowance = 400 + basis.scaling.nobs / 20
    profiles: list[Profile] = []
    for place in wanted[:MOST_PROFILES].tolist():
        direction = np.zeros(basis.columns.size)
        direction[place] = 1
        direction = direction if basis.columns[place] else basis.origin
        along = system.times(middle.gaussian, direction)
        slope = np.abs(system.links(along)) / np.sqrt(along @ direction)
        # Nothing needs correcting in a row that hardly moves with the coefficient.
        rows = np.flatnonzero((slope > least) & (margin - 8 * slope < 10))
        fits = 0 < rows.size * max(along.size, POINTS.size) <= MOST_NUMBERS
        if fits and (weights[rows].sum() <= allowance or not profiles):
            allowance -= weights[rows].sum()
            profiles.append(Profile(system, place, direction, rows))
    return profiles


def _concave_curve(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A smooth curve through the points, bent down where they stop being concave.

    The true log-likelihood is concave; far out, the correction can overshoot.
    """
    width = x[1:] - x[:-1]
    chord = (y[1:] - y[:-1]) / width
    chord[MIDDLE:] = np.minimum.accumulate(chord[MIDDLE:])
    chord[MIDDLE - 1 :: -1] = np.maximum.accumulate(chord[MIDDLE - 1 :: -1])
    start = (chord * width).cumsum() - chord * width
    # The geometric mean of the curvatures at both ends: a sharp wall makes no bump.
    turn = np.zeros(x.size)
    turn[1:-1] = (chord[1:] - chord[:-1]) / (width[1:] + width[:-1])
    half = np.sqrt(np.maximum(turn[1:] * turn[:-1], 0))
    t = np.outer(FINE, width)
    curve = start + t * (chord - half * (t - width))
    return (x[:-1] + t).ravel("F"), curve.ravel("F")
