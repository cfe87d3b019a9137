"""The likelihood of a dense matrix, in either memory order."""

from functools import cached_property

import numpy as np

from . import kernels
from .likelihood import InMemory
from .sample import Floats, Indices, Sample
from .scaling import Scaling

BLOCK = 2**17  # entries that stay in cache from one product to the next


def block(
    X: Floats, scaling: Scaling, columns: Indices, rows: Indices, factor: Floats
) -> Floats:
    """Z[rows, columns] times a factor for each row. Both are in increasing order."""
    first = int(columns[0] == 0)
    slopes = columns[first:]
    by_row = np.zeros((2, rows.size))
    by_row[1] = factor
    by_column = np.array([scaling.center[slopes], 1 / scaling.scale[slopes]])
    X, transposed = kernels.oriented(X)
    Z = np.empty((rows.size, columns.size), order="F" if transposed else "C")
    Z[:, 0] = factor
    if slopes.size and transposed:
        kernels.gather(X, slopes - 1, rows, by_column, by_row, Z.T, first, 0)
    elif slopes.size:
        kernels.gather(X, rows, slopes - 1, by_row, by_column, Z, 0, first)
    return Z


class Small(InMemory):
    """A matrix so small that a standardised copy saves more than it costs."""

    def __init__(self, sample: Sample, scaling: Scaling) -> None:
        super().__init__(sample, scaling)
        self.Zt = np.empty((scaling.scale.size, self.rows))
        X, transposed = kernels.oriented(self.X)
        kernels.standardise(X, transposed, scaling.center, scaling.scale, self.Zt)

    def evaluate(self, w: Floats) -> tuple[float, Floats]:
        residual = w.dot(self.Zt)
        return self.to_residual(residual), self.Zt.dot(residual)

    def hessian(self, columns: Indices, rows: int | None = None) -> Floats:
        hessian = np.empty((columns.size, columns.size))
        kernels.gram(self.Zt, columns, self.variance, hessian)
        return hessian


class Dense(InMemory):
    """A matrix that is never copied: products are standardised after the fact."""

    def __init__(self, sample: Sample, scaling: Scaling) -> None:
        super().__init__(sample, scaling)
        p = self.X.shape[1]
        self.step = max(BLOCK // p, 256 if self.X.flags.c_contiguous else 4096)
        self.far = bool(scaling.far.any())

    def evaluate(self, w: Floats) -> tuple[float, Floats]:
        center, scale = self.scaling.center, self.scaling.scale
        slopes = w[1:] / scale[1:]
        intercept = w[0] if self.far else w[0] - slopes @ center[1:]
        used = np.flatnonzero(w[1:] != 0)
        few = used.size * 16 < slopes.size
        loss, gradient = 0.0, np.zeros(w.size)
        for start in range(0, self.rows, self.step):
            rows = slice(start, start + self.step)
            X = self.X[rows] - center[1:] if self.far else self.X[rows]
            residual = X[:, used] @ slopes[used] if few else X @ slopes
            residual += intercept
            loss += self.to_residual(residual, start)
            gradient[0] += residual.sum()
            gradient[1:] += residual @ X
        if not self.far:
            gradient -= gradient[0] * center
        return loss, gradient / scale

    def hessian(self, columns: Indices, rows: int | None = None) -> Floats:
        if rows is not None and 2 * rows <= self.rows:
            estimate = self._gram(columns, *self._important(rows))
            if _has_full_rank(
                estimate
            ):  # or else the draw may have missed a rare level
                return estimate
        return self._gram(columns, np.arange(self.rows), self.variance)

    def _gram(self, columns: Indices, chosen: Indices, variance: Floats) -> Floats:
        root = np.sqrt(variance)
        hessian = np.zeros((columns.size, columns.size))
        step = max(BLOCK // columns.size, 512) + 8  # a power of two thrashes the cache
        for start in range(0, chosen.size, step):
            part = slice(start, start + step)
            Z = block(self.X, self.scaling, columns, chosen[part], root[part])
            hessian += Z.T @ Z
        return hessian

    def _important(self, count: int) -> tuple[Indices, Floats]:
        """Rows drawn in proportion to their share of the Hessian, and reweighted.

        An even draw would miss the few rows that carry a rare column or an outlier.
        """
        share = self.variance * self._norms
        chance = np.minimum(share * (count / share.sum()), 1.0)
        ticks = np.cumsum(np.append(0.5, chance)).astype(np.intp)
        chosen = (ticks[1:] != ticks[:-1]).nonzero()[0]
        return chosen, self.variance[chosen] / chance[chosen]

    @cached_property
    def _norms(self) -> Floats:
        norms = np.ones(self.rows)
        center, inverse = self.scaling.center[1:], 1 / self.scaling.scale[1:]
        kernels.row_norms(*kernels.oriented(self.X), center, inverse, norms)
        return norms


def _has_full_rank(hessian: Floats) -> bool:
    try:
        pivots = np.linalg.cholesky(hessian).diagonal() ** 2
    except np.linalg.LinAlgError:
        return False
    return bool((pivots > 1e-11 * hessian.diagonal()).all())
