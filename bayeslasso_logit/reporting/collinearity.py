"""Selected columns that another column could stand in for."""

from typing import Any, NamedTuple

import numpy as np

from ..matrices import Data, Floats, Indices, Sample
from ..solvers import Solution

NEAR = 0.95  # the correlation from which two columns share credit
BLOCK = 2**17  # cells of X centred at a time
MOST_PRODUCTS = 2**22  # held at a time


class Pair(NamedTuple):
    """A selected column, and the column that is most correlated with it."""

    selected: int
    other: int
    correlation: float


def near_copies(data: Data, solution: Solution) -> list[Pair]:
    """Each pair once, the closest first."""
    fitted = (solution.free | solution.penalised)[1:]
    selected = np.flatnonzero(solution.coef[1:])
    nobs, center = solution.scaling.nobs, solution.scaling.center[1:]
    pairs: dict[frozenset[int], Pair] = {}
    batch = max(MOST_PRODUCTS // max(len(fitted), 1), 1)
    for start in range(0, len(selected), batch):
        columns = selected[start : start + batch]
        sums, squares, products = data.total(_moments, center, columns)
        spread = np.sqrt(np.maximum(squares - sums**2 / nobs, 0))
        inverse = np.divide(
            1, spread, np.zeros_like(spread), where=fitted & (spread > 0)
        )
        products -= np.outer(sums[columns] / nobs, sums)
        products *= inverse
        rows = np.arange(len(columns))
        products[rows, columns] = 0
        closest = np.abs(products).argmax(axis=1)
        correlation = products[rows, closest] * inverse[columns]
        for row in np.flatnonzero(np.abs(correlation) >= NEAR):
            pair = Pair(
                int(columns[row]) + 1, int(closest[row]) + 1, float(correlation[row])
            )
            pairs.setdefault(frozenset(pair[:2]), pair)
    return sorted(pairs.values(), key=lambda pair: -abs(pair.correlation))


def _moments(sample: Sample, center: Floats, columns: Indices) -> tuple[Any, ...]:
    """Weighted sums of each column, its square, and its products with `columns`."""
    X, (n, p) = sample.X, sample.X.shape
    weights = sample.frequencies
    if not isinstance(X, np.ndarray):
        # Centring would fill the matrix, so it is applied to the sums.
        sums = X.T @ weights
        squares = X.power(2).T @ weights - center * (2 * sums - weights.sum() * center)
        products = (X[:, columns].T.multiply(weights).tocsr() @ X).toarray()
        products -= np.outer(center[columns], sums)
        sums -= weights.sum() * center
        return sums, squares, products - np.outer(sums[columns], center)
    sums, squares, products = np.zeros(p), np.zeros(p), np.zeros((len(columns), p))
    height = max(BLOCK // p, 256)
    for start in range(0, n, height):
        block, counts = (
            X[start : start + height] - center,
            weights[start : start + height],
        )
        weighted = block if sample.weights is None else block * counts[:, None]
        sums += counts @ block
        squares += np.einsum("ij,ij->j", weighted, block)
        products += weighted[:, columns].T @ block
    return sums, squares, products
