"""From a fit to its posterior: choose the algebra, walk the grid, keep a summary."""

from collections.abc import Sequence
from itertools import chain
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..errors import BlogitError
from ..estimators import Solution
from ..matrices import Data, Floats, Indices, Sample
from .basis import Basis, basis_of, slices
from .links import Links, bend_of
from .marginal_correction import SCORES, profiles_of
from .marginals import MOST_PULL, Posterior
from .propagation import Node, Unsettled, nodes
from .row_chunks import stays_sparse
from .systems import Remote, System, Tall, Wide

MOST_SIDE = 2000  # of the matrix that is factored: the fewer of rows and columns
MOST_WORK = 10**10  # rows × columns × that side, or the sparse equivalent
FEW_COLUMNS = 200  # up to here a pass costs little beside reading the rows
MOST_CORE = 500
FEWEST_PATIENTS = 3


class Unavailable(BlogitError):
    """The posterior cannot be computed. The message is fit to print in a summary."""


class _Kept(NamedTuple):
    """What is kept of a node; the rest is as large as the data."""

    log_b: float
    log_density: float
    cavities: Floats
    mean: Floats
    variance: Floats
    covariance: Floats


def approximate(
    data: Data, solution: Solution, factors: Sequence[Sequence[int]] = ()
) -> Posterior:
    """The posterior over all columns, with λ integrated out unless the fit fixed it.

    `factors` holds the columns of each factor that has a reference level.
    """
    check_size(data, solution)
    basis = basis_of(data, solution)
    system: System = Remote(data, basis)
    if isinstance(data, Sample):
        system = (Wide if is_wide(data, basis.columns.size) else Tall)(data, basis)
    core = _core(data, basis)
    try:
        walk = nodes(system)
        middle = next(walk)
        lean, bend, doubtful = _shapes(system, middle)
        profiles = []
        if isinstance(system, Tall) and doubtful.size:
            profiles = profiles_of(system, middle, doubtful)
        kept = []
        for node in chain([middle], walk):
            kept.append(_keep(system, node, core))
            for profile in profiles:
                profile.add(node)
    except (Unsettled, np.linalg.LinAlgError) as error:
        raise Unavailable(
            "The approximation to the posterior did not settle on these data. "
            "posterior() can sample from it."
        ) from error
    weights = np.array([node.log_density for node in kept])
    weights = np.exp(weights - weights.max())
    weights /= weights.sum()
    b = np.exp([node.log_b for node in kept])
    cavities = np.array([node.cavities for node in kept], np.float32).transpose(2, 0, 1)
    guard = _guards(basis, cavities, weights, b)
    traced = np.array([profile.place for profile in profiles], np.intp)
    guard[traced] = 0
    revealing = _has_rare_reference(data, solution, factors)
    return Posterior(
        size=solution.coef.size,
        weights=weights,
        lams=1 / b,
        cavities=np.ascontiguousarray(cavities),
        guard=guard,
        rate=basis.rate,
        bend=bend,
        traced=traced,
        quantiles=np.reshape(
            [p.quantiles(weights) for p in profiles], (-1, SCORES.size)
        ),
        links=_links(basis, kept, weights, b, lean, core, revealing),
        description=_describe(basis, bool(guard.any())),
    )


def is_wide(data: Data, columns: int) -> bool:
    """Whether the algebra is cheaper on the rows than on the columns."""
    return isinstance(data, Sample) and columns > max(data.y.size, FEW_COLUMNS)


def check_size(data: Data, solution: Solution) -> None:
    """Refuse at once what would take minutes."""
    columns = int(np.count_nonzero(solution.free | solution.penalised))
    if not columns:
        raise Unavailable("The model has no coefficient.")
    rows = data.y.size if isinstance(data, Sample) else round(solution.scaling.nobs)
    side = rows if is_wide(data, columns) else columns
    work = rows * columns * side
    if side == columns and isinstance(data, Sample) and stays_sparse(data.X):
        work = 10 * int(data.X.nnz) ** 2 // rows + 5 * rows * columns
    if side > MOST_SIDE or (columns > FEW_COLUMNS and work > MOST_WORK):
        raise Unavailable(
            f"The posterior for {rows:,} rows and {columns:,} columns is too large to "
            f"compute. The fewer of the two must not pass {MOST_SIDE:,}, nor its "
            "square times the other 1e10 (more for sparse data). Fit fewer "
            "candidate columns, chosen without looking at the outcome."
        )


def _core(data: Data, basis: Basis) -> Indices:
    """The coefficients whose covariance is kept, and saved with the model.

    With more columns than rows, the full covariance would reveal the span of the rows.
    The covariances of a column that marks one patient would reveal that patient's row.
    """
    size, nobs = basis.columns.size, basis.scaling.nobs
    core = np.arange(size)
    if size > min(nobs, MOST_CORE):
        importance = np.where(basis.penalised, np.abs(basis.start), np.inf)
        most = min(MOST_CORE, int(nobs / 2), int(np.count_nonzero(importance)))
        core = np.sort(np.argsort(-importance, kind="stable")[:most])
    slopes = basis.columns[core] > 0
    counts = data.total(_zeros_and_ones, basis.columns[core[slopes]] - 1)[0]
    common = np.ones(core.size, bool)
    common[slopes] = (nobs - counts).min(axis=0) > FEWEST_PATIENTS - 0.5
    return core[common]


def _has_rare_reference(
    data: Data, solution: Solution, factors: Sequence[Sequence[int]]
) -> bool:
    """Whether a factor's columns together mark so few patients as to reveal them."""
    if not factors:
        return False
    nobs = solution.scaling.nobs
    counts = solution.scaling.center * nobs
    if not solution.settings.intercept:
        counts = np.append(0, data.total(_column_totals)[0])
    others = max(counts[list(columns)].sum() for columns in factors)
    return bool(nobs - others < FEWEST_PATIENTS - 0.5)


def _column_totals(sample: Sample) -> tuple[Floats]:
    return (sample.X.T @ sample.frequencies,)


def _zeros_and_ones(sample: Sample, columns: Indices) -> tuple[Floats]:
    """How many patients have the value 0, and how many 1, in each column of X."""
    X, weights = sample.X, sample.frequencies
    if not isinstance(X, np.ndarray):
        return (
            np.array([weights.sum() - weights @ (X != 0), weights @ (X == 1)])[
                :, columns
            ],
        )
    # Far down the rows, only the columns that are still nearly constant need a look.
    counts, doubtful = np.zeros((2, columns.size)), np.arange(columns.size)
    for rows in slices(weights.size, columns.size):
        block = X[rows][:, columns[doubtful]]
        counts[:, doubtful] += (
            weights[rows] @ (block == 0),
            weights[rows] @ (block == 1),
        )
        seen = weights[: rows.stop].sum()
        doubtful = doubtful[(seen - counts[:, doubtful]).min(axis=0) < FEWEST_PATIENTS]
        if not doubtful.size:
            break
    return (counts,)


def _keep(system: System, node: Node, core: Indices) -> _Kept:
    gaussian, basis = node.gaussian, system.basis
    cavities = node.priors[2:].copy()
    if basis.columns[0] == 0:
        origin = basis.origin
        cavities[:, 0] = origin @ gaussian.mean, origin @ system.times(gaussian, origin)
    covariance = system.covariance(gaussian, core)
    return _Kept(
        node.log_b,
        node.log_density,
        cavities,
        gaussian.mean,
        gaussian.variance,
        covariance,
    )


def _shapes(system: System, node: Node) -> tuple[Floats, Floats, Indices]:
    """The skewness that Gaussian cavities miss, for links and for coefficients.

    Last come the marginals that need more. They are very skewed or rest on a handful
    of rows, and are sorted with the worst first.
    """
    sums, variance = (
        system.shapes(node.rows, node.gaussian),
        node.gaussian.variance.copy(),
    )
    lean = sums[0, :-1] / (variance.size + 2)
    if system.basis.columns[0] == 0:
        origin = system.basis.origin
        sums[:, 0], variance[0] = (
            sums[:, -1],
            origin @ system.times(node.gaussian, origin),
        )
    bend = bend_of(sums[1, :-1] / variance**1.5)
    lumpy = sums[2, :-1] / variance**2  # 1 over the number of rows that it rests on
    # A small sample has time to spare for milder cases.
    few = 1.0 if system.basis.scaling.nobs < 100 else 0.2
    doubt = np.maximum(np.abs(bend) / 0.12, few * lumpy / 0.04)
    return lean, bend, np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt > 1)]


def _guards(basis: Basis, cavities: Any, weights: Floats, b: Floats) -> Floats:
    """The coefficients whose limits must not rest on the shared prior alone.

    They are those that the prior pulls far although they stand out from noise, and
    every selected one where the candidates outnumber what the rows can inform.
    """
    if basis.fixed is not None:
        return np.zeros(basis.rate.size)
    errors = np.sqrt(cavities[:, :, 1])
    score = np.abs(cavities[:, :, 0] @ weights) / (errors @ weights)
    bonferroni = -NormalDist().inv_cdf(0.025 / int(np.count_nonzero(basis.rate)))
    guard: Floats = np.clip(2 * (score - max(bonferroni, 3)) + 1, 0, 1)
    guard[basis.rate * (errors @ (weights / b)) < MOST_PULL] = 0
    if basis.outnumbered:
        guard[basis.penalised & (basis.start != 0)] = 1
    return guard


def _links(
    basis: Basis,
    kept: list[_Kept],
    weights: Floats,
    b: Floats,
    lean: Floats,
    core: Indices,
    revealing: bool,
) -> Links:
    t = b - weights @ b
    t /= np.sqrt(weights @ t**2) or 1.0
    means = np.array([node.mean for node in kept])
    variances = np.array([node.variance for node in kept])
    mean, trend = weights @ means, (weights * t) @ means
    rest = (means - mean - np.outer(t, trend)) * np.sqrt(weights)[:, None]
    covariance = rest[:, core].T @ rest[:, core]
    for weight, node in zip(weights, kept, strict=True):
        covariance += weight * node.covariance
    return Links(
        columns=basis.columns,
        center=basis.scaling.center[basis.columns],
        scale=basis.scaling.scale[basis.columns],
        mean=mean,
        trend=trend,
        variance=weights @ variances + np.sum(rest**2, axis=0),
        growth=(weights * t) @ variances,
        lean=lean,
        estimate=basis.start * (1 if basis.outnumbered else np.nan),
        skewness=float(weights @ t**3),
        core=core,
        covariance=(covariance + covariance.T) / 2,
        revealing=revealing,
    )


def _describe(basis: Basis, guarded: bool) -> str:
    start = "Intervals are equal-tailed credible intervals"
    if not basis.penalised.any():
        return f"{start} under a flat prior, as no term is penalised."
    if basis.fixed is not None:
        return f"{start} under the Laplace prior on all candidates, at the λ given."
    widened = ", widened where that prior alone would cap an effect" if guarded else ""
    return (
        f"{start} under the Laplace prior on all candidates{widened}. λ is integrated "
        "out under a proper hyperprior, where the estimate's is Jeffreys'."
    )
