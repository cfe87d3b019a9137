"""Compiled loops over rows.

A dense matrix arrives C-ordered, as itself or, with `transposed`, as its transpose,
so that one compilation serves both memory orders.
"""

import math
from typing import Any

import numpy as np

from ..runtime import lean_kernel
from .sample import Floats, Indices, Mask

_EXP = tuple(1 / math.factorial(k) for k in range(14, -1, -1))
_ATANH = tuple(1 / k for k in range(29, 0, -2))


def frozen(array: Any) -> Any:
    """A read-only view: numba would compile again for each writeability."""
    view = array.view()
    view.setflags(False)
    return view


def oriented(X: Floats) -> tuple[Floats, bool]:
    """A contiguous matrix as the kernels take it, and whether that is transposed."""
    return (frozen(X), False) if X.flags.c_contiguous else (frozen(X.T), True)


@lean_kernel
def logistic(
    link: Floats, start: int, y: Floats, weights: Floats, variance: Floats
) -> float:
    """Return L, overwrite `link` with ∂L/∂link, and fill `variance` with ∂²L/∂link².

    `link` is for the rows from `start` on. exp and log1p are series, good to 1e-14,
    since libm's do not vectorise and would take most of a narrow fit's time.
    """
    loss, y, weights, variance = 0.0, y[start:], weights[start:], variance[start:]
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


@lean_kernel
def dense_sums(
    X: Floats, transposed: bool, weights: Floats, probe: Floats, sums: Floats
) -> None:
    """Fill the rest of `sums`: its rows are an origin, Σwd, Σwd² and Σ probe·wd.

    Here d = x − origin, and column 0 of `sums` is the intercept's.
    """
    for a in range(X.shape[0]):
        if transposed:
            first = second = third = 0.0
            for i in range(X.shape[1]):
                d = X[a, i] - sums[0, a + 1]
                first += weights[i] * d
                second += weights[i] * d * d
                third += probe[i] * weights[i] * d
            sums[1, a + 1], sums[2, a + 1], sums[3, a + 1] = first, second, third
        else:
            weight, pull = weights[a], probe[a]
            for j in range(X.shape[1]):
                d = X[a, j] - sums[0, j + 1]
                sums[1, j + 1] += weight * d
                sums[2, j + 1] += weight * d * d
                sums[3, j + 1] += pull * weight * d


@lean_kernel
def sparse_sums(
    values: Floats,
    indices: Any,
    starts: Any,
    by_column: bool,
    weights: Floats,
    probe: Floats,
    sums: Floats,
) -> None:
    """As `dense_sums` about the origin 0, for a CSR or CSC matrix."""
    for a in range(starts.size - 1):
        span = range(np.uint64(starts[a]), np.uint64(starts[a + 1]))
        if by_column:
            first = second = third = 0.0
            for m in span:
                i = np.uint64(indices[m])
                term = weights[i] * values[m]
                first += term
                second += term * values[m]
                third += term * probe[i]
            sums[1, a + 1], sums[2, a + 1], sums[3, a + 1] = first, second, third
        else:
            weight, pull = weights[a], probe[a]
            for m in span:
                j, term = np.uint64(indices[m] + 1), weight * values[m]
                sums[1, j] += term
                sums[2, j] += term * values[m]
                sums[3, j] += term * pull


@lean_kernel
def summarise(
    sums: Floats, nobs: float, probe: float, centred: bool, constant: Mask
) -> bool:
    """Turn the rows of `sums` into centres, SDs, lengths and signatures.

    The length is the root mean square about the centre, and the signature is the
    column's product with the probe, per unit length. Returns whether all are finite.
    """
    for j in range(1, sums.shape[1]):
        if not sums[2, j] < np.inf:
            return False
        shift = sums[1, j] / nobs
        mean, variance = sums[0, j] + shift, sums[2, j] / nobs - shift * shift
        if variance <= 1e-30 * mean * mean:  # no more than rounding
            variance = 0.0
        center = mean if centred else 0.0
        length = math.sqrt(variance + (mean - center) * (mean - center))
        constant[j] = length == 0.0
        signature = (sums[3, j] + (sums[0, j] - center) * probe) / length
        if constant[j]:
            length, signature = 1.0, np.nan
        sums[0, j], sums[2, j], sums[3, j] = center, length, signature
        # Without an intercept, a column of ones is a predictor like any other.
        sums[1, j] = math.sqrt(variance) if variance > 0.0 else length
    sums[1, 0], sums[2, 0], sums[3, 0] = 1.0, 1.0, np.nan
    return True


@lean_kernel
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


@lean_kernel
def gather(
    X: Floats,
    lines: Indices,
    places: Indices,
    by_line: Floats,
    by_place: Floats,
    out: Floats,
    down: int,
    across: int,
) -> None:
    """Fill out[down:, across:] with X[lines, places], less two centres and times two factors.

    `by_line` and `by_place` each hold a row of centres and a row of factors.
    """
    for a in range(lines.size):
        line, center, factor = X[lines[a]], by_line[0, a], by_line[1, a]
        target = out[down + a][across:]
        if places[-1] - places[0] == places.size - 1:  # a run, which vectorises
            run = line[places[0] :]
            for b in range(places.size):
                target[b] = (run[b] - center - by_place[0, b]) * factor * by_place[1, b]
        else:
            for b in range(places.size):
                value = line[np.uint64(places[b])]
                target[b] = (value - center - by_place[0, b]) * factor * by_place[1, b]


@lean_kernel
def gram(Zt: Floats, columns: Indices, variance: Floats, out: Floats) -> None:
    """Fill `out` with Z′·diag(variance)·Z on the columns, 2 × 4 entries at a time.

    On few columns this beats BLAS, which must first copy and scale them.
    """
    last = columns.size - 1
    for a in range(0, last + 1, 2):
        a1 = min(a + 1, last)
        p, q = columns[a], columns[a1]
        for b in range(0, a1 + 1, 4):
            b1, b2, b3 = min(b + 1, last), min(b + 2, last), min(b + 3, last)
            r, s, t, u = (
                Zt[columns[b]],
                Zt[columns[b1]],
                Zt[columns[b2]],
                Zt[columns[b3]],
            )
            xr = xs = xt = xu = yr = ys = yt = yu = 0.0
            for i in range(variance.size):
                x, y = Zt[p, i] * variance[i], Zt[q, i] * variance[i]
                xr, xs, xt, xu = (
                    xr + x * r[i],
                    xs + x * s[i],
                    xt + x * t[i],
                    xu + x * u[i],
                )
                yr, ys, yt, yu = (
                    yr + y * r[i],
                    ys + y * s[i],
                    yt + y * t[i],
                    yu + y * u[i],
                )
            out[a, b], out[a, b1], out[a, b2], out[a, b3] = xr, xs, xt, xu
            out[a1, b], out[a1, b1], out[a1, b2], out[a1, b3] = yr, ys, yt, yu
    for a in range(last + 1):
        for b in range(a):
            out[b, a] = out[a, b]


@lean_kernel
def standardise(
    X: Floats, transposed: bool, center: Floats, scale: Floats, Zt: Floats
) -> None:
    """Fill `Zt` with the transpose of [1, (X − center)/scale]."""
    for j in range(Zt.shape[0]):
        middle, inverse = center[j], 1.0 / scale[j]
        for i in range(Zt.shape[1]):
            x = 1.0 if j == 0 else X[j - 1, i] if transposed else X[i, j - 1]
            Zt[j, i] = (x - middle) * inverse
