"""The apparent AUC and Brier score, which every summary shows."""

import numpy as np

from ..estimators import Solution
from ..matrices import Data, Floats, Sample, risk_of
from .ranking import auc, ranks, tally

# Partitions cannot be sorted together, so they count their rows in shared bins. These
# are 0.02% of their distance from the mean wide, from 0.001 to 1,000 on the link scale.
BINS = 2**17
BINS_PER_UNIT = BINS / 30
LINEAR_BELOW = 1e-3


def apparent(data: Data, solution: Solution) -> tuple[float, float]:
    """The AUC and the Brier score on the rows that were fitted, in one pass."""
    middle = None if isinstance(data, Sample) else float(solution.coef_std[0])
    events, others, squares = data.total(_sums, solution.coef, middle)
    return auc(events, others), float(squares / (events.sum() + others.sum()))


def _sums(
    sample: Sample, coef: Floats, middle: float | None
) -> tuple[Floats, Floats, float]:
    link = sample.link(coef)
    error = sample.y - risk_of(link)
    squares = error @ (error if sample.weights is None else error * sample.weights)
    if middle is None:
        return *tally(ranks(link), sample.y, sample.weights), float(squares)
    place = np.arcsinh((link - middle) / LINEAR_BELOW) * BINS_PER_UNIT + (BINS + 1) / 2
    rank = place.clip(0, BINS - 1).astype(np.intp)
    return *tally(rank, sample.y, sample.weights, BINS), float(squares)
