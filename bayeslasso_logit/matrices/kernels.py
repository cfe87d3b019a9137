"""Compiled loops over rows.

A dense matrix arrives C-ordered, as itself or, with `transposed`, as its transpose,
so that one compilation serves both memory orders.
"""

import math
from typing import Any

import numpy as np

from ..runtime import kernel
from .sample import Floats, Indices

_EXP = tuple(1 / math.factorial(k) for k in range(14, -1, -1))
_ATANH = tuple(1 / k for k in range(29, 0, -2))


def frozen(array: Any) -> Any:
    """A read-only view: numba would compile again for each writeability."""
    view = array.view()
    view.flags.writeable = False
    return view


def oriented(X: Floats) -> tuple[Floats, bool]:
    """A contiguous matrix as the kernels take it, and whether that is transposed."""
    return (frozen(X), False) if X.flags.c_contiguous else (frozen(X.T), True)


@kernel
def logistic(link: Floats, y: Floats, weights: Floats, variance: Floats) -> float:
    """Return L, overwrite `link` with ∂L/∂link, and fill `variance` with ∂²L/∂link².

    exp and log1p are series, good to 1e-14, since libm's do not vectorise and would
    take most of a narrow fit's time.
    """
    loss = 0.0
    for i in range(link.size):
        sign = 2.0 * y[i] - 1.0
        margin = sign * link[i]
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
        loss += weights[i] * (2.0 * u * series - min(margin, 0.0))
        link[i] = -sign * weights[i] * (e * likely if margin > 0.0 else likely)
        variance[i] = weights[i] * e * likely * likely
    return loss


@kernel
def column_sums(
    X: Floats,
    transposed: bool,
    origin: Floats,
    weights: Floats,
    probe: Floats,
    out: Any,
) -> None:
    """Add Σwd, Σwd² and Σ probe·d to the rows of `out`, with d = x − origin."""
    first, second, third = out[0], out[1], out[2]
    for a in range(X.shape[0]):
        line = X[a]
        if transposed:
            total = squares = probed = 0.0
            for i in range(line.size):
                d = line[i] - origin[a]
                total += weights[i] * d
                squares += weights[i] * d * d
                probed += probe[i] * d
            first[a], second[a], third[a] = total, squares, probed
        else:
            weight, pull = weights[a], probe[a]
            for j in range(line.size):
                d = line[j] - origin[j]
                first[j] += weight * d
                second[j] += weight * d * d
                third[j] += pull * d


@kernel
def row_norms(
    X: Floats, transposed: bool, center: Floats, inverse: Floats, out: Floats
) -> None:
    """Add the squared length of each standardised row to `out`."""
    for a in range(X.shape[0]):
        line = X[a]
        if transposed:
            for i in range(line.size):
                out[i] += ((line[i] - center[a]) * inverse[a]) ** 2
        else:
            total = 0.0
            for j in range(line.size):
                total += ((line[j] - center[j]) * inverse[j]) ** 2
            out[a] += total


@kernel
def gather(
    X: Floats,
    transposed: bool,
    rows: Indices,
    factor: Floats,
    columns: Indices,
    center: Floats,
    scale: Floats,
    out: Floats,
) -> None:
    """Fill `out`, a line for each column, with standardised rows times `factor`."""
    flat = X.reshape(X.size)
    down, across = (1, X.shape[1]) if transposed else (X.shape[1], 1)
    tile = 4096 if transposed else 64  # rows that stay in cache across the columns
    for start in range(0, rows.size, tile):
        stop = start + tile
        these, times = rows[start:stop], factor[start:stop]
        for a in range(columns.size):
            j, line = columns[a], out[a][start:stop]
            if j == 0:
                for i in range(these.size):
                    line[i] = times[i]
                continue
            middle, inverse, base = center[j], 1.0 / scale[j], (j - 1) * across
            for i in range(these.size):
                value = flat[np.uint64(base + these[i] * down)]
                line[i] = (value - middle) * inverse * times[i]
