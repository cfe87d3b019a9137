"""The marginals of a version 1 posterior: normal cavities times a Laplace prior."""

import math

import numpy as np

from ..matrices import Floats
from ..posterior.row_kernels import ROOT_2PI, half_line
from ..runtime import kernel


@kernel
def laplace_tilted(m: float, v: float, lam: float) -> tuple[float, ...]:
    """N(m, v)·exp(−λ|w|): the log of its integral, its mean, variance and E|w|."""
    u = math.sqrt(v)
    z = m / u
    shift = min(lam * u - abs(z), 0.0) ** 2 / 2
    one = math.exp(-shift)
    a0, a1, a2, _ = half_line(lam * u - z, shift, one)
    b0, b1, b2, _ = half_line(lam * u + z, shift, one)
    mass = a0 + b0
    mean = (a1 - b1) / mass
    return (
        math.log(mass / ROOT_2PI) + shift - z * z / 2,
        u * mean,
        v * ((a2 + b2) / mass - mean * mean),
        u * (a1 + b1) / mass,
    )


@kernel
def distribution(x: float, parts: Floats, bend: float) -> tuple[float, float]:
    """The distribution function and density at x of a mixture of tilted densities.

    `parts` has a row (weight, m, u, λ, log integral, mean, SD) for each. `bend` skews
    each one by the map that turns a normal into a log-normal of equal mean and SD.
    """
    below = density = 0.0
    stretch = math.sqrt(math.expm1(bend * bend)) / abs(bend) * bend
    for g in range(parts.shape[0]):
        weight, m, u, lam = parts[g, 0], parts[g, 1], parts[g, 2], parts[g, 3]
        mean, sd = parts[g, 5], parts[g, 6]
        excess = stretch * (x - mean) / sd
        if excess <= -1:
            below += weight if bend < 0 else 0.0
            continue
        w = mean + sd * (math.log1p(excess) / bend + bend / 2)
        away = (w - m) / u if w > 0 else (m - w) / u
        shift = min(lam * u + away, 0.0) ** 2 / 2
        log_height = -lam * abs(w) - away * away / 2 - parts[g, 4]
        tail = half_line(lam * u + away, shift, math.exp(-shift))[0]
        tail *= math.exp(log_height + shift)
        below += weight * (1 - tail / ROOT_2PI if w > 0 else tail / ROOT_2PI)
        density += weight * math.exp(log_height) / (u * (1 + excess))
    return below, density * stretch / (bend * ROOT_2PI)


@kernel
def summarise(
    table: Floats, weights: Floats, bends: Floats, shares: Floats, out: Floats
) -> None:
    """Give each marginal's SD, P(w > 0), and the quantiles at `shares`.

    `table[j, g]` is the cavity's m and v, and λ, for coefficient j at node g.
    """
    parts = np.empty((weights.size, 7))
    for j in range(bends.size):
        centre = spread = 0.0
        for g in range(weights.size):
            m, v, lam = table[j, g, 0], table[j, g, 1], table[j, g, 2]
            log_mass, mean, variance, _ = laplace_tilted(m, v, lam)
            parts[g, 0], parts[g, 1], parts[g, 2] = weights[g], m, math.sqrt(v)
            parts[g, 3], parts[g, 4], parts[g, 5] = lam, log_mass, mean
            parts[g, 6] = math.sqrt(variance)
            centre += weights[g] * mean
        for g in range(weights.size):
            spread += weights[g] * (parts[g, 6] ** 2 + (parts[g, 5] - centre) ** 2)
        sd = math.sqrt(spread)
        bend = bends[j] if abs(bends[j]) > 1e-9 else 1e-9
        out[j, 0] = sd
        out[j, 1] = min(max(1 - distribution(0 * sd, parts, bend)[0], 0.0), 1.0)
        for k in range(shares.size):
            # Newton's method inside the bracket of Chebyshev's inequality, widened.
            share = shares[k]
            low = centre - 2 * sd / math.sqrt(share)
            high = centre + 2 * sd / math.sqrt(1 - share)
            x = centre + sd * math.log(share / (1 - share)) / 2
            for _ in range(200):
                below, density = distribution(x, parts, bend)
                low, high = (x, high) if below < share else (low, x)
                move = (share - below) / density
                if abs(move) < 1e-7 * sd or high - low < 1e-7 * sd:
                    break
                x = x + move if low < x + move < high else (low + high) / 2
            out[j, 2 + k] = x
