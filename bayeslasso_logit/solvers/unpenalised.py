"""Maximum likelihood on the free columns, and the check that it exists."""

import math
from dataclasses import replace

import numpy as np

from ..errors import Separated
from ..matrices import Floats, Indices, Mask, Sample, Scaling, derivatives
from . import newton
from .criterion import Estimate, Point, Problem


def null_model(problem: Problem) -> Point:
    """The fit with only the intercept and the offset."""
    scaling, w = problem.scaling, np.zeros(problem.free.size)
    if not problem.free[0]:
        return problem.at(w)
    w[0] = math.log(scaling.events / (scaling.nobs - scaling.events))
    point = problem.at(w)
    if abs(point.gradient[0]) <= problem.slack[0]:  # as it is without an offset
        return point
    return unpenalised(problem, np.arange(w.size) == 0, point).point


def unpenalised(
    problem: Problem, free: Mask, point: Point, lam: float = math.inf
) -> Estimate:
    """Maximum likelihood on the `free` columns alone, which is the fit at `lam`."""
    only = problem._replace(free=free, penalised=np.zeros_like(free))
    estimate = newton.solve(only, point, 0.0, integrate=False)
    if len(estimate.history) >= 10:  # divergence gains only a factor e a step
        for move in (estimate.point.w, estimate.point.w - point.w):  # less an offset's
            _refuse_separation(only, move)
    *history, _ = (step._replace(lam=lam) for step in estimate.history)
    return estimate._replace(history=[*history, problem.survey(estimate.point, lam)])


def _refuse_separation(problem: Problem, w: Floats) -> None:
    """Raise if part of the move `w` could go on for ever, and harm no row's fit.

    That part lies where L has lost its curvature, because every row that it moves
    has a fitted risk of 0 or 1.
    """
    columns, spread = problem.free.nonzero()[0], problem.spread[problem.free]
    hessian = problem.likelihood.hessian(columns)
    (gram,) = problem.data.total(_curvature_at_zero, problem.scaling, columns)
    values, vectors = np.linalg.eigh(gram / np.outer(spread, spread))
    kept = values > 1e-12 * values[-1]
    basis = vectors[:, kept] / np.sqrt(values[kept]) / spread[:, None]
    left, vectors = np.linalg.eigh(basis.T @ hessian @ basis)
    flat = basis @ vectors[:, left < 1e-7]
    direction = np.zeros(w.size)
    direction[columns] = flat @ (flat.T @ gram @ w[columns])
    better, worse = problem.data.total(_gains, problem.scaling.to_data_units(direction))
    if worse < 1e-6 * better:
        error = Separated(
            "Columns without a penalty separate the outcome, so their coefficients "
            "have no finite estimate. Let the prior shrink them."
        )
        moves = np.abs(direction * problem.spread)[1:]
        order = np.argsort(-moves)
        error.columns = tuple((order[moves[order] > 1e-3 * moves.max()] + 1).tolist())
        raise error


def _curvature_at_zero(
    sample: Sample, scaling: Scaling, columns: Indices
) -> tuple[Floats]:
    zeros = np.zeros(scaling.scale.size)
    return (derivatives(replace(sample, offset=None), scaling, zeros, columns)[2],)


def _gains(sample: Sample, step: Floats) -> tuple[float, float]:
    change = (sample.X @ step[1:] + step[0]) * (2 * sample.y - 1) * sample.frequencies
    return change[change > 0].sum(), -change[change < 0].sum()
