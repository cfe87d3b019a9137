"""The one array-level fit: standardise, run an estimator, and return to data units."""

import math
from dataclasses import replace

import numpy as np

from ..errors import BlogitError, Separated
from ..matrices import Data, Floats, Mask, Sample, Scaling, likelihood_of, measure
from . import newton
from .criterion import Estimate, Point, Problem, criterion
from .records import Settings, Solution


def fit(data: Data, settings: Settings, start: Solution | None = None) -> Solution:
    """Fit the data. A `start` from similar data saves steps and changes no result."""
    scaling, spread = measure(
        data, settings.intercept, settings.standardize, settings.forced
    )
    problem = _problem(data, settings, scaling, spread)
    null_loss, base = _baseline(data, problem, scaling, settings)

    if settings.lam == math.inf or not problem.penalised.any():
        estimate = base
    else:
        point = base.point
        if start is not None and start.n_nonzero:
            usable = problem.free | problem.penalised
            point = problem.at(scaling.to_standard_units(start.coef * usable))
        estimate = _estimate(data, problem, scaling, settings, point, base)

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
        null_loss=null_loss,
        criterion=criterion(last.loss, last.n_hat, last.l1_norm),
        converged=estimate.converged,
        n_iter=len(estimate.history) - 1,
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
    penalised[[0, *settings.forced]] = False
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
        max_iter=settings.max_iter or 200,
    )


def _baseline(
    data: Data, problem: Problem, scaling: Scaling, settings: Settings
) -> tuple[float, Estimate]:
    """The loss of the null model, and the fit with only the free columns."""
    w = np.zeros(problem.free.size)
    if settings.intercept:
        w[0] = math.log(scaling.events / (scaling.nobs - scaling.events))
    intercept = problem.free.copy()
    intercept[1:] = False
    null = _unpenalised(problem, intercept, problem.at(w))
    if not settings.forced:
        return null.point.loss, null
    base = _unpenalised(problem, problem.free, null.point)
    _refuse_separation(data, problem, scaling, base, problem.free)
    return null.point.loss, base


def _unpenalised(problem: Problem, free: Mask, point: Point) -> Estimate:
    """Maximum likelihood on the `free` columns alone, which is the fit at λ = ∞."""
    only = replace(problem, free=free, penalised=np.zeros_like(free))
    estimate = newton.solve(only, point, 0.0, integrate=False)
    history = [step._replace(lam=math.inf) for step in estimate.history]
    return Estimate(estimate.point, estimate.converged, history)


def _estimate(
    data: Data,
    problem: Problem,
    scaling: Scaling,
    settings: Settings,
    point: Point,
    base: Estimate,
) -> Estimate:
    if settings.lam == 0:
        usable = problem.free | problem.penalised
        estimate = _unpenalised(problem, usable, point)
        _refuse_separation(data, problem, scaling, estimate, usable)
        return replace(
            estimate,
            history=[*estimate.history[:-1], problem.survey(estimate.point, 0.0)],
        )
    if settings.lam is not None:
        return newton.solve(problem, point, float(settings.lam), integrate=False)
    lam_max = float(np.abs(base.point.gradient[problem.penalised]).max())
    if lam_max <= 1e3 * problem.slack.max():
        return base
    lam = min(3 * problem.unit, lam_max / 4)
    estimate = newton.solve(problem, point, lam, integrate=True)
    if estimate.converged and estimate.history[-1].n_hat < 0.5:
        return replace(base, history=[*estimate.history, base.history[-1]])
    return estimate


def _refuse_separation(
    data: Data, problem: Problem, scaling: Scaling, estimate: Estimate, free: Mask
) -> None:
    """Raise if the next Newton step would fit some rows better and none worse."""
    if len(estimate.history) < 10:  # divergence gains only a factor e a step
        return
    columns = free.nonzero()[0]
    hessian = problem.likelihood.hessian(columns)
    step = np.zeros(free.size)
    step[columns] = -np.linalg.lstsq(
        hessian, estimate.point.gradient[columns], rcond=1e-15
    )[0]
    better, worse = data.total(_gains, scaling.to_data_units(step))
    if worse < 1e-7 * better:
        error = Separated(
            "Columns without a penalty separate the outcome, so their coefficients "
            "have no finite estimate. Let the prior shrink them."
        )
        step[0] = 0
        error.columns = tuple(
            np.flatnonzero(abs(step) > 1e-3 * abs(step).max()).tolist()
        )
        raise error


def _gains(sample: Sample, step: Floats) -> tuple[float, float]:
    change = (sample.X @ step[1:] + step[0]) * (2 * sample.y - 1) * sample.frequencies
    return change[change > 0].sum(), -change[change < 0].sum()
