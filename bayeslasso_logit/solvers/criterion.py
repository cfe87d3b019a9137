"""The problem that every estimator shares, and its criterion."""

import math
from typing import NamedTuple

from ..matrices import Data, Floats, Likelihood, Mask, Scaling
from . import kernels
from .records import Step


def criterion(loss: float, n_hat: float, l1_norm: float) -> float:
    """Q̂ = L + N̂·log R, equation (4), whose limit for the empty model is L."""
    return loss + n_hat * math.log(l1_norm) if l1_norm > 0 else loss


class Point(NamedTuple):
    """Standardised weights, with L and its gradient there."""

    w: Floats
    loss: float
    gradient: Floats


class Problem(NamedTuple):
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
    max_iter: int | None  # None leaves it to the solver

    @property
    def spread(self) -> Floats:
        """Each column's standard deviation, to which its slack is proportional."""
        return self.slack / self.slack[0]

    def at(self, w: Floats) -> Point:
        """One pass over the data."""
        return Point(w, *self.likelihood.evaluate(w))

    def survey(self, point: Point, lam: float) -> Step:
        """Measure the weights, and check the lasso's conditions at λ on all columns."""
        w, loss, gradient = point
        # Rows that are fitted all but exactly add nothing to the gradient's rounding.
        share = min(10 * loss / self.scaling.nobs + 1e-4, 1.0)
        n_hat, count, l1_norm, breach = kernels.survey(
            w, gradient, self.free, self.penalised, self.slack, share, lam, self.sigma
        )
        # Without a penalty to measure it by, the gradient must all but vanish.
        breach /= lam if 0 < lam < math.inf else 1e-3 * self.unit
        return Step(lam, loss, n_hat, count, l1_norm, breach)


class Estimate(NamedTuple):
    """Where a solver stopped. The last step of `history` describes `point`."""

    point: Point
    converged: bool
    history: list[Step]
    notes: tuple[str, ...] = ()
