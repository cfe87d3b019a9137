"""What a column says once its few extreme values are pulled in."""

import numpy as np

from . import kernels
from .sample import Floats, Sample
from .scaling import Scaling


def bulk_scores(
    sample: Sample, scaling: Scaling, w: Floats, narrow: float
) -> tuple[Floats, Floats]:
    """The gradient and curvature of L along each winsorised column of Z.

    They are zero but for columns whose ordinary values have an SD under `narrow`.
    """
    gradient, curvature = np.zeros(w.size), np.zeros(w.size)
    if sample.weights is None:
        some = sample.X[:: max(1, sample.y.size // 32)]
    elif (rows := sample.weights.nonzero()[0]).size:
        some = sample.X[rows[:: max(1, rows.size // 32)]]
    else:
        return gradient, curvature
    dense = isinstance(some, np.ndarray)
    some = some.copy() if dense else some.toarray()
    some.sort(0)
    cut = (len(some) + 3) // 6  # a sixth from each end leaves ±1 SD
    low, high, scale = some[cut], some[-1 - cut], scaling.scale[1:]
    width = high - low
    chosen = ((width > 0) & (width < 2 * narrow * scale)).nonzero()[0]
    if not chosen.size:
        return gradient, curvature

    weights = sample.frequencies
    residual, variance = sample.link(scaling.to_data_units(w)), np.empty(weights.size)
    kernels.logistic(residual, 0, sample.y.astype(float), weights, variance)
    count = -(-chosen.size * weights.size // 2**20)
    for columns in np.array_split(chosen, min(count, chosen.size)):
        X = sample.X[:, columns] if dense else sample.X[:, columns].toarray()
        X = X.clip((low - width)[columns], (high + width)[columns])
        X -= variance @ X / variance.sum()
        gradient[columns + 1] = residual @ X / scale[columns]
        curvature[columns + 1] = variance @ X**2 / scale[columns] ** 2
    return gradient, curvature
