"""Maximum likelihood on the free columns, and the check that it exists."""

import math

import numpy as np

from ..diagnostics import Fitted, Separated, separation
from ..matrices import Mask
from ..solvers import newton
from ..solvers.problem import Estimate, Point, Problem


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
        flat = Fitted(problem.scaling, free, free, np.zeros(free.size))
        if (found := separation(problem.data, flat, problem.factors)).found:
            raise Separated(found)
    *history, _ = (step._replace(lam=lam) for step in estimate.history)
    return estimate._replace(history=[*history, problem.check_kkt(estimate.point, lam)])
