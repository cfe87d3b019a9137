"""Which covariances may be kept, and so saved, without revealing a patient."""

import numpy as np

from ..estimators import Solution
from ..matrices import Data, Floats, Indices, Mask, Sample, slices

FEWEST_PATIENTS = 3


def marks_few(data: Data, solution: Solution, columns: Indices) -> Mask:
    """The 0/1 columns whose covariances would give away the rows that they mark."""
    slopes, rare = columns > 0, np.zeros(columns.size, bool)
    counts = data.total(_zeros_and_ones, columns[slopes] - 1)[0]
    rare[slopes] = (solution.scaling.nobs - counts).min(axis=0) < FEWEST_PATIENTS - 0.5
    return rare & ~solution.scaling.constant[columns]


def has_rare_reference(data: Data, solution: Solution) -> bool:
    """Whether a factor's columns together mark so few patients as to reveal them."""
    if not (factors := solution.settings.factors):
        return False
    nobs = solution.scaling.nobs
    counts = solution.scaling.center * nobs
    if not solution.settings.intercept:
        counts = np.append(0, data.total(_column_totals)[0])
    others = max(counts[list(columns)].sum() for columns in factors)
    return bool(nobs - others < FEWEST_PATIENTS - 0.5)


def _column_totals(sample: Sample) -> tuple[Floats]:
    return (sample.X.T @ sample.frequencies,)


def _zeros_and_ones(sample: Sample, columns: Indices) -> tuple[Floats]:
    """How many patients have the value 0, and how many 1, in each column of X."""
    X, weights = sample.X, sample.frequencies
    if not isinstance(X, np.ndarray):
        return (
            np.array([weights.sum() - weights @ (X != 0), weights @ (X == 1)])[
                :, columns
            ],
        )
    # Far down the rows, only the columns that are still nearly constant need a look.
    counts, doubtful = np.zeros((2, columns.size)), np.arange(columns.size)
    for rows in slices(weights.size, columns.size):
        block = X[rows][:, columns[doubtful]]
        counts[:, doubtful] += (
            weights[rows] @ (block == 0),
            weights[rows] @ (block == 1),
        )
        seen = weights[: rows.stop].sum()
        doubtful = doubtful[(seen - counts[:, doubtful]).min(axis=0) < FEWEST_PATIENTS]
        if not doubtful.size:
            break
    return (counts,)
