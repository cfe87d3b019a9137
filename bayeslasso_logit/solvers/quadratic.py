"""The quadratic model of L on a working set of columns."""

from typing import NamedTuple

import numpy as np

from ..matrices import Floats, Indices
from . import kernels
from .criterion import Point, Problem

FEW = 32  # so few columns are all kept in the working set
CHEAP = 1e6  # a Hessian of so few products costs less than the steps that it saves


class Search(NamedTuple):
    """How one step may move λ."""

    reach: float  # the most that it may multiply or divide λ by
    settled: float  # λ stays put while the Newton decrement is above this
    caution: float  # the margin that N̂ must clear λR by, far from the present λ
    scan: bool  # whether to look below the nearest root for a smaller one


class Quadratic:
    """Keeps a Hessian on the working set, and proposes the next weights and λ.

    A costly Hessian is estimated from some of the rows, and then corrected by BFGS
    updates for as long as it predicts the exact gradient well.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.usable = problem.free | problem.penalised
        self.columns: Indices = self.usable.nonzero()[0]
        self.everything = self.columns.size <= FEW
        self.hessian: Floats | None = None
        self.previous: Point | None = None
        self.detail = 1

    def propose(
        self, point: Point, lam: float, search: Search
    ) -> tuple[Floats, float, float]:
        """The model's weights and λ, and the Newton decrement. See `kernels.follow`."""
        hessian, columns = (
            self._hessian(point, 0 if search.scan else 0.7 * lam, lam),
            self.columns,
        )
        k = columns.size
        space = np.empty((k + 9, k))
        lam, decrement = kernels.follow(
            hessian,
            point.w[columns],
            point.gradient[columns],
            self.problem.penalised[columns],
            lam,
            self.problem.sigma,
            *search,
            np.empty(k, np.intp),
            space,
        )
        target = np.zeros(point.w.size)
        target[columns] = space[0]
        return target, lam, decrement

    def _hessian(self, point: Point, least: float, lam: float) -> Floats:
        likelihood = self.problem.likelihood
        previous, self.previous = self.previous, point
        costly = likelihood.rows * self.columns.size**2 > CHEAP
        if costly and previous and self._covers(point, lam):
            assert self.hessian is not None
            if self._update(self.hessian, previous, point):
                return self.hessian
        if not self.everything:
            self.columns = self._working_set(point, least)
        self.hessian = likelihood.hessian(
            self.columns, 60 * self.columns.size * self.detail
        )
        return self.hessian

    def _covers(self, point: Point, lam: float) -> bool:
        outside = self.problem.penalised & (np.abs(point.gradient) > lam)
        outside[self.columns] = False
        return not outside.any()

    def _update(self, hessian: Floats, previous: Point, point: Point) -> bool:
        """A BFGS update, unless the last step shows the Hessian to be too far off."""
        step = (point.w - previous.w)[self.columns]
        seen = (point.gradient - previous.gradient)[self.columns]
        expected = hessian @ step
        miss, curvature = seen - expected, step @ seen
        if curvature <= 0 or miss @ miss > 0.2**2 * (expected @ expected):
            if curvature < 1:  # too short a step to have changed the true Hessian
                self.detail *= 4
            return False
        hessian += np.outer(seen, seen / curvature)
        hessian -= np.outer(expected, expected / (step @ expected))
        return True

    def _working_set(self, point: Point, least: float) -> Indices:
        """The free and active columns, and those that pull hardest to join them."""
        chosen = self.problem.free | (point.w != 0)
        pull = np.abs(point.gradient)
        waiting = (self.usable & ~chosen & (pull >= least)).nonzero()[0]
        tall = self.problem.likelihood.rows >= 20 * pull.size
        room = pull.size if tall else max(FEW, np.count_nonzero(chosen))
        if waiting.size > room:
            waiting = waiting[np.argpartition(pull[waiting], -room)[-room:]]
        chosen[waiting] = True
        return chosen.nonzero()[0]
