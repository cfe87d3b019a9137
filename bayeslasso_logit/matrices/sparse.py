"""The likelihood of a SciPy sparse matrix, which is never centred or made dense."""

from typing import Any

import numpy as np

from .likelihood import InMemory
from .sample import Floats, Indices, Sample
from .scaling import Scaling


def column_sums(X: Any, weights: Floats, probe: Floats) -> Floats:
    squares = X.power(2).T @ weights
    return np.array([X.T @ weights, squares, X.T @ probe, np.zeros(X.shape[1])])


def distances(
    X: Any, weights: Floats, pairs: Indices, center: Floats, factor: Floats
) -> Floats:
    """Σw(zⱼ − zₖ)² for each pair of columns."""
    j, k = pairs.T
    gap = (X[:, j - 1].multiply(factor[j]) - X[:, k - 1].multiply(factor[k])).tocsc()
    shift = center[j] * factor[j] - center[k] * factor[k]
    counts = np.diff(gap.indptr)
    stored, absent = gap.copy(), gap.copy()
    stored.data = (gap.data - np.repeat(shift, counts)) ** 2
    absent.data[:] = 1.0
    rest = np.where(counts == len(weights), 0.0, weights.sum() - absent.T @ weights)
    distance: Floats = stored.T @ weights + rest * shift**2
    return distance


class Sparse(InMemory):
    """Products are taken on the raw entries and standardised after the fact."""

    def __init__(self, sample: Sample, scaling: Scaling) -> None:
        super().__init__(sample, scaling)
        self.X = self.X.tocsc()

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
