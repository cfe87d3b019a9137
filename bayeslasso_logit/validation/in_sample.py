"""The apparent AUC and Brier score, which every summary shows."""

import numpy as np

from ..estimators import Solution
from ..matrices import Data, Floats, Indices, Sample, risk_of
from .ranking import auc, ranks, tally

# Partitions cannot be sorted together, so they count their rows in shared bins. These
# are 0.02% of their distance from the mean wide, from 0.001 to 1,000 on the link scale.
BINS = 2**17
BINS_PER_UNIT = BINS / 30
LINEAR_BELOW = 1e-3


def apparent(data: Data, solution: Solution) -> tuple[float, float]:
    """The AUC and the Brier score on the rows that were fitted, in one pass."""
    if isinstance(data, Sample):
        return apparent_of(data, data.link(solution.coef))
    return _measures(*data.total(_binned, solution.coef, float(solution.coef_std[0])))


def apparent_of(sample: Sample, link: Floats) -> tuple[float, float]:
    """The same for given log odds."""
    return _measures(*_sums(sample, link, ranks(link), 0))


def _measures(events: Floats, others: Floats, squares: float) -> tuple[float, float]:
    return auc(events, others), float(squares / (events.sum() + others.sum()))


def _binned(
    sample: Sample, coef: Floats, middle: float
) -> tuple[Floats, Floats, float]:
    link = sample.link(coef)
    place = np.arcsinh((link - middle) / LINEAR_BELOW) * BINS_PER_UNIT + (BINS + 1) / 2
    return _sums(sample, link, place.clip(0, BINS - 1).astype(np.intp), BINS)


def _sums(
    sample: Sample, link: Floats, rank: Indices, size: int
) -> tuple[Floats, Floats, float]:
    error = sample.y - risk_of(link)
    squares = error @ (error if sample.weights is None else error * sample.weights)
    return *tally(rank, sample.y, sample.weights, size), float(squares)
