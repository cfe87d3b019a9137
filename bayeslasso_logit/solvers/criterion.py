"""The problem that every estimator shares, and its criterion."""

import math
from dataclasses import dataclass

import numpy as np

from ..matrices import Data, Floats, Likelihood, Mask, Scaling
from . import kernels
from .records import Step


def effective_count(w: Floats, sigma: float) -> float:
    """N̂ = Σ(1 − exp(−w²/2σ²)), equation (5), over all of `w`."""
    return kernels.size(np.array(w, dtype=float), np.ones(len(w), bool), sigma)[0]


def criterion(loss: float, n_hat: float, l1_norm: float) -> float:
    """Q̂ = L + N̂·log R, equation (4), whose limit for the empty model is L."""
    return loss + n_hat * math.log(l1_norm) if l1_norm > 0 else loss


@dataclass(frozen=True, slots=True)
class Point:
    """Standardised weights, with L and its gradient there."""

    w: Floats
    loss: float
    gradient: Floats


@dataclass(frozen=True, slots=True)
class Problem:
    """The data, the role of each column, and how closely to solve."""

    data: Data
    scaling: Scaling
    likelihood: Likelihood
    free: Mask
    penalised: Mask
    information: float  # n·ȳ(1 − ȳ)
    sigma: float
    unit: float  # the usual standard deviation of a column: λ is in these units
    slack: Floats  # the rounding error of each entry of the gradient
    tol: float
    max_iter: int

    def at(self, w: Floats) -> Point:
        """One pass over the data."""
        return Point(w, *self.likelihood.evaluate(w))

    def size(self, w: Floats) -> tuple[float, int, float]:
        """N̂, N and R."""
        return kernels.size(w, self.penalised, self.sigma)

    def survey(self, point: Point, lam: float) -> Step:
        """Check the lasso's optimality conditions at λ, over all columns."""
        breach = kernels.violation(
            point.w, point.gradient, self.free, self.penalised, lam, self.slack
        )
        # Without a penalty to measure it by, the gradient must all but vanish.
        breach /= lam if 0 < lam < math.inf else 1e-3 * self.unit
        return Step(lam, point.loss, *self.size(point.w), breach)


@dataclass(frozen=True, slots=True)
class Estimate:
    """Where a solver stopped. The last step of `history` describes `point`."""

    point: Point
    converged: bool
    history: list[Step]
    notes: tuple[str, ...] = ()
