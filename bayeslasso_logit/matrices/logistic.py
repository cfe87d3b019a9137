"""The logistic loss and its derivatives, for every loop that needs them.

Kernels in other files compile `row_loss` in, and their caches do not notice a change
here: after editing it, delete the package's `__pycache__` folders.
"""

import math

import numpy as np

from ..runtime import inlined, lean_kernel
from ..sample import Floats

_EXP = tuple(1 / math.factorial(k) for k in range(14, -1, -1))
_ATANH = tuple(1 / k for k in range(29, 0, -2))


@inlined
def row_loss(margin: float) -> tuple[float, float, float]:
    """log(1 + exp(−margin)), minus its slope, and its curvature.

    The margin is the log odds of the row's own outcome. exp and log1p are series, good
    to 1e-14, since libm's do not vectorise and would take most of a narrow fit's time.
    """
    x = -min(abs(margin), 40.0) / 64.0
    e = 0.0
    for term in _EXP:
        e = e * x + term
    for _ in range(6):
        e *= e
    u = e / (2.0 + e)
    series = 0.0
    for term in _ATANH:
        series = series * (u * u) + term
    likely = 1.0 / (1.0 + e)
    miss = e * likely if margin > 0.0 else likely
    return 2.0 * u * series - min(margin, 0.0), miss, e * likely * likely


@lean_kernel
def logistic(
    link: Floats, start: int, y: Floats, weights: Floats, variance: Floats
) -> float:
    """Return L, overwrite `link` with ∂L/∂link, and fill `variance` with ∂²L/∂link².

    `link` is for the rows from `start` on.
    """
    total, y, weights, variance = 0.0, y[start:], weights[start:], variance[start:]
    for i in range(link.size):
        sign = 2.0 * y[i] - 1.0
        loss, miss, curvature = row_loss(sign * link[i])
        total += weights[i] * loss
        link[i] = -sign * weights[i] * miss
        variance[i] = weights[i] * curvature
    return total


def risk_of(link: Floats) -> Floats:
    """The logistic function, without overflow and without importing SciPy's."""
    risk = np.negative(link, out=np.empty(np.shape(link)))
    np.exp(np.minimum(risk, 700, out=risk), out=risk)
    risk += 1
    return np.reciprocal(risk, out=risk)
