"""Expectation propagation: Gaussian sites for the rows, and for each part's prior."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.special import ndtri

from ..matrices import Data, Floats
from ..runtime import steps
from . import part_kernels
from .marginals import SCORES, Marginals, tabulated
from .rows import Gaussian, site_sums
from .target import Target

TOLERANCE = 0.01  # in posterior standard deviations
MOST_PASSES, MOST_SWEEPS = 25, 25  # over the rows, and over the parts between two
FLOOR = 0.05  # of a site's precision, as a share of the slab's. Less is less stable


class State(NamedTuple):
    """The Gaussian, and each part's cavity and mixture, along the cavity's `axes`."""

    mean: Floats
    covariance: Floats
    axes: list[Floats]  # for each of the target's blocks
    q: Floats
    h: Floats
    inclusion: Floats
    given: Floats
    moments: Floats
    settled: bool = False


def propagate(data: Data, target: Target) -> State:
    """Iterate from the point estimate. The result says whether that settled."""
    prior, free = target.prior, target.flat.size
    tau, nu = np.empty(target.size), np.zeros(target.size)
    tau[:free] = 1 / target.flat
    sums = data.total(site_sums, target, Gaussian(target.start, None))
    typical = np.mean(target.start[free:] ** 2) if prior.kinds.size else 0
    tau[free:] = 1 / np.clip(
        typical + 1 / sums[0].diagonal()[free:], *prior.variances[[0, -1]]
    )
    before = None
    for passes in steps("Approximating"):
        state = _settle(
            target, sums[0], sums[1], tau, nu, TOLERANCE * (1 if passes else 10)
        )
        sd = np.sqrt(state.covariance.diagonal())
        if before is not None and _distance(state.mean, sd, *before) < 3 * TOLERANCE:
            break
        if passes == MOST_PASSES or (passes > 2 and not state.settled):
            return state._replace(settled=False)
        before, gaussian = (state.mean, sd), gaussian_of(target, state)
        share = 1 if passes < 4 else 0.6  # all rows move at once, and may overshoot
        new = data.total(site_sums, target, gaussian)
        sums = tuple(a + share * (b - a) for a, b in zip(sums, new, strict=True))
    return state


def gaussian_of(target: Target, state: State) -> Gaussian:
    """What the rows need to find their sites."""
    return Gaussian(state.mean, target.covariance(state.covariance))


def _distance(mean: Floats, sd: Floats, other: Floats, other_sd: Floats) -> float:
    change = np.maximum(np.abs(mean - other), np.abs(sd - other_sd))
    return float((change / np.maximum(sd, other_sd)).max())


def _settle(
    target: Target, precision: Floats, shift: Floats, tau: Floats, nu: Floats,
    tolerance: float,
) -> State:  # fmt: skip
    """Update the parts' sites, in place, for fixed sites of the rows."""
    prior, starts, free = target.prior, target.starts, target.flat.size
    widths, step, last = np.diff(starts), 0.9, np.inf
    for _ in range(MOST_SWEEPS):
        covariance = _inverse(precision + np.diag(tau))
        mean = covariance.dot(shift + nu)
        variance, axes = principal_axes(target, covariance)
        own, pull = turned(target, axes, np.array([mean, nu]))
        q, h = np.maximum(1 / variance - tau, 0), own / variance - pull
        inclusion, given = part_kernels.mix(q, h, starts, *prior)
        moments = part_kernels.moments(q, h, starts, prior.variances, given)
        state = State(mean, covariance, axes, q, h, inclusion, given, moments)
        if not widths.size:
            return state._replace(settled=True)
        new, spread = _tilted(state, free, widths)
        new[:free], spread[:free] = own[:free], variance[:free]
        floors, old = FLOOR / given.dot(prior.variances), tau.copy()
        # Damping the moments, not the precisions, keeps a site from flying to zero.
        damped = own + step * (new - own), variance + step * (spread - variance)
        part_kernels.match(q, h, starts, *damped, floors, tau, pull)
        nu[:] = turned(target, axes, pull, back=True)
        change = np.abs(new - own) / np.sqrt(np.maximum(spread, variance))
        error = max(change.max(), (np.abs(tau - old) / (q + tau)).max() / (2 * step))
        if error < tolerance:
            return state._replace(settled=True)
        step, last = max(0.7 * step, 0.2) if error > last else step, error
    return state


def _tilted(state: State, free: int, widths: np.ndarray) -> tuple[Floats, Floats]:
    """The unconditional mean and variance of each weight; zeros for the free ones."""
    mean, square = state.moments * np.append(
        np.zeros(free), state.inclusion.repeat(widths)
    )
    return mean, np.maximum(square - mean * mean, 1e-6 * state.moments[1])


def _inverse(matrix: Floats) -> Floats:
    factor, failed = dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("the precision is not positive definite")
    half = dpotri(factor, lower=1, overwrite_c=1)[0]
    inverse: Floats = half + half.T
    inverse.flat[:: len(half) + 1] /= 2
    return inverse


def principal_axes(target: Target, matrix: Floats) -> tuple[Floats, list[Floats]]:
    """The eigenvalues and eigenvectors of each part's diagonal block."""
    values, axes = matrix.diagonal().copy(), []
    for block in target.blocks:
        values[block], vectors = np.linalg.eigh(
            matrix[block[..., None], block[:, None]]
        )
        axes.append(vectors)
    return values, axes


def turned(target: Target, axes: list[Floats], x: Floats, back: bool = False) -> Floats:
    """The weights in x's last dimension along the parts' axes, or `back` from them."""
    x = x.copy()
    for block, vectors in zip(target.blocks, axes, strict=True):
        turn = vectors.transpose(0, 2, 1) if back else vectors
        x[..., block] = (x[..., block][..., None, :] @ turn)[..., 0, :]
    return x


def widened(target: Target, state: State, conditional: bool) -> Floats:
    """The covariance, plus what each part's own distribution has beyond the Gaussian's.

    A site cannot be wider than flat, and has no direction. With `conditional`, each
    part is as wide as it is given an effect.
    """
    free, widths = target.flat.size, np.diff(target.starts)
    along = turned(target, state.axes, state.covariance)
    variance = turned(target, state.axes, along.T).diagonal()
    slopes, (mean, square) = along / variance, state.moments
    chance = np.append(np.zeros(free), state.inclusion.repeat(widths))
    within = square - mean * mean
    # Whether a part is there at all moves all its weights together, along their mean.
    jumps = (
        np.add.reduceat(slopes * mean, target.starts[:-1], axis=1)
        if widths.size
        else slopes[:, :0]
    )
    odds = state.inclusion * (1 - state.inclusion)
    extra = np.maximum(within if conditional else chance * within, 0) - variance
    extra[:free] = 0
    if conditional:
        extra, odds = np.maximum(extra, 0), 1 - state.inclusion
    return np.asarray(
        state.covariance + (slopes * extra) @ slopes.T + (jumps * odds) @ jumps.T
    )


class Coefficients(NamedTuple):
    """Each coefficient's regression on θ, and then the arguments of `tabulated`."""

    slopes: Floats
    chance: Floats
    atom: Floats
    moments: Floats
    quantiles: Floats

    def skewed(self, skewness: Floats) -> Marginals:
        """The marginals, with Cornish and Fisher's correction for the rows' skew."""
        bend = np.clip(skewness, -0.7, 0.7)[:, None] * (SCORES**2 - 1) / 6
        tables = self.quantiles + bend * self.moments[1, 0, :, None]
        kept = (self.moments[1, 0] > 0).nonzero()[0].tolist()
        return tabulated(*self[1:4], dict(zip(kept, tables[kept], strict=True)))


def coefficients_of(target: Target, state: State) -> Coefficients:
    """A coefficient's own part has its exact mixture, and the others follow it."""
    A = target.report.toarray() if sparse.issparse(target.report) else target.report
    cross = A @ state.covariance
    total, mean = np.einsum("ij,ij->i", cross, A), A @ state.mean
    moments = np.array([[mean, mean], np.sqrt([total, total])])
    quantiles = mean[:, None] + moments[1, 0, :, None] * SCORES
    chance, owned = np.ones(mean.size), (target.owners >= 0).nonzero()[0]
    owners, starts = target.owners[owned], target.starts
    part = target.parts
    mine = part == owners[:, None]
    variance, own = (
        principal_axes(target, state.covariance)[0],
        turned(target, state.axes, state.mean),
    )
    slopes = np.ascontiguousarray(
        turned(target, state.axes, cross[owned]) * mine / variance
    )
    rest = np.array([mean[owned] - slopes @ own, total[owned] - slopes**2 @ variance])
    rest[1] = np.maximum(rest[1], 0)
    rest[:, ~(A[owned] * ~mine).any(axis=1)] = 0  # exactly, so that zero is an atom
    found, below = part_kernels.tabulate(
        state.q,
        state.h,
        target.prior.variances,
        state.given,
        starts,
        owners,
        slopes,
        rest,
    )
    chance[owned], moments[:, 0, owned] = state.inclusion[owners], found
    # It is zero if the other parts that move it are too, and no free weight does.
    absent = np.log(np.append(1 - state.inclusion, 0).clip(1e-300))
    absent = absent[part] / np.append(np.diff(starts), 1)[part]
    atom = np.zeros(mean.size)
    atom[owned] = np.exp(((A[owned] != 0) & ~mine) @ absent)
    rest /= np.maximum(1 - atom[owned], 1e-12)
    moments[:, 1, owned] = (
        rest[0],
        np.sqrt(np.maximum(rest[1] - atom[owned] * rest[0] ** 2, rest[1] / 10)),
    )
    for j, scores in zip(
        owned.tolist(), ndtri(below.clip(1e-9, 1 - 1e-6)), strict=True
    ):
        points = np.interp(SCORES, scores, part_kernels.POINTS)
        quantiles[j] = moments[0, 0, j] + moments[1, 0, j] * points
    slopes = cross / np.maximum(total, 1e-300)[:, None]
    return Coefficients(slopes, chance, atom, moments, quantiles)
