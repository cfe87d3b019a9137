"""How well a score ranks events above non-events."""

import numpy as np

from ..matrices import Floats, Indices

# BLAS can round the linear predictors of two identical rows differently.
ROUNDING = 1e-13


def ranks(score: Floats) -> Indices:
    """Number the distinct scores from 0 upwards; ties share a number."""
    order = score.argsort()
    ascending = score[order]
    rises = ascending[1:] - ascending[:-1] > ROUNDING * (1 + np.abs(ascending[1:]))
    rank = np.zeros(len(score), np.intp)
    rank[order[1:]] = rises.cumsum()
    return rank


def tally(
    rank: Indices, y: Floats, weights: Floats | None, size: int = 0
) -> tuple[Floats, Floats]:
    """The events and the non-events at each rank."""
    events = y if weights is None else y * weights
    others = 1 - y if weights is None else weights - events
    return (
        np.bincount(rank, events, size).astype(float, copy=False),
        np.bincount(rank, others, size).astype(float, copy=False),
    )


def concordance(events: Floats, others: Floats) -> tuple[float, float]:
    """The pairs of a tally in the right order, a tie counting half, and all pairs."""
    right = events @ (others.cumsum() - others / 2)
    return float(right), float(events.sum() * others.sum())


def auc(events: Floats, others: Floats) -> float:
    """The area under the ROC curve of a tally; NaN with one class."""
    right, pairs = concordance(events, others)
    return right / pairs if pairs else np.nan
