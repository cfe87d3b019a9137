"""The spread of a column once the few values in its tails are pulled in."""

from collections.abc import Iterator

import numpy as np

from ..sample import Data, Floats, Indices, Sample
from ..weighted_stats import order_statistics

TAIL = 0.025  # of the patients at each end, but always at least one
BINS, MOST_PASSES = 1024, 6  # in the search for a quantile of partitioned rows
CELLS = 2**20  # held dense at a time


def tail_weight(nobs: float) -> float:
    """The patients in each tail. It avoids whole numbers, at which ranks would tie."""
    return max(TAIL * nobs, 1.5) + 1e-6


def winsorised_sd(
    data: Data, columns: Indices, nobs: float, moments: tuple[Floats, Floats]
) -> Floats:
    """The SD of some columns of X after winsorising, given their mean and SD."""
    tail = tail_weight(nobs)
    ranks = np.array([[tail], [nobs - tail]])
    limits = None
    if not isinstance(data, Sample):
        limits = _searched(data, columns, ranks, *moments)
    first, second = data.total(_sums, columns, ranks, limits)
    return np.sqrt(np.maximum(second / nobs - (first / nobs) ** 2, 0))


def column_quantiles(data: Data, columns: Indices, nobs: float, tail: float) -> Floats:
    """The values of some columns of X that leave `tail` patients at each end."""
    ranks = np.array([[tail + 1e-6], [nobs - tail - 1e-6]])
    if isinstance(data, Sample):
        chunks = _chunks(data, columns)
        return np.hstack([order_statistics(X, data.weights, ranks) for _, X in chunks])
    first, second = data.total(_powers, columns)
    return _searched(data, columns, ranks, first / nobs, np.sqrt(second / nobs))


def _powers(sample: Sample, columns: Indices) -> tuple[Floats, Floats]:
    sums = np.zeros((2, columns.size))
    for some, X in _chunks(sample, columns):
        sums[:, some] = sample.frequencies @ X, sample.frequencies @ (X * X)
    return sums[0], sums[1]


def _chunks(sample: Sample, columns: Indices) -> Iterator[tuple[slice, Floats]]:
    dense = isinstance(sample.X, np.ndarray)
    X = sample.X if dense else sample.X.tocsc()
    step = max(CELLS // sample.y.size, 1)
    for start in range(0, columns.size, step):
        part = X[:, columns[start : start + step]]
        yield slice(start, start + step), part if dense else part.toarray()


def _sums(
    sample: Sample, columns: Indices, ranks: Floats, limits: Floats | None
) -> tuple[Floats, Floats]:
    """Sums of the winsorised values and their squares, from the lower limit."""
    weights, sums = sample.frequencies, np.zeros((2, columns.size))
    places = np.arange(columns.size)
    if limits is None and not isinstance(sample.X, np.ndarray):
        stored = sample.X[:, columns] != 0  # one that is nearly all 0 needs no sort
        places = places[stored.T @ weights > ranks[0]]
    for some, X in _chunks(sample, columns[places]):
        low, high = (
            order_statistics(X, sample.weights, ranks)
            if limits is None
            else limits[:, some]
        )
        np.minimum(np.maximum(X, low, out=X), high, out=X)  # a copy of the columns
        X -= low
        sums[0, places[some]] = weights @ X
        sums[1, places[some]] = weights @ np.square(X, out=X)
    return sums[0], sums[1]


def _searched(
    data: Data, columns: Indices, ranks: Floats, mean: Floats, sd: Floats
) -> Floats:
    """The limits, from counts in ever finer bins, so that no value leaves a worker."""
    reach = sd / TAIL**0.5  # by Chebyshev's inequality
    start, width = np.array([mean - reach] * 2), 2 * reach
    for _ in range(MOST_PASSES):
        width = width / BINS
        counts = data.total(_counts, columns, start, width)[0].cumsum(axis=2)
        start = start + width * ((counts <= ranks[..., None]).sum(axis=2) - 1)
        if (width < 1e-8 * (start[1] - start[0])).all():
            break
    return np.where(start[1] - start[0] > 2 * width, start, start[0])


def _counts(
    sample: Sample, columns: Indices, start: Floats, width: Floats
) -> tuple[Floats]:
    """By tail and column, the patients below `start`, in each bin, and beyond."""
    weights, counts = sample.frequencies, np.zeros((2, columns.size, BINS + 2))
    for some, X in _chunks(sample, columns):
        for j, x in enumerate(X.T, some.start):
            for side in 0, 1:
                bins = ((x - start[side, j]) / width[j] + 1).clip(0, BINS + 1)
                counts[side, j] = np.bincount(bins.astype(np.intp), weights, BINS + 2)
    return (counts,)
