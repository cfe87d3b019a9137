"""The default estimator: Newton's method for the weights and λ = N̂/R together."""

import math

from ..matrices import Floats
from .criterion import Estimate, Point, Problem
from .quadratic import Quadratic
from .records import Step

REACH = 4.0  # the most that one step may multiply or divide λ by
PATIENCE = 25  # steps after which λ moves only once the weights have settled


def solve(problem: Problem, point: Point, lam: float, integrate: bool) -> Estimate:
    """Solve the lasso at λ or, with `integrate`, start there and find λ = N̂/R.

    The root wanted is the smallest at which N̂ − λR turns negative. Until a model
    built near its own solution shows none below, every step scans down for one.
    """
    model = Quadratic(problem)
    history: list[Step] = []
    cleared, decrement = not integrate, math.inf
    while True:
        step = problem.survey(point, lam)
        history.append(step)
        if cleared and step.violation <= problem.tol:
            gap = abs(step.n_hat - lam * step.l1_norm) if integrate else 0.0
            if gap <= problem.tol * step.n_hat:
                return Estimate(point, True, history)
        if len(history) > problem.max_iter:
            return Estimate(point, False, history)

        # The model at w = 0 underestimates R, and would send λ past the root.
        hold = not integrate or len(history) == 1
        hold = hold or (len(history) > PATIENCE and decrement > 1e-3)
        reach = 1.0 if hold else REACH
        target, proposed, decrement = model.propose(point, lam, reach, not cleared)
        if not hold and decrement < 0.1 and proposed > 0.9 * lam:
            cleared = True
        lam = proposed
        point = _line_search(problem, point, step.l1_norm, target, lam)


def _line_search(
    problem: Problem, point: Point, l1_norm: float, target: Floats, lam: float
) -> Point:
    """Halve the step until L + λR falls enough, allowing for rounding."""
    before = point.loss + lam * l1_norm
    trial = problem.at(target)
    after = lam * problem.size(target)[2]
    expected = point.gradient.dot(target - point.w) + after - lam * l1_norm
    for _ in range(40):
        if trial.loss + after <= before + 1e-4 * min(expected, 0) + 1e-11 * before:
            break
        trial = problem.at(0.5 * (point.w + trial.w))
        after, expected = lam * problem.size(trial.w)[2], expected / 2
    return trial
