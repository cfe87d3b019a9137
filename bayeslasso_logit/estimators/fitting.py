"""The one array-level fit: standardise, run an estimator, and return to data units."""

import math

import numpy as np

from ..errors import BlogitError
from ..matrices import Data, Floats, Scaling, likelihood_of, measure
from ..solvers.problem import Problem, criterion
from .records import Settings, Solution
from .unpenalised import null_model, unpenalised


def fit(data: Data, settings: Settings, start: Solution | None = None) -> Solution:
    """Fit the data. A `start` from similar data saves steps and changes no result."""
    scaling, spread = measure(
        data, settings.intercept, settings.standardize, settings.forced
    )
    problem = _problem(data, settings, scaling, spread)
    null = base = null_model(problem)
    if settings.forced:
        base = unpenalised(problem, problem.free, null).point
    point, method = base, settings.estimator
    warm = start is not None and start.n_nonzero and settings.lam != math.inf
    if start is not None and warm and not method.published:
        usable = problem.free | problem.penalised
        point = problem.at(scaling.to_standard_units(start.coef * usable))
    estimate = method.solve(problem, base, point)
    last = estimate.history[-1]
    return Solution(
        settings=settings,
        scaling=scaling,
        coef=scaling.to_data_units(estimate.point.w),
        coef_std=estimate.point.w,
        free=problem.free,
        penalised=problem.penalised,
        lam=last.lam if settings.lam is None else settings.lam,
        sigma=problem.sigma,
        n_hat=last.n_hat,
        n_nonzero=last.n_nonzero,
        l1_norm=last.l1_norm,
        loss=last.loss,
        null_loss=null.loss,
        criterion=criterion(last.loss, last.n_hat, last.l1_norm),
        converged=estimate.converged,
        n_iter=estimate.moves or len(estimate.history) - 1,
        history=tuple(estimate.history),
        notes=estimate.notes,
    )


def _problem(
    data: Data, settings: Settings, scaling: Scaling, spread: Floats
) -> Problem:
    nobs, events = scaling.nobs, scaling.events
    if not 0 < events < nobs * (1 - 1e-14):
        kind = "an event" if events else "a non-event"
        raise BlogitError(f"Every row is {kind}. A fit needs both outcomes.")
    usable = ~scaling.constant
    usable[0] = settings.intercept
    if scaling.copies:
        usable[list(scaling.copies)] = False
    penalised = usable.copy()
    for column in (0, *settings.forced):
        penalised[column] = False
    unit = 1.0
    if not settings.standardize and penalised.any():
        unit = math.sqrt(np.mean(spread[penalised] ** 2))
    information = events * (1 - events / nobs)
    return Problem(
        data=data,
        scaling=scaling,
        likelihood=likelihood_of(data, scaling),
        free=usable ^ penalised,
        penalised=penalised,
        information=information,
        sigma=settings.sigma or 0.1 / math.sqrt(information) / unit,
        unit=unit,
        slack=1e-13 * nobs * spread,
        tol=settings.tol,
        max_iter=settings.max_iter,
        lam=settings.lam,
        factors=settings.factors,
    )
