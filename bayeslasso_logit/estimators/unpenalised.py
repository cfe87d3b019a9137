"""Maximum likelihood on the free columns, and the check that it exists."""

import math

import numpy as np

from ..diagnostics import Fitted, Separated, separation
from ..matrices import Floats, Mask
from ..matrices.recoding import Ridged
from ..solvers import newton
from ..solvers.problem import Estimate, Point, Problem

WEAK_SD = 2.5  # of a log odds ratio: 95% of its mass is between 1/134 and 134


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


def weak_precision(gap: Floats) -> Floats:
    """The weak prior's precision, for weights that stand for these log odds ratios."""
    return (gap / WEAK_SD) ** 2


def forced_model(
    problem: Problem, null: Point, weaken: bool, known: tuple[int, ...]
) -> tuple[Problem, Point]:
    """The fit of the free columns, and the problem with any weak prior that it needs.

    A term that separates the outcome gets that prior, if it may `weaken` it. So do
    the `known` columns.
    """
    plain, weak = problem.likelihood, np.zeros(problem.free.size, bool)
    weak[list(known)] = True
    while True:
        if weak.any():
            precision = weak * weak_precision(problem.columns.gap)
            problem = problem._replace(
                likelihood=Ridged(plain, precision), weak=precision
            )
            null = problem.at(null.w)
        try:
            return problem, unpenalised(problem, problem.free, null).point
        except Separated as error:
            if not weaken:
                raise
            found = error.separation
        blamed = np.zeros_like(weak)
        blamed[[*found.columns, *found.together]] = True
        blamed[[columns[0] for columns, _ in found.cells]] = True
        blamed[[problem.factors[place][0] for place in found.references]] = True
        # The whole term and those below it, so that the coding cannot matter.
        for shape in problem.shapes[::-1]:
            if blamed[shape.columns].any():
                blamed[shape.support] = True
        blamed &= problem.free & ~weak
        weak |= blamed if blamed.any() else problem.free
        weak[0] = False


def unpenalised(
    problem: Problem, free: Mask, point: Point, lam: float = math.inf
) -> Estimate:
    """Maximum likelihood on the `free` columns alone, which is the fit at `lam`."""
    only = problem._replace(free=free, penalised=np.zeros_like(free))
    estimate = newton.solve(only, point, 0.0, integrate=False)
    if len(estimate.history) >= 10:  # divergence gains only a factor e a step
        flat = free if problem.weak is None else free & (problem.weak == 0)
        if problem.recoding is not None:  # an interaction moves its lower terms
            support = problem.recoding.block(flat.nonzero()[0])[0]
            flat = np.isin(np.arange(free.size), support) & ~problem.scaling.constant
        fitted = Fitted(problem.scaling, flat, flat, np.zeros(free.size))
        found = separation(problem.data, fitted, problem.factors, problem.shapes)
        if found.found:
            raise Separated(found)
    *history, _ = (step._replace(lam=lam) for step in estimate.history)
    return estimate._replace(history=[*history, problem.check_kkt(estimate.point, lam)])
