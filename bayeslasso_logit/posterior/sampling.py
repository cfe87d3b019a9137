"""A posterior from the sampler: run it until it has mixed, and summarise the draws."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from ..matrices import Floats
from . import part_kernels
from .marginals import SCORES, Marginals, tabulated
from .propagation import turned
from .sampler import BATCH, WARM_UP, Chains, Rows, Trace, monte_carlo_error
from .sampler_kernels import polya_gamma
from .target import Target

# The chains run until the Monte Carlo error is below AIM, in P(effect) and in half an
# SD of a weight, or they have spent BUDGET products. Above POOR they spend three times.
AIM, POOR, BUDGET = 0.015, 0.25, 4e9
FEWEST_BATCHES, WIDE_BATCHES, MOST_BATCHES = 10, 14, 400  # of each of two chains
FEWEST_DRAWS = 200  # of a part, for its quantiles. Rarer ones are averaged analytically
SNAPSHOTS = 60  # the steps from which that is done
KEPT_DRAWS, KEPT_NUMBERS = 2000, 400_000  # for the intervals of risks


class Sampled(NamedTuple):
    """What is kept of the chains."""

    marginals: Marginals
    draws: Any  # some of the weights' draws
    steps: int
    error: float


def sample(target: Target, doubts: Floats, *likelihood: Any) -> Sampled:
    """Sample with a fixed seed. `likelihood` is what `split` gives."""
    chains = Chains(target, Rows.of(*likelihood), doubts, 2, 0)
    chains.run(WARM_UP, warm_up=True)
    affordable = min(int(BUDGET / (2 * BATCH * chains.work)), MOST_BATCHES)
    if target.size > target.scaling.nobs:  # more steps buy little among so many peaks
        affordable = min(affordable, WIDE_BATCHES)
    done, more = 0, max(min(affordable, 40), FEWEST_BATCHES)
    while more > 0:
        chains.run(more)
        done, trace = done + more, chains.trace
        draws = trace.matrix(target.size)
        error = _error(target, draws)
        size = sparse.csr_array(np.diff(draws.indptr)[:, None] / target.size)
        poor = (
            error > POOR or monte_carlo_error(size)[0] > AIM / 2
        )  # it moves all parts
        most = 3 * max(affordable, FEWEST_BATCHES) if poor else affordable
        more = min(done, most - done) * (error > AIM)
    steps = draws.shape[0]
    kept = min(max(KEPT_NUMBERS * steps // max(draws.nnz, 1), 400), KEPT_DRAWS, steps)
    some = np.linspace(0, steps - 1, kept).astype(np.intp)
    return Sampled(
        _marginals(target, chains.rows, trace, draws), draws[some], steps, error
    )


def _error(target: Target, draws: Any) -> float:
    seen = draws[:, np.flatnonzero(np.bincount(draws.indices) > 0.02 * draws.shape[0])]
    if not seen.shape[1]:
        return 0.0
    on = (seen != 0) * 1.0
    variance = seen.power(2).mean(axis=0) - seen.mean(axis=0) ** 2
    # A weight that is seldom in the model is judged by its size when it is.
    sizes = monte_carlo_error(seen) / np.sqrt(variance / on.mean(axis=0) + 1e-300)
    return float(max(monte_carlo_error(on).max(), sizes.max() / 2))


def _marginals(target: Target, rows: Rows, trace: Trace, draws: Any) -> Marginals:
    steps, owners, A = draws.shape[0], target.owners, sparse.csr_array(target.report)
    coef, weights = sparse.csc_array(draws @ A.T), sparse.csc_array(draws)
    counts = np.append(np.diff(weights.indptr)[target.starts[:-1]], steps)[owners]
    chance, moments = counts / steps, np.zeros((2, 2, owners.size))
    atom = np.ones(owners.size)
    tables: dict[int, Floats] = {}
    mixed = np.diff(coef.indptr) > counts  # nonzero without its own part
    for j in ((counts >= FEWEST_DRAWS) | mixed).nonzero()[0].tolist():
        values, on = np.zeros(steps), np.full(steps, owners[j] < 0)
        stored = slice(*coef.indptr[j : j + 2])
        values[coef.indices[stored]] = coef.data[stored]
        if owners[j] >= 0:
            first = target.starts[owners[j]]
            on[weights.indices[slice(*weights.indptr[first : first + 2])]] = True
        atom[j] = 1 - np.count_nonzero(values[~on]) / max(steps - counts[j], 1)
        for side, some in enumerate((values[on], values[~on & (values != 0)])):
            if some.size >= (2 if side else FEWEST_DRAWS) and some.std() > 0:
                moments[:, side, j] = some.mean(), some.std()
                tables[side * owners.size + j] = _quantiles(some)
    if (rare := counts < FEWEST_DRAWS).any():
        inclusion, mean, variance = _conditional(target, rows, trace, A)
        chance[rare] = inclusion[owners[rare]]
        rest, spread = moments[:, 1] * [1 - atom, np.sqrt(1 - atom)]
        variance += spread**2 + rest * moments[0, 1] * atom
        moments[:, 0, rare] = (mean + rest)[rare], np.sqrt(variance)[rare]
    return tabulated(chance, atom, moments, tables)


def _quantiles(values: Floats) -> Floats:
    """At `SCORES`. Where the draws run out, the tails go on as a normal's would."""
    values.sort()
    ranks = ndtr(SCORES) * values.size - 0.5
    inside = (ranks > 0) & (ranks < values.size - 1)
    found = np.interp(ranks, np.arange(values.size), values)
    if not inside.any():
        return np.asarray(values.mean() + values.std() * SCORES)
    scores = SCORES.clip(*SCORES[inside][[0, -1]])
    return np.asarray(
        np.interp(scores, SCORES, found) + values.std() * (SCORES - scores)
    )


def _conditional(
    target: Target, rows: Rows, trace: Trace, A: Any
) -> tuple[Floats, Floats, Floats]:
    """P(effect), and the mean and variance of each coefficient's own part given one.

    Given ω and all other parts these are known exactly, and are averaged over steps.
    """
    prior, starts, rng = target.prior, target.starts, np.random.default_rng(0)
    widths, hard = np.diff(starts), rows.facts.shape[1]
    total, first, second = np.zeros(widths.size), *np.zeros((2, target.size))
    products = [np.zeros((*block.shape, block.shape[1])) for block in target.blocks]
    for step in np.linspace(0, len(trace.hypers) - 1, SNAPSHOTS).astype(int).tolist():
        taken = trace.variances[step] > 0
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
