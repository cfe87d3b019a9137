"""The stretch that corrects timid risks when columns outnumber rows.

At the root a row adds at most 0.28 to N̂, so a fit with N̂ near a fifth of its rows
cannot be confident, however cleanly the classes part. The log odds η become
m + c·(η − m), with c ≥ 1 chosen by the approximate leave-one-out likelihood.
"""

import math

import numpy as np

from ..matrices import Floats, Indices, Sample, Scaling, risk_of
from ..matrices.products import in_memory
from ..solvers import Point, Problem

LOG_FACTORS = np.linspace(-1, 1.6, 53)
PRIOR_MEAN, PRIOR_SD = 0.7, 0.5  # of log c. Where the classes part well, c is near 2
MISLABELLED = 0.25  # rows expected to be wrong, so that no single one decides c
MOST_ACTIVE = 4000  # weights: the leave-one-out formula inverts their Hessian


def stretched(problem: Problem, point: Point, lam: float) -> tuple[Floats, float]:
    """The stretched weights, and c. `point` must be the last evaluated.

    The pivot m is η's regression on the unpenalised columns, weighted by the rows'
    variances, so their effects are adjusted and not multiplied. No offset is touched.
    """
    w = point.w
    columns = (problem.free | (w != 0)).nonzero()[0]
    if columns.size > MOST_ACTIVE:
        return w, 1.0
    free, hessian = problem.free[columns], problem.likelihood.hessian(columns)
    hessian = hessian + np.diag(1e-10 * hessian.diagonal())
    movable = w * problem.penalised
    pull = hessian[free] @ movable[columns]
    movable[columns[free]] = -np.linalg.solve(hessian[free][:, free], pull)
    if problem.parts.grouped:
        hessian[np.ix_(~free, ~free)] += lam * problem.parts.bend(w, columns[~free])
    covariance = np.linalg.inv(hessian)
    if problem.recoding is not None:
        columns, block = problem.recoding.block(columns)
        covariance = block @ (block @ covariance).T
    coefs = problem.scaling.to_data_units(problem.coefficients(np.c_[w, movable]).T)
    (scores,) = problem.data.total(_scores, problem.scaling, coefs, columns, covariance)
    scores -= (LOG_FACTORS - PRIOR_MEAN) ** 2 / (2 * PRIOR_SD**2)
    mean = np.average(LOG_FACTORS, weights=np.exp(scores - scores.max()))
    factor = math.exp(max(mean, 0.0))
    return w + (factor - 1) * movable, factor


def _scores(
    sample: Sample,
    scaling: Scaling,
    coefs: Floats,
    columns: Indices,
    covariance: Floats,
) -> tuple[Floats]:
    """The leave-one-out log-likelihood at each factor. One patient leaves at a time."""
    link, moving = sample.link(coefs[0]), sample.X @ coefs[1, 1:] + coefs[1, 0]
    risk = risk_of(link)
    leverage = in_memory(sample, scaling).variances(columns, covariance)
    room = np.maximum(1 - risk * (1 - risk) * leverage, 1e-3)
    held_out = moving + leverage * (risk - sample.y) / room
    links = link - moving + np.outer(np.exp(LOG_FACTORS), held_out)
    wrong = MISLABELLED / scaling.nobs
    chances = wrong + (1 - 2 * wrong) * risk_of(links * (2 * sample.y - 1))
    return (np.log(chances) @ sample.frequencies,)
