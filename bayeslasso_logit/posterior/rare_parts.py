"""Parts that are too seldom in the model for their own draws to describe them."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from ..matrices import Floats
from ..runtime import progress
from ..threads import RUN, side_by_side
from . import part_kernels
from .propagation import turned
from .sampler import Rows, Trace
from .sampler_kernels import polya_gamma
from .target import Target

SNAPSHOTS = 60  # the steps that are averaged over


def given_effect(
    target: Target, rows: Rows, trace: Trace, A: Any
) -> tuple[Floats, Floats, Floats]:
    """P(effect), and the mean and variance of each coefficient's own part given one.

    Given ω and all other parts these are known exactly, and are averaged over steps.
    """
    prior, starts = target.prior, target.starts
    widths, hard = np.diff(starts), rows.facts.shape[1]
    total, first, second = np.zeros(widths.size), *np.zeros((2, target.size))
    products = [np.zeros((*block.shape, block.shape[1])) for block in target.blocks]

    def snapshot(step: int) -> tuple[Floats, Floats, Floats, list[Floats]]:
        taken, rng = trace.variances[step] > 0, np.random.default_rng([0, step])
        places, (sign, offset, weights) = trace.places[step, taken], rows.facts[:3]
        omega, v = np.ones(rows.Zt.shape[1]), np.zeros(target.size)
        v[places] = trace.variances[step, taken]
        links = trace.values[step, taken] @ rows.Zt[places, :hard]
        polya_gamma(rng, weights, links + offset, omega)
        pull = np.append(weights * sign / 2 - omega[:hard] * offset, rows.base)
        q, h, axes = _cavities(target, rows.Zt, omega, pull, v)
        i, b = divmod(trace.hypers[step], prior.hyper.shape[1])
        likely = prior.slabs[:, b].max(axis=0) > 1e-4
        slabs, variances = (
            prior.slabs[:, b : b + 1, likely].copy(),
            prior.variances[likely],
        )
        inclusion, given = part_kernels.mix(
            q,
            h,
            starts,
            variances,
            slabs,
            prior.kinds,
            prior.chances[i : i + 1],
            np.ones((1, 1)),
        )
        mean, square = part_kernels.moments(q, h, starts, variances, given)
        return inclusion, mean, square, axes

    steps = np.linspace(0, len(trace.hypers) - 1, SNAPSHOTS).astype(int).tolist()
    found = side_by_side(snapshot, steps, rows.Zt.size > RUN / 10)
    for inclusion, mean, square, axes in progress(
        found, "Averaging", SNAPSHOTS, delay=2
    ):
        share = np.append(np.zeros(starts[0]), (inclusion + 1e-200).repeat(widths))
        centre = turned(target, axes, mean, back=True)
        total, first = total + inclusion + 1e-200, first + share * centre
        second += share * square
        for block, vectors, product in zip(target.blocks, axes, products, strict=True):
            own = (vectors * (square - mean**2)[block][:, None]) @ vectors.transpose(
                0, 2, 1
            )
            product += share[block, None] * (
                own + centre[block, None] * centre[block][:, None]
            )
    mine = A.tocoo()
    mine.data = mine.data * (target.parts[mine.col] == target.owners[mine.row])
    mine, squares = mine.tocsr(), sparse.lil_array(sparse.diags_array(second))
    for block, product in zip(target.blocks, products, strict=True):
        squares[
            block[..., None].repeat(block.shape[1], 2).ravel(),
            block[:, None].repeat(block.shape[1], 1).ravel(),
        ] = product.ravel()
    share = np.append(total, 1)[target.owners]
    mean = mine @ first / share
    variance = (mine @ squares.tocsr()).multiply(mine).sum(axis=1) / share - mean**2
    return total / SNAPSHOTS, mean, np.maximum(variance, 0)


def _cavities(
    target: Target, Zt: Floats, omega: Floats, pull: Floats, v: Floats
) -> tuple[Floats, Floats, list[Floats]]:
    """Each part's likelihood with the others, of prior variances v, integrated out."""
    places = v.nonzero()[0]
    weighted = Zt[places] * omega
    L = np.linalg.cholesky(weighted @ Zt[places].T + np.diag(1 / v[places]))
    E = solve_triangular(L, weighted, lower=True) if places.size else weighted
    half = solve_triangular(L, Zt[places] @ pull, lower=True) if places.size else v[:0]
    U, h = Zt @ E.T, Zt @ (pull - half @ E)
    q, axes = np.einsum("ij,ij,j->i", Zt, Zt, omega) - np.einsum("ij,ij->i", U, U), []
    for block in target.blocks:
        Z, explained = Zt[block], U[block] @ U[block].transpose(0, 2, 1)
        q[block], vectors = np.linalg.eigh(Z * omega @ Z.transpose(0, 2, 1) - explained)
        axes.append(vectors)
    rest = np.maximum(1 - v * q, 1e-10)  # takes an active part's own prior out
    return np.maximum(q, 0) / rest, turned(target, axes, h) / rest, axes
