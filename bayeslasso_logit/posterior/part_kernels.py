"""The compiled loops over parts: a Gaussian cavity times the spike and slab.

A cavity exp(−q·x²/2 + h·x) is given along its own axes, where the part's weights are
independent. Times a slab of variance v, a weight is Normal(h·s, s), s = v/(1 + qv).
"""

import math

import numpy as np

from ..matrices import Floats, Indices
from ..runtime import kernel

POINTS = 2.5 * np.sinh(np.linspace(-1.9, 1.9, 41))  # in SDs, at which a mixture is read


@kernel
def mix(
    q: Floats, h: Floats, starts: Indices, variances: Floats, slabs: Floats,
    kinds: Indices, chances: Floats, hyper: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Each part's P(effect), and its distribution over v given an effect.

    π and b are integrated out: each pair weighs its prior times Π(1 − π + π·BF).
    """
    count, size, scales = kinds.size, variances.size, hyper.shape[1]
    given, factors = np.zeros((count, size)), np.zeros((count, scales))
    spike, weight, shares = np.empty(count), hyper.copy(), np.empty(size)
    for g in range(count):
        line, top = given[g], -np.inf
        for k in range(size):
            total = 0.0
            for j in range(starts[g], starts[g + 1]):
                gain = 1 + q[j] * variances[k]
                total += h[j] * h[j] * variances[k] / gain - math.log(gain)
            line[k], top = total / 2, max(top, total / 2)
        spike[g], largest = math.exp(min(-top, 600.0)), 0.0
        for k in range(size):
            line[k] = math.exp(max(line[k] - top, -600.0))
        for b in range(scales):
            total = 1e-300
            for k in range(size):
                total += slabs[kinds[g], b, k] * line[k]
            factors[g, b] = total
        for i in range(chances.size):
            for b in range(scales):
                weight[i, b] *= (1 - chances[i]) * spike[g] + chances[i] * factors[g, b]
                largest = max(largest, weight[i, b])
        for i in range(chances.size):
            for b in range(scales):
                weight[i, b] = weight[i, b] / largest + 1e-150
    inclusion = np.empty(count)
    for g in range(count):
        on = whole = 0.0
        shares[:] = 0.0
        for b in range(scales):
            share = 0.0
            for i in range(chances.size):
                slab = chances[i] * factors[g, b]
                share += weight[i, b] * (slab / ((1 - chances[i]) * spike[g] + slab))
                whole += weight[i, b]
            on += share
            for k in range(size):
                shares[k] += share * (
                    slabs[kinds[g], b, k] * given[g, k] / factors[g, b]
                )
        inclusion[g] = on / whole
        for k in range(size):
            given[g, k] = shares[k] / (on + 1e-300)
    return inclusion, given


@kernel
def moments(
    q: Floats, h: Floats, starts: Indices, variances: Floats, given: Floats
) -> Floats:
    """Each weight's mean and mean square, given an effect."""
    found = np.zeros((2, q.size))
    for g in range(given.shape[0]):
        for j in range(starts[g], starts[g + 1]):
            for k in range(variances.size):
                s = variances[k] / (1 + q[j] * variances[k])
                found[0, j] += given[g, k] * h[j] * s
                found[1, j] += given[g, k] * s * (1 + h[j] * h[j] * s)
    return found


@kernel
def match(
    q: Floats, h: Floats, starts: Indices, mean: Floats, variance: Floats,
    floors: Floats, tau: Floats, nu: Floats,
) -> None:  # fmt: skip
    """The sites that give each part this mean and this total variance.

    A part's site has one precision for all its weights, and no less than its floor.
    """
    for g in range(floors.size):
        span, wanted, t = range(starts[g], starts[g + 1]), 0.0, floors[g]
        for j in span:
            wanted += variance[j]
        for _ in range(30):
            total = slope = 0.0
            for j in span:
                total += 1 / (q[j] + t)
                slope += 1 / (q[j] + t) ** 2
            step = (total / wanted - 1) * total / slope  # Newton's, on 1/total
            if step < 1e-6 * t:
                break
            t += step
        for j in span:
            tau[j], nu[j] = t, mean[j] * (q[j] + t) - h[j]


@kernel
def tabulate(
    q: Floats, h: Floats, variances: Floats, given: Floats, starts: Indices,
    owners: Indices, slopes: Floats, rest: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Each coefficient's mean and SD, and its distribution function.

    Coefficient i is slopes[i]′x over its owner's weights x, plus a normal with the mean
    and variance in `rest`. It has a row of `given`, and is read at `POINTS`.
    """
    found, below = np.zeros((2, owners.size)), np.zeros((owners.size, POINTS.size))
    means, sds = np.empty(variances.size), np.empty(variances.size)
    for i, g in enumerate(owners):
        centre = square = 0.0
        for k in range(variances.size):
            mean, variance = rest[0, i], rest[1, i]
            for j in range(starts[g], starts[g + 1]):
                s = variances[k] / (1 + q[j] * variances[k])
                mean += slopes[i, j] * h[j] * s
                variance += slopes[i, j] ** 2 * s
            means[k], sds[k] = mean, math.sqrt(variance)
            centre += given[i, k] * mean
        for k in range(variances.size):
            square += given[i, k] * (sds[k] ** 2 + (means[k] - centre) ** 2)
        found[0, i], found[1, i] = centre, math.sqrt(square)
        for k in range(variances.size):
            for m in range(POINTS.size * (given[i, k] > 1e-7)):
                z = (centre + found[1, i] * POINTS[m] - means[k]) / (sds[k] + 1e-300)
                tail = math.erfc(-z / math.sqrt(2)) / 2 if abs(z) < 6 else 1.0 * (z > 0)
                below[i, m] += given[i, k] * tail
    return found, below
