"""From a fit to its posterior: choose the algebra, walk the grid, keep a summary."""

from itertools import chain
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..errors import BlogitError
from ..matrices import Data, Floats, Indices, Sample
from ..solvers import Solution
from .basis import Basis, basis_of
from .blocks import stays_sparse
from .links import Links, bend_of
from .marginals import Posterior
from .profiles import SCORES, profiles_of
from .propagation import Node, Unsettled, nodes
from .systems import Remote, System, Tall, Wide

MOST_SIDE = 2000  # of the matrix that is factored: the fewer of rows and columns
MOST_WORK = 10**10  # rows × columns × that side, for dense algebra on many columns
FEW_COLUMNS = 200  # up to here a pass costs little beside reading the rows
MOST_CORE = 500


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


def approximate(data: Data, solution: Solution) -> Posterior:
    """The posterior over all columns, with λ integrated out unless the fit fixed it."""
    size = int(np.count_nonzero(solution.free | solution.penalised))
    wide = isinstance(data, Sample) and size > max(data.y.size, FEW_COLUMNS)
    check_size(data, size, wide)
    basis = basis_of(data, solution)
    system: System = Remote(data, basis)
    if isinstance(data, Sample):
        system = Wide(data, basis) if wide else Tall(data, basis)
    core = _core(basis)
    try:
        walk = nodes(system)
        middle = next(walk)
        bend, doubtful = _shapes(system, middle)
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
    guard, floor = _guards(basis, cavities, weights, b)
    traced = np.array([profile.place for profile in profiles], np.intp)
    guard[traced] = 0
    return Posterior(
        size=solution.coef.size,
        weights=weights,
        lams=1 / b,
        cavities=np.ascontiguousarray(cavities),
        guard=guard,
        floor=floor,
        rate=basis.rate,
        bend=bend,
        traced=traced,
        quantiles=np.reshape(
            [p.quantiles(weights) for p in profiles], (-1, SCORES.size)
        ),
        links=_links(basis, kept, weights, b, core),
        description=_describe(basis, bool(guard.any())),
    )


def check_size(data: Data, columns: int, wide: bool) -> None:
    """Refuse at once what would take minutes."""
    if not columns:
        raise Unavailable("The model has no coefficient.")
    rows = data.y.size if isinstance(data, Sample) else 0
    side = rows if wide else columns
    dense = wide or not (isinstance(data, Sample) and stays_sparse(data.X))
    remedy = "Fit fewer candidate columns, chosen without looking at the outcome."
    if side > MOST_SIDE:
        raise Unavailable(
            f"The posterior over {columns:,} columns is too large to compute: the limit "
            f"is {MOST_SIDE:,} columns, or {MOST_SIDE:,} rows in memory. {remedy}"
        )
    if dense and columns > FEW_COLUMNS and rows * columns * side > MOST_WORK:
        raise Unavailable(
            f"The posterior for {rows:,} rows and {columns:,} columns is too large to "
            f"compute: rows × columns × the fewer of the two must not pass "
            f"{MOST_WORK:,}. {remedy}"
        )


def _core(basis: Basis) -> Indices:
    """The coefficients whose covariance is kept.

    With more columns than rows the full covariance would reveal the span of the rows.
    """
    size, nobs = basis.columns.size, basis.scaling.nobs
    if size <= min(nobs, MOST_CORE):
        return np.arange(size)
    importance = np.where(basis.penalised, np.abs(basis.start), np.inf)
    most = min(MOST_CORE, int(nobs / 2), int(np.count_nonzero(importance)))
    return np.sort(np.argsort(-importance, kind="stable")[:most])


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


def _shapes(system: System, node: Node) -> tuple[Floats, Indices]:
    """The skewness that Gaussian cavities miss, and the marginals that need more.

    Those are very skewed or rest on a handful of rows. The worst come first.
    """
    sums, variance = (
        system.shapes(node.rows, node.gaussian),
        node.gaussian.variance.copy(),
    )
    if system.basis.columns[0] == 0:
        origin = system.basis.origin
        sums[:, 0], variance[0] = (
            sums[:, -1],
            origin @ system.times(node.gaussian, origin),
        )
    bend = bend_of(sums[0, :-1] / variance**1.5)
    lumpy = sums[1, :-1] / variance**2  # 1 over the number of rows that it rests on
    few = 1.0 if system.basis.scaling.nobs < 100 else 0.2
    doubt = np.maximum(np.abs(bend) / 0.12, few * lumpy / 0.04)
    return bend, np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt > 1)]


def _guards(
    basis: Basis, cavities: Any, weights: Floats, b: Floats
) -> tuple[Floats, Floats]:
    """The coefficients whose limits must not rest on the shared prior alone.

    They are those that the prior pulls by over a standard error although they stand out
    from noise. With more candidates than twice the rarer outcome, the data cannot tell
    a few large effects from many small ones, and every selected column counts.
    """
    guard, floor = np.zeros(basis.rate.size), np.full(basis.rate.size, np.nan)
    if basis.fixed is not None:
        return guard, floor
    candidates, scaling = int(np.count_nonzero(basis.rate)), basis.scaling
    errors = np.sqrt(cavities[:, :, 1])
    score = np.abs(cavities[:, :, 0] @ weights) / (errors @ weights)
    noise = max(-NormalDist().inv_cdf(0.025 / candidates), 3)  # Bonferroni's bound
    guard = np.clip(2 * (score - noise) + 1, 0, 1)
    guard[basis.rate * (errors @ (weights / b)) < 1] = 0
    if candidates > 2 * min(scaling.events, scaling.nobs - scaling.events):
        selected = basis.penalised & (basis.start != 0)
        guard[selected], floor[selected] = 1, basis.start[selected]
    return guard, floor


def _links(
    basis: Basis, kept: list[_Kept], weights: Floats, b: Floats, core: Indices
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
        skewness=float(weights @ t**3),
        core=core,
        covariance=(covariance + covariance.T) / 2,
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
