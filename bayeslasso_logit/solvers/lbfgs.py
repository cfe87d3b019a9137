"""The model of L for very many active columns, where no Hessian can be afforded."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from ..matrices import Floats, Mask
from .group_kernels import shrink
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
        α = −K⁻¹WΔ, each part is shrunk on its own; near given weights, α is linear in
        λ. The two are alternated until the weights settle.
        """
        free, penalised = self.problem.free, self.problem.penalised
        (w, _, gradient), parts = point, self.problem.parts
        S, Y, D = self.steps, self.changes, self.damped
        W, products = np.vstack([S * D, Y]), S @ Y.T
        lower = np.tril(products, -1)
        K = np.block(
            [[W[: len(S)] @ S.T, lower], [lower.T, -np.diag(np.diag(products))]]
        )
        alone = (w * D - gradient) * (free | penalised)

        def weights(pull: Floats, drift: Floats, at: float) -> Floats:
            shrunk = pull + (at - lam) * drift
            shrink(*parts[1:], penalised, at, D, shrunk)
            return shrunk

        now = weights(alone, alone, lam) if guess is None else guess
        for _ in range(8):
            r = parts.rms(now) * penalised
            active, slope = free | (r > 0), now / np.where(r > 0, r, np.inf)
            scaled = self._respond(W, active, slope, r / lam if lam else r)
            sides = np.array([W @ w - scaled @ (alone - lam * slope), scaled @ slope])
            alpha = np.linalg.lstsq(K - scaled @ W.T, sides.T, rcond=1e-13)[0]
            coupling = alpha.T @ W * (free | penalised)
            path = partial(weights, alone - coupling[0], -coupling[1])
            before, now = now, path(lam)
            turned = np.count_nonzero((np.sign(now) != np.sign(before)) & penalised)
            moved = (
                parts.grouped and D @ (now - before) ** 2 > 1e-3 * D @ (now - w) ** 2
            )
            if turned <= 0.002 * np.count_nonzero(active) and not moved:
                break
        return path

    def _respond(self, W: Floats, active: Mask, slope: Floats, give: Floats) -> Floats:
        """How the weights answer each row of W as a pull: W·(D + λ·∇²R)⁻¹.

        `slope` is ∇R and `give` is r/λ. A part's inverse is by Sherman and Morrison.
        """
        parts, D = self.problem.parts, self.damped
        if not parts.grouped:
            return W * (active / D)
        several = (parts.widths > 1)[parts.of] & (give > 0)
        ridge = several / np.where(several, give, 1.0)
        inverse = active / (D + ridge)
        along = slope * inverse * several
        rest = np.bincount(parts.of, along * slope * D)[parts.of]
        entries = along * np.sqrt(ridge / np.where(several, rest, 1.0))
        V = sparse.csr_array((entries, parts.of, np.arange(D.size + 1)))
        return np.asarray(W * inverse + (V @ (V.T @ W.T)).T)

    def _excess(
        self, point: Point, path: Callable[[float], Floats], origin: float, lam: float
    ) -> float:
        step = self.problem.check_kkt(point._replace(w=path(lam)), lam)
        # Few columns may have many roots, so λ rises no further than to hand them over.
        few = step.n_nonzero < 0.9 * MANY / 2 and lam > origin
        return -1.0 if few or not step.n_nonzero else step.n_hat - lam * step.l1_norm

    def _slope(self, point: Point, target: Floats, lam: float) -> float:
        parts = self.problem.parts
        growth = (parts.rms(target) - parts.rms(point.w)) * self.problem.penalised
        growth = growth[parts.leaders].dot(parts.sizes)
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
