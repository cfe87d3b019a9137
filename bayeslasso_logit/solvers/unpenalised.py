"""Maximum likelihood on the free columns, and the check that it exists."""

import math

import numpy as np

from ..errors import Separated
from ..matrices import Floats, Mask, Sample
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
        _refuse_separation(only, estimate.point)
    *history, _ = (step._replace(lam=lam) for step in estimate.history)
    return estimate._replace(history=[*history, problem.survey(estimate.point, lam)])


def _refuse_separation(problem: Problem, point: Point) -> None:
    """Raise if going further would fit some rows better and none worse."""
    columns = problem.free.nonzero()[0]
    hessian, step = problem.likelihood.hessian(columns), np.zeros(point.w.size)
    step[columns] = np.linalg.lstsq(hessian, -point.gradient[columns], rcond=1e-15)[0]
    for direction in (step, point.w):  # for partial and for complete separation
        coef = problem.scaling.to_data_units(direction)
        better, worse = problem.data.total(_gains, coef)
        if worse < 1e-7 * better:
            error = Separated(
                "Columns without a penalty separate the outcome, so their "
                "coefficients have no finite estimate. Let the prior shrink them."
            )
            moves = np.abs(direction[1:])
            places = np.flatnonzero(moves > 1e-3 * moves.max()) + 1
            error.columns = tuple(places[np.argsort(-moves[places - 1])].tolist())
            raise error


def _gains(sample: Sample, step: Floats) -> tuple[float, float]:
    change = (sample.X @ step[1:] + step[0]) * (2 * sample.y - 1) * sample.frequencies
    return change[change > 0].sum(), -change[change < 0].sum()
