"""The compiled loops: moments of one site at a time, and quantiles of a marginal.

A site is a Gaussian exp(−τx²/2 + νx) that stands in for one factor of the posterior.
Its cavity N(m, v) is the marginal without it, and the tilted density is the cavity
times the true factor. Expectation propagation gives the marginal the tilted moments.
"""

import math

import numpy as np
from scipy.special import erfcx

from ..matrices import Floats
from ..runtime import kernel

ROOT_2PI = math.sqrt(2 * math.pi)

# Gauss-Hermite nodes, for a cavity that is narrow beside the logistic curve.
NODES, MASSES = np.polynomial.hermite_e.hermegauss(5)
MASSES = MASSES / ROOT_2PI

# For a wide cavity, σ(η)ᵃ = exp(a·min(η, 0))·(1 + t)⁻ᵃ with t = exp(−|η|). A quartic in
# t is within 1e-3 of the second factor and exact in both tails, so an outlier is safe.
KNOTS = (1 - np.cos(np.linspace(0, np.pi, 5))) / 2
TO_QUARTIC = np.linalg.inv(np.vander(KNOTS, increasing=True))
QUARTIC = TO_QUARTIC @ (1 / (1 + KNOTS))


def _smooth_mills(t: Floats) -> Floats:
    x = 4 * (1 + t) / (1 - t)
    ratio: Floats = (x + 4) * ROOT_2PI / 2 * erfcx(x / math.sqrt(2))
    return ratio


# Mills' ratio times x + 4, as a polynomial in (x − 4)/(x + 4), for x from 0 to 20.
# It is good to 1e-13, and several times faster than erfc.
MILLS = (
    np.polynomial.Chebyshev.interpolate(_smooth_mills, 17, (-1, 2 / 3))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .copy()
)


@kernel
def half_line(x: float, shift: float, one: float) -> tuple[float, float, float, float]:
    """one·∫ tᵏ·exp(−xt − t²/2) dt over t > 0 for k = 0 to 3, with one = exp(−shift)."""
    if x > 20:  # the recurrence below cancels
        r = 1 / (x * x)
        return (
            one / x * (1 - r * (1 - r * (3 - r * (15 - 105 * r)))),
            one * r * (1 - r * (3 - r * (15 - r * (105 - 945 * r)))),
            one * r / x * (2 - r * (12 - r * (90 - 840 * r))),
            one * r * r * (6 - r * (60 - 630 * r)),
        )
    inverse, i0 = 1 / (abs(x) + 4), 0.0
    for k in range(MILLS.size):
        i0 = i0 * (1 - 8 * inverse) + MILLS[k]
    i0 *= one * inverse
    if x < 0:
        i0 = ROOT_2PI * math.exp(x * x / 2 - shift) - i0
    i1 = one - x * i0
    i2 = i0 - x * i1
    return i0, i1, i2, 2 * i1 - x * i2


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
def site_integral(m: float, v: float, tau: float, nu: float) -> float:
    """log ∫ N(x; m, v)·exp(−τx²/2 + νx) dx."""
    gain = 1 + v * tau
    return ((2 * m * nu + v * nu * nu - m * m * tau) / gain - math.log(gain)) / 2


@kernel
def update_priors(
    mean: Floats, variance: Floats, lam: Floats, sites: Floats, step: float
) -> tuple[float, float, float]:
    """Move the Laplace sites; `sites` has rows τ, ν, and the cavity's m and v.

    Returns the largest standardised mismatch, the sites' part of the log evidence as
    they stood, and the slope of the log evidence in log b. λ = 0 is a flat prior.
    """
    error = evidence = slope = 0.0
    for j in range(mean.size):
        tau, nu = sites[0, j], sites[1, j]
        if lam[j] == 0:
            sites[2, j], sites[3, j] = mean[j], variance[j]
            continue
        rest = max(1 - tau * variance[j], 1e-10)
        m, v = (mean[j] - nu * variance[j]) / rest, variance[j] / rest
        log_mass, new_mean, new_variance, size = laplace_tilted(m, v, lam[j])
        evidence += math.log(lam[j] / 2) + log_mass - site_integral(m, v, tau, nu)
        slope += lam[j] * size - 1
        error = max(error, abs(new_mean - mean[j]) / math.sqrt(new_variance))
        error = max(error, abs(variance[j] / new_variance - 1) / 2)
        floor = 1e-4 * min(lam[j] * lam[j], 1 / new_variance)
        new_tau = max(1 / new_variance - 1 / v, floor)
        new_nu = new_mean * (new_tau + 1 / v) - m / v
        sites[0, j], sites[1, j] = (
            tau + step * (new_tau - tau),
            nu + step * (new_nu - nu),
        )
        sites[2, j], sites[3, j] = m, v
    return error, evidence, slope


@kernel
def tight_tilted(m: float, v: float, power: float) -> tuple[float, ...]:
    """log ∫ N(η; m, v)·σ(η)^power dη and three derivatives in m, for v near 0."""
    odds = math.exp(-abs(m))
    right, wrong = 1 / (1 + odds), odds / (1 + odds)
    log_mass = power * (min(m, 0.0) + math.log(right))
    if m < 0:
        right, wrong = wrong, right
    d1, d2 = power * wrong, -power * right * wrong
    d3, d4 = d2 * (wrong - right), d2 * (1 - 6 * right * wrong)
    return (
        log_mass + v * (d2 + d1 * d1) / 2,
        d1 + v * (d3 / 2 + d1 * d2),
        d2 + v * (d4 / 2 + d2 * d2 + d1 * d3),
        d3,
    )


@kernel
def narrow_tilted(m: float, v: float, power: float) -> tuple[float, ...]:
    """The same by quadrature, for v up to 1."""
    near = min(max(m, -40.0), 40.0)  # beyond this, log σ is a straight line
    u = math.sqrt(v)
    mass = d1 = d2 = d3 = 0.0
    for k in range(NODES.size):
        odds = math.exp(-near - u * NODES[k])
        right = 1 / (1 + odds)
        wrong = odds * right
        f = MASSES[k] * right
        if power != 1:
            f *= math.exp((power - 1) * math.log(right))
        g, h = power * wrong, -power * right * wrong
        mass += f
        d1 += f * g
        d2 += f * (g * g + h)
        d3 += f * (g * g * g + 3 * g * h + h * (wrong - right))
    d1, d2, d3 = d1 / mass, d2 / mass, d3 / mass
    log_mass = math.log(mass) + power * min(m - near, 0.0)
    return log_mass, d1, d2 - d1 * d1, d3 - 3 * d1 * d2 + 2 * d1 * d1 * d1


@kernel
def wide_tilted(m: float, v: float, power: float) -> tuple[float, ...]:
    """The same for v above 1, as a sum over half-lines."""
    u = math.sqrt(v)
    z = m / u
    shift = min(-z, z + power * u, 0.0) ** 2 / 2
    one = math.exp(-shift)
    mass = t1 = t2 = t3 = 0.0
    for k in range(KNOTS.size):
        c = QUARTIC[k]
        if power != 1:
            c = 0.0
            for i in range(KNOTS.size):
                c += TO_QUARTIC[k, i] * (1 + KNOTS[i]) ** -power
        a0, a1, a2, a3 = half_line(k * u - z, shift, one)
        b0, b1, b2, b3 = half_line((k + power) * u + z, shift, one)
        mass += c * (a0 + b0)
        t1 += c * (a1 - b1)
        t2 += c * (a2 + b2)
        t3 += c * (a3 - b3)
    t1, t2, t3 = t1 / mass, t2 / mass, t3 / mass
    return (
        math.log(mass / ROOT_2PI) + shift - z * z / 2,
        (t1 - z) / u,
        (t2 - t1 * t1 - 1) / v,
        (t3 - 3 * t1 * t2 + 2 * t1 * t1 * t1) / (u * v),
    )


@kernel
def tilt_rows(
    mean: Floats, variance: Floats, rows: Floats, sites: Floats, out: Floats
) -> None:
    """Propose logistic sites, given each row's marginal without its offset.

    `rows` has columns sign, offset and weight, and `sites` has τ and ν. A weight above
    1 is that many equal sites, of which the cavity lacks one; a weight below 1 is a
    power of the likelihood. `out` gets the new τ and ν, the standardised mismatches in
    mean and SD, the cavity's m and v, the log of the tilted integral, and the tilted
    third cumulant over the cube of the variance.
    """
    for i in range(mean.size):
        sign, offset, weight = rows[i, 0], rows[i, 1], rows[i, 2]
        power, copies = min(weight, 1.0), max(weight, 1.0)
        tau, nu = sites[i, 0] / copies, sites[i, 1] / copies
        rest = max(1 - tau * variance[i], 1e-10)
        m, v = (mean[i] - nu * variance[i]) / rest, variance[i] / rest
        margin = sign * (m + offset)
        # Far on the right side, a row says nothing however wide its cavity.
        if v < 0.05 or margin > 16 + min(v / 2, 6 * math.sqrt(v)):
            log_mass, d1, d2, d3 = tight_tilted(margin, min(v, 0.05), power)
        elif v <= 1:
            log_mass, d1, d2, d3 = narrow_tilted(margin, v, power)
        else:
            log_mass, d1, d2, d3 = wide_tilted(margin, v, power)
        d2 = min(d2, 0.0)
        gain = 1 / max(1 + v * d2, 1e-10)
        new_tau, new_nu = -d2 * gain, (sign * d1 - m * d2) * gain
        pull = new_nu - nu - (new_tau - tau) * mean[i]
        out[i, 0], out[i, 1] = copies * new_tau, copies * new_nu
        out[i, 2] = pull * math.sqrt(copies * variance[i])
        out[i, 3] = (new_tau - tau) * variance[i] * math.sqrt(copies) / 2
        out[i, 4], out[i, 5], out[i, 6] = m, v, log_mass
        out[i, 7] = copies * sign * d3 * gain * gain * gain


@kernel
def row_evidence(rows: Floats, sites: Floats, tilted: Floats) -> Floats:
    """Each row's part of the log evidence: its tilted integral over its site's."""
    parts = np.empty(rows.shape[0])
    for i in range(rows.shape[0]):
        copies = max(rows[i, 2], 1.0)
        tau, nu = sites[i, 0] / copies, sites[i, 1] / copies
        own = site_integral(tilted[i, 4], tilted[i, 5], tau, nu)
        parts[i] = copies * (tilted[i, 6] - own)
    return parts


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
