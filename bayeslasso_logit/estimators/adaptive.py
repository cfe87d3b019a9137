"""Figueiredo's prior: L + Σ log|wⱼ|, a lasso in which each weight has λⱼ = 1/|wⱼ|."""

from dataclasses import replace

import numpy as np

from ..matrices import Floats, likelihood_of
from ..runtime import steps
from ..solvers import newton
from ..solvers.problem import Estimate, Point, Problem
from . import smooth
from .unpenalised import unpenalised

NEAR = 0.05  # the share by which a Newton step may change a weight


def solve(problem: Problem, base: Point, start: Point) -> Estimate:
    """Reweight from the default fit until gⱼ + 1/wⱼ = 0 for each nonzero weight.

    A weight that reaches zero has λⱼ = ∞, and stays there. The λ of each step is N/R,
    the harmonic mean of the λⱼ.
    """
    default = smooth.solve(problem, base, start)
    if not (default.converged and default.history[-1].n_nonzero):
        return default
    w, history = default.point.w, default.history[:-1]
    for _ in steps("Reweighting"):
        active = problem.penalised & (w != 0)
        if not np.count_nonzero(active):
            empty = unpenalised(problem, problem.free, base)
            return empty._replace(history=[*history, empty.history[-1]])
        size = np.where(active, np.abs(w), 1.0)
        scaling = replace(problem.scaling, scale=problem.scaling.scale / size)
        # On these columns each weight is ±1, and so is its λⱼ: a plain lasso.
        lasso = problem._replace(
            scaling=scaling,
            likelihood=likelihood_of(problem.data, scaling),
            penalised=active,
            unit=1.0,
            slack=problem.slack * size,
            tol=min(problem.tol, 1e-6),
            max_iter=None,
        )
        here = lasso.at(w / size)
        point = Point(w, here.loss, here.gradient / size)
        lam = np.count_nonzero(active) / float(size[active].sum())
        violation = lasso.check_kkt(here, 1.0).violation
        history.append(problem.check_kkt(point, lam)._replace(violation=violation))
        converged = violation <= problem.tol
        if converged or len(history) > (problem.max_iter or 2000):
            break
        target = _shortcut(lasso, here) if violation < NEAR else None
        if target is None:
            target = newton.solve(lasso, here, 1.0, integrate=False).point.w
        w = target * size
    return Estimate(point, converged, history)


def _shortcut(lasso: Problem, here: Point) -> Floats | None:
    """A Newton step on the criterion, where a minimum is so near as to be the limit.

    Reweighting alone closes in only linearly, and slowly for a borderline weight.
    """
    columns = (lasso.free | lasso.penalised).nonzero()[0]
    penalised = lasso.penalised[columns]
    hessian = lasso.likelihood.hessian(columns) - np.diag(1.0 * penalised)
    try:
        np.linalg.cholesky(hessian)
        step = np.linalg.solve(
            hessian, here.gradient[columns] + here.w[columns] * penalised
        )
    except np.linalg.LinAlgError:
        return None
    if np.abs(step[penalised]).max() > NEAR:
        return None
    target = here.w.copy()
    target[columns] -= step
    return target
