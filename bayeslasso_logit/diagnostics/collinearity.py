"""Selected columns that another column could stand in for."""

from typing import NamedTuple

import numpy as np

from ..matrices import Data, Floats, Indices, cross_products
from ..matrices.rank import DEPENDENT
from .fitted import Fitted

NEAR = 0.95  # the correlation from which two columns share credit
MOST_PRODUCTS = 2**22  # held at a time
MOST_COMBINED = 500  # selected columns, in the search for exact combinations


class Collinearity(NamedTuple):
    """Column numbers, with the intercept as 0."""

    # A selected column, the one most correlated with it, and r; the closest first.
    near_copies: list[tuple[int, int, float]]
    # A column set to zero, and the selected columns that it is an exact combination of.
    determined: list[tuple[int, list[int]]]


def collinearity(data: Data, fit: Fitted) -> Collinearity:
    """Compare each selected column with all the others."""
    selected = np.flatnonzero(fit.coef_std[1:])
    pairs: dict[frozenset[int], tuple[int, int, float]] = {}
    determined = []
    batch = max(MOST_PRODUCTS // len(fit.used), 1)
    for start in range(0, len(selected), batch):
        columns = selected[start : start + batch]
        r = _correlations(data, fit, columns)
        # With few rows, a few columns determine all the rest as a matter of course.
        if fit.used[0] and len(selected) <= min(
            batch, MOST_COMBINED, fit.scaling.nobs / 3
        ):
            determined = _determined(r, columns)
        r[np.arange(len(columns)), columns] = 0
        for column, other, row in zip(columns, np.abs(r).argmax(1), r, strict=True):
            if abs(row[other]) >= NEAR:
                pair = int(column) + 1, int(other) + 1, float(row[other])
                pairs.setdefault(frozenset(pair[:2]), pair)
    closest = sorted(pairs.values(), key=lambda pair: -abs(pair[2]))
    return Collinearity(closest, determined)


def _correlations(data: Data, fit: Fitted, columns: Indices) -> Floats:
    """Of `columns` with every column of X; zero with those that the fit left out."""
    nobs, center = fit.scaling.nobs, fit.scaling.center[1:]
    sums, squares, products = data.total(cross_products, center, columns)
    squares = squares - sums**2 / nobs
    usable = fit.used[1:] & (squares > 0)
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
        for j in np.flatnonzero(explained > 1 - 10 * DEPENDENT)
    ]
