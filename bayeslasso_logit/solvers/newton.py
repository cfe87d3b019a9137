"""The default estimator: Newton's method for the weights and λ = N̂/R together."""

import math

from ..matrices import Floats, bulk_scores
from .criterion import Estimate, Point, Problem
from .quadratic import Quadratic, Search
from .records import Step

HOLD = Search(reach=1.0, settled=0.0, caution=0.0, scan=False)
APPROACH = Search(reach=4.0, settled=math.inf, caution=0.0, scan=False)
SCAN = Search(reach=4.0, settled=0.01, caution=2.0, scan=True)
FINISH = Search(reach=4.0, settled=0.01, caution=2.0, scan=False)


def solve(problem: Problem, point: Point, lam: float, integrate: bool) -> Estimate:
    """Solve the lasso at λ or, with `integrate`, start there and find λ = N̂/R.

    The root wanted is the smallest at which N̂ − λR turns negative. The search has
    three stages. It approaches the nearest root freely. It scans the model's path
    below for a smaller one, and goes down to wherever there might be one, until the
    way below is clear. It finishes by moving up no further than is sure to be safe.
    """
    model = Quadratic(problem)
    history: list[Step] = []
    search = HOLD  # the model at w = 0 underestimates R, and would pass the root
    probed = False
    while True:
        step = problem.survey(point, lam)
        history.append(step)
        gap = abs(step.n_hat - lam * step.l1_norm)
        at_root = search is FINISH and gap <= problem.tol * step.n_hat
        converged = step.violation <= problem.tol and (at_root or not integrate)
        if converged or len(history) > problem.max_iter:
            return Estimate(point, converged, history)

        target, proposed, decrement = model.propose(point, lam, search)
        if search is HOLD and integrate:
            search = APPROACH
        elif search is APPROACH:
            near = decrement < 1 and abs(proposed - lam) < 0.1 * lam
            search = SCAN if near or len(history) > 15 else APPROACH
        elif search is SCAN and decrement < SCAN.settled and proposed > 0.98 * lam:
            search = FINISH
            if not probed and (deep := _hiding_place(problem, point, step)):
                search, probed, target, proposed = SCAN, True, None, deep
        lam = proposed
        if target is not None:
            point = _line_search(problem, point, step.l1_norm, target, lam)


def _hiding_place(problem: Problem, point: Point, step: Step) -> float | None:
    """A λ to look at directly, if a root may lie where no quadratic model sees it."""
    if step.loss < 4 * step.n_hat < 24:
        # Near separation λR falls slowly, and one of a few weights may pass zero.
        return step.lam / 8
    if step.loss < 2 * step.n_hat:
        return None
    # A few extreme values can hold nearly all of a column's variance. The other rows
    # then pull too weakly to move its weight until λ is much smaller, where a score
    # of z adds up to z²/4 to λR, and 1 to N̂.
    needed = math.sqrt(problem.information * max(step.n_hat, 1))
    narrow = min(0.5 * problem.unit, 2 * step.lam / needed)
    pull, curvature = problem.data.total(bulk_scores, problem.scaling, point.w, narrow)
    strong = problem.penalised & (pull**2 > 2 * curvature)
    if not strong.any():
        return None
    gain = (pull[strong] ** 2 / curvature[strong] / 4 - 0.5).sum()
    deep = min(step.lam, float(abs(pull[strong]).min())) / 4
    return deep if gain > 0.25 * step.n_hat else None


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
