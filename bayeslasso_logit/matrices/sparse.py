"""The likelihood of a SciPy sparse matrix, which is never centred or made dense."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .likelihood import InMemory
from .sample import Floats, Indices, Sample
from .scaling import Scaling


class Sparse(InMemory):
    """Products are taken on the raw entries and standardised after the fact."""

    def __init__(self, sample: Sample, scaling: Scaling) -> None:
        super().__init__(sample, scaling)
        if scaling.far.any():  # these have no zeros to lose
            shift = scaling.center * scaling.far
            ones = sparse.csr_array(np.ones((self.rows, 1)))
            self.X = self.X - ones @ sparse.csr_array(shift[None, 1:])
            self.scaling = replace(scaling, center=scaling.center - shift)

    def evaluate(self, w: Floats) -> tuple[float, Floats]:
        coef = self.scaling.to_data_units(w)
        residual = self.X @ coef[1:] + coef[0]
        loss = self.to_residual(residual)
        gradient = np.append(residual.sum(), self.X.T @ residual)
        gradient -= gradient[0] * self.scaling.center
        return loss, gradient / self.scaling.scale

    def hessian(self, columns: Indices, rows: int | None = None) -> Floats:
        slopes = columns > 0
        X = self.X[:, columns[slopes] - 1]
        weighted = X.multiply(self.variance[:, None]).tocsc()
        raw = np.zeros((columns.size, columns.size))
        raw[np.ix_(slopes, slopes)] = (X.T @ weighted).toarray()
        total = self.variance.sum()
        sums = np.full(columns.size, total)
        sums[slopes] = X.T @ self.variance
        raw[~slopes], raw[:, ~slopes] = sums, sums[:, None]
        center, scale = self.scaling.center[columns], self.scaling.scale[columns]
        cross = np.outer(center, sums - total * center / 2)
        hessian: Floats = (raw - cross - cross.T) / np.outer(scale, scale)
        return hessian
