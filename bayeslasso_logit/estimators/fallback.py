"""The choice of λ where N̂/R − λ has no root, although the data hold a signal.

L + N̂ is least where λ = dN̂/dR, and the paper's rule puts the chord N̂/R in place of
that tangent. With several effects of like size, the chord may never fall to λ.
"""

import numpy as np

from ..solvers import Estimate, Point, Problem, newton

MARGIN = 2.0  # by which L + N̂ must beat the empty model: less lets noise in
RATIO, POINTS = 0.88, 40  # of the grid, down from the λ that empties the model
HOPELESS = 6.0  # a rise above the best so far, which the path does not come back from
ROUGH = 0.02  # the tolerance on that grid: L is then right to its square


def least_criterion(problem: Problem, base: Point, lam_max: float) -> Estimate | None:
    """The lasso at the λ that minimises L + N̂, if that gains more than `MARGIN`."""
    found: dict[float, Estimate] = {}
    point = problem.at(base.w)

    def value(lam: float) -> float:
        return found[lam].history[-1].loss + found[lam].history[-1].n_hat

    def visit(lam: float, tol: float) -> float:
        nonlocal point
        found[lam] = newton.solve(problem._replace(tol=tol), point, lam, False)
        point = found[lam].point
        return value(lam)

    least = base.loss
    for lam in (lam_max * RATIO ** np.arange(1, POINTS + 1)).tolist():
        least = min(least, here := visit(lam, ROUGH))
        if here > least + HOPELESS:
            break
    if least > base.loss - MARGIN + 1:
        return None
    # Each part that joins adds a tooth to the curve, so look beside several low points.
    for count, step in (3, RATIO**0.25), (1, RATIO**0.0625):
        for centre in sorted(sorted(found, key=value)[:count], reverse=True):
            for power in range(-3, 4):
                visit(centre * step**power, ROUGH / 100)
    if visit(best := min(found, key=value), problem.tol) >= base.loss - MARGIN:
        return None
    return found[best]._replace(by_criterion=True)
