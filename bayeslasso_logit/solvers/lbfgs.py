"""The model of L for very many active columns, where no Hessian can be afforded."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ..matrices import Floats
from .problem import Point, Problem
from .quadratic import Search

MANY = 400  # active columns, past which a Hessian costs more than it saves
MEMORY = 10  # steps


class LimitedMemory:
    """The Hessian's diagonal, corrected by limited-memory BFGS from recent gradients.

    It needs no product beyond the gradient, and treats all columns alike, so their
    order cannot change the root that it finds: the nearest, as it does not scan.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.previous: Point | None = None
        self.steps = np.empty((0, problem.free.size))
        self.changes = self.steps  # of the gradient
        self.diagonal = self.damped = np.zeros(problem.free.size)

    def propose(
        self, point: Point, lam: float, search: Search, damping: float
    ) -> tuple[Floats, float, float]:
        """The model's weights and λ, and its Newton decrement. See `Quadratic`."""
        self._learn(point)
        self.damped = self.diagonal + damping * self.problem.spread**2
        found = lam
        path = self._path(point, lam)
        decrement = abs(self._slope(point, path(lam), lam))
        # With no scan to get right, λ can move long before the weights settle.
        if search.settled and decrement < 3 * np.count_nonzero(point.w):
            found = _nearest_root(
                partial(self._excess, point, path, lam), lam, search.reach
            )
            if abs(found - lam) > 0.01 * lam:
                path = self._path(point, found, path(found))
        if self._slope(point, path(found), found) >= 0 and len(self.steps):
            self.steps = self.changes = self.steps[:0]  # the diagonal alone descends
            return self._path(point, lam)(lam), lam, math.inf
        return path(found), found, decrement

    def _learn(self, point: Point) -> None:
        previous, self.previous = self.previous or point, point
        step, change = point.w - previous.w, point.gradient - previous.gradient
        length = math.sqrt(step.dot(step * self.diagonal))
        if not 0 < length < 1:  # a shorter step leaves the diagonal as it was
            diagonal = self.problem.likelihood.diagonal()
            self.diagonal = np.maximum(diagonal, self.problem.slack)
        if step.dot(change) > 1e-10 * length**2:
            kept = np.arange(len(self.steps))
            if kept.size == MEMORY:  # forget the oldest, but never the stiffest
                stiffest = np.einsum("ij,ij->i", self.steps, self.changes).argmax()
                kept = np.delete(kept, int(stiffest == 0))
            self.steps = np.vstack([self.steps[kept], step / length])
            self.changes = np.vstack([self.changes[kept], change / length])

    def _path(
        self, point: Point, lam: float, guess: Floats | None = None
    ) -> Callable[[float], Floats]:
        """The model's minimiser, as a function of λ near `lam`.

        The Hessian is D − W′K⁻¹W (Byrd, Nocedal and Schnabel's compact form). Given
        α = −K⁻¹WΔ, each weight is a soft threshold of its own; given the signs, α is
        linear in λ. The two are alternated until the signs settle.
        """
        free, penalised = self.problem.free, self.problem.penalised
        w, _, gradient = point
        S, Y, D = self.steps, self.changes, self.damped
        W, products = np.vstack([S * D, Y]), S @ Y.T
        lower = np.tril(products, -1)
        K = np.block(
            [[W[: len(S)] @ S.T, lower], [lower.T, -np.diag(np.diag(products))]]
        )
        alone = (w * D - gradient) * (free | penalised)

        def weights(pull: Floats, drift: Floats, at: float) -> Floats:
            pull = pull + (at - lam) * drift
            return (pull - pull.clip(-at, at) * penalised) / D

        sign = (
            np.sign(weights(alone, alone, lam) if guess is None else guess) * penalised
        )
        for _ in range(8):
            active = free | (sign != 0)
            scaled = W * (active / D)
            sides = np.array(
                [scaled @ (gradient + lam * sign) + W @ (w * ~active), scaled @ sign]
            )
            alpha = np.linalg.lstsq(K - scaled @ W.T, sides.T, rcond=1e-13)[0]
            coupling = alpha.T @ W * (free | penalised)
            path = partial(weights, alone - coupling[0], -coupling[1])
            before, sign = sign, np.sign(path(lam)) * penalised
            if np.count_nonzero(sign != before) <= 0.002 * np.count_nonzero(active):
                break
        return path

    def _excess(
        self, point: Point, path: Callable[[float], Floats], origin: float, lam: float
    ) -> float:
        step = self.problem.check_kkt(point._replace(w=path(lam)), lam)
        # Few columns may have many roots, so λ rises no further than to hand them over.
        few = step.n_nonzero < 0.9 * MANY / 2 and lam > origin
        return -1.0 if few or not step.n_nonzero else step.n_hat - lam * step.l1_norm

    def _slope(self, point: Point, target: Floats, lam: float) -> float:
        growth = (np.abs(target) - np.abs(point.w)).dot(self.problem.penalised)
        return float(point.gradient.dot(target - point.w) + lam * growth)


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
