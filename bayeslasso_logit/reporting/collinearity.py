"""Selected columns that another column could stand in for."""

from typing import Any, NamedTuple

import numpy as np

from ..matrices import Data, Floats, Indices, Sample
from ..solvers import Solution

NEAR = 0.95  # the correlation from which two columns share credit
BLOCK = 2**17  # cells of X centred at a time
MOST_PRODUCTS = 2**22  # held at a time
MOST_COMBINED = 500  # selected columns, in the search for exact combinations


class Collinearity(NamedTuple):
    """Column numbers, with the intercept as 0."""

    # A selected column, the one most correlated with it, and r; the closest first.
    near_copies: list[tuple[int, int, float]]
    # A column set to zero, and the selected columns that it is an exact combination of.
    determined: list[tuple[int, list[int]]]


def collinearity(data: Data, solution: Solution) -> Collinearity:
    """Compare each selected column with all the others."""
    selected = np.flatnonzero(solution.coef[1:])
    pairs: dict[frozenset[int], tuple[int, int, float]] = {}
    determined = []
    batch = max(MOST_PRODUCTS // len(solution.coef), 1)
    for start in range(0, len(selected), batch):
        columns = selected[start : start + batch]
        r = _correlations(data, solution, columns)
        # With few rows, a few columns determine all the rest as a matter of course.
        if solution.settings.intercept and len(selected) <= min(
            batch, MOST_COMBINED, solution.scaling.nobs / 3
        ):
            determined = _determined(r, columns)
        r[np.arange(len(columns)), columns] = 0
        for column, other, row in zip(columns, np.abs(r).argmax(1), r, strict=True):
            if abs(row[other]) >= NEAR:
                pair = int(column) + 1, int(other) + 1, float(row[other])
                pairs.setdefault(frozenset(pair[:2]), pair)
    closest = sorted(pairs.values(), key=lambda pair: -abs(pair[2]))
    return Collinearity(closest, determined)


def _correlations(data: Data, solution: Solution, columns: Indices) -> Floats:
    """Of `columns` with every column of X; zero with those that the fit left out."""
    nobs, center = solution.scaling.nobs, solution.scaling.center[1:]
    sums, squares, products = data.total(_moments, center, columns)
    squares = squares - sums**2 / nobs
    usable = (solution.free | solution.penalised)[1:] & (squares > 0)
    inverse = np.where(usable, squares, np.inf) ** -0.5
    products -= np.outer(sums[columns] / nobs, sums)
    products *= inverse
    products *= inverse[columns, None]
    return products


def _determined(r: Floats, columns: Indices) -> list[tuple[int, list[int]]]:
    """The other columns whose regression on `columns` leaves no residual."""
    slopes = np.linalg.inv(r[:, columns] + 1e-13 * np.eye(len(columns))) @ r
    explained = np.einsum("ij,ij->j", slopes, r)
    explained[columns] = 0
    return [
        (int(j) + 1, (columns[np.abs(slopes[:, j]) > 1e-4] + 1).tolist())
        for j in np.flatnonzero(explained > 1 - 1e-10)
    ]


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
