"""What a column says once its few extreme values are pulled in."""

import numpy as np

from ..sample import Data, Floats, Indices, Sample
from .logistic import logistic
from .scaling import Scaling


def bulk_scores(
    data: Data, scaling: Scaling, w: Floats, narrow: float
) -> tuple[Floats, Floats]:
    """The gradient and curvature of L along each winsorised column of Z.

    They are zero but for columns whose ordinary values have an SD under `narrow`.
    """
    gradient, curvature = np.zeros(w.size), np.zeros(w.size)
    # Partitions must share their limits and their mean: one may hold a single class.
    rows, low, width = data.total(_middle)
    limit = (2 * narrow * rows) * scaling.scale[1:]
    chosen = ((width > 0) & (width < limit)).nonzero()[0]
    if not chosen.size:
        return gradient, curvature
    coef, low, width = (
        scaling.to_data_units(w),
        low[chosen] / rows,
        width[chosen] / rows,
    )
    pull, weight, sums = data.total(_winsorised, coef, chosen, low, width)
    mean, scale = sums[1] / weight, scaling.scale[chosen + 1]
    gradient[chosen + 1] = (sums[0] - pull * mean) / scale
    curvature[chosen + 1] = (sums[2] - sums[1] * mean) / scale**2
    return gradient, curvature


def _middle(sample: Sample) -> tuple[float, Floats, Floats]:
    """The rows, and that many times the start and the width of each column's bulk."""
    rows = sample.y.size
    if sample.weights is None:
        some = sample.X[:: max(1, rows // 32)]
    else:
        present = sample.weights.nonzero()[0]
        rows = present.size
        some = sample.X[present[:: max(1, rows // 32)]]
    if rows < 3:  # too few to leave any out
        return 0.0, np.zeros(some.shape[1]), np.zeros(some.shape[1])
    some = some.copy() if isinstance(some, np.ndarray) else some.toarray()
    some.sort(0)
    cut = (len(some) + 3) // 6  # a sixth from each end leaves ±1 SD
    return rows, rows * some[cut], rows * (some[-1 - cut] - some[cut])


def _winsorised(
    sample: Sample, coef: Floats, chosen: Indices, low: Floats, width: Floats
) -> tuple[float, float, Floats]:
    """Σr and Σv of the residuals and variances; then Σrx, Σvx and Σvx² by column."""
    weights, dense = sample.frequencies, isinstance(sample.X, np.ndarray)
    residual, variance = sample.link(coef), np.empty(weights.size)
    logistic(residual, 0, sample.y.astype(float), weights, variance)
    sums, step = np.empty((3, chosen.size)), max(2**20 // weights.size, 1)
    for start in range(0, chosen.size, step):
        part = slice(start, start + step)
        X = sample.X[:, chosen[part]]
        X = ((X if dense else X.toarray()) - low[part]).clip(
            -width[part], 2 * width[part]
        )
        sums[:, part] = residual @ X, variance @ X, variance @ X**2
    return residual.sum(), variance.sum(), sums
