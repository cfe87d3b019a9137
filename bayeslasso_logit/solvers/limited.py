"""The model of L for very many active columns, where no Hessian can be afforded."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from ..matrices import Floats, Indices
from .criterion import Point, Problem
from .quadratic import Search


class LimitedMemory:
    """The Hessian's diagonal, corrected by limited-memory BFGS from recent gradients.

    It needs no product beyond the gradient, and treats all columns alike, so their
    order cannot change the root that it finds: the nearest, as it does not scan.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.points: deque[Point] = deque(maxlen=11)
        self.steps = 0

    def propose(
        self, point: Point, lam: float, search: Search
    ) -> tuple[Floats, float, float]:
        """The model's weights and λ, and its Newton decrement."""
        free, penalised = self.problem.free, self.problem.penalised
        if self.steps & (self.steps - 1) == 0:  # ever more rarely, as the links settle
            diagonal = self.problem.likelihood.diagonal()
            self.diagonal = np.maximum(diagonal, self.problem.slack)
        self.steps += 1
        self.points.append(point)
        w, _, gradient = point

        # Alone, each weight would move to a soft threshold of `pull`. Those that would
        # then be active, on their present side of zero, move together instead.
        pull = w * self.diagonal - gradient
        sign = np.sign(pull) * penalised
        slopes = np.array([gradient + lam * sign, sign]) * (free | penalised)
        alone = -slopes / self.diagonal
        together = free | ((np.abs(pull) > lam) & (w * sign >= 0) & penalised)
        moves, face = alone.copy(), together.nonzero()[0]
        moves[:, face] = -self._solve(slopes[:, face], face)

        def weights(moves: Floats, at: float) -> Floats:
            moved = w + moves[0] + (at - lam) * moves[1]
            return np.where(moved * sign < 0, 0.0, moved)

        def excess(at: float) -> float:
            step = self.problem.survey(point._replace(w=weights(moves, at)), at)
            return step.n_hat - at * step.l1_norm if step.n_nonzero else -1.0

        def slope(target: Floats, at: float) -> float:
            growth = (np.abs(target) - np.abs(w)).dot(penalised)
            return float(gradient.dot(target - w) + at * growth)

        decrement = abs(slope(weights(moves, lam), lam))
        found = lam
        if decrement < search.settled:
            found = _nearest_root(excess, lam, search.reach)
        if slope(weights(moves, found), found) >= 0:  # stopping at zero spoilt the step
            moves = alone
        return weights(moves, found), found, decrement

    def _solve(self, vectors: Floats, face: Indices) -> Floats:
        """Multiply by the model's inverse Hessian on `face`: the two-loop recursion."""
        steps = np.diff([point.w[face] for point in self.points], axis=0)
        changes = np.diff([point.gradient[face] for point in self.points], axis=0)
        diagonal = self.diagonal[face]
        pairs = [
            (s, y, s.dot(y))
            for s, y in zip(steps, changes, strict=True)
            if s.dot(y) > 1e-10 * s.dot(s * diagonal)
        ]
        shares = []
        for s, y, curvature in reversed(pairs):
            shares.append(vectors.dot(s)[:, None] / curvature)
            vectors -= shares[-1] * y
        vectors /= diagonal
        if pairs:
            _, y, curvature = pairs[-1]
            vectors *= min(curvature / y.dot(y / diagonal), 1.0)
        for s, y, curvature in pairs:
            vectors += (shares.pop() - vectors.dot(y)[:, None] / curvature) * s
        return vectors


def _nearest_root(excess: Callable[[float], float], lam: float, reach: float) -> float:
    """Go up while N̂ > λR, or down while not, by no more than the factor `reach`."""
    from scipy.optimize import brentq

    near, direction = lam, math.copysign(1, excess(lam))
    for share in (1 / 256, 1 / 32, 1 / 8, 1 / 2, 1):
        far = lam * reach ** (direction * share)
        if direction * excess(far) <= 0:
            return float(brentq(excess, near, far, xtol=1e-9 * lam))
        near = far
    return near
