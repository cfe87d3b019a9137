"""What a solver may ask of the data: L and its derivatives, on the prior's scale."""

from abc import ABC, abstractmethod

import numpy as np

from . import kernels
from .sample import Floats, Indices, Sample
from .scaling import Scaling


class Likelihood(ABC):
    """L(w) = Σ log(1 + exp(−t·z′w)), equation (1), over Z = [1, (X − center)/scale]."""

    rows: int = 0  # how many a Hessian can be estimated from; 0 if it is always exact

    @abstractmethod
    def evaluate(self, w: Floats) -> tuple[float, Floats]:
        """L and its gradient over all columns."""

    @abstractmethod
    def hessian(self, columns: Indices, rows: int | None = None) -> Floats:
        """The Hessian at the last point evaluated, from about `rows` rows if given."""


class InMemory(Likelihood):
    """The part of the likelihood that does not depend on how X is stored."""

    def __init__(self, sample: Sample, scaling: Scaling) -> None:
        self.X, self.offset, self.scaling = sample.X, sample.offset, scaling
        self.y = sample.y.astype(float)
        self.weights = sample.frequencies
        self.variance = np.empty(len(self.y))

    def to_residual(self, link: Floats, rows: slice = slice(None)) -> float:
        """Turn these rows' Zw into ∂L/∂link in place, and return their loss."""
        if self.offset is not None:
            link += self.offset[rows]
        y, weights, variance = self.y[rows], self.weights[rows], self.variance[rows]
        return kernels.logistic(link, y, weights, variance)
