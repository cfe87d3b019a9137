"""Compiled loops over weights: optimality, and the path of the quadratic model."""

import math

import numpy as np

from ..matrices import Floats, Indices, Mask
from ..runtime import kernel

_IDLE = 2.0  # in place of a sign: the column is not active
_SETTLE, _UP, _DOWN, _BEYOND = range(4)  # the legs of `follow`


@kernel
def size(w: Floats, penalised: Mask, sigma: float) -> tuple[float, int, float]:
    """N̂ = Σ(1 − exp(−w²/2σ²)), equation (5); N; and R = Σ|w|."""
    n_hat, count, l1_norm = 0.0, 0, 0.0
    for j in range(w.size):
        if penalised[j] and w[j] != 0.0:
            exponent = 0.5 * (w[j] / sigma) ** 2
            n_hat += 1.0 if exponent > 37.0 else -math.expm1(-exponent)
            count += 1
            l1_norm += abs(w[j])
    return n_hat, count, l1_norm


@kernel
def violation(
    w: Floats, gradient: Floats, free: Mask, penalised: Mask, lam: float, slack: Floats
) -> float:
    """The largest breach of the lasso's optimality conditions, beyond `slack`."""
    worst = 0.0
    for j in range(w.size):
        breach = abs(gradient[j]) if free[j] else 0.0
        if penalised[j] and w[j] == 0.0:
            breach = abs(gradient[j]) - lam
        elif penalised[j]:
            breach = abs(gradient[j] + (lam if w[j] > 0.0 else -lam))
        if not breach - slack[j] <= worst:  # so that NaN counts as a breach
            worst = breach - slack[j] if breach == breach else np.inf
    return worst


@kernel
def _forward(factor: Floats, count: int, v: Floats) -> None:
    """Overwrite v with the solution of Lz = v."""
    for i in range(count):
        total = v[i]
        for m in range(i):
            total -= factor[i, m] * v[m]
        v[i] = total / factor[i, i]


@kernel
def _append(H: Floats, factor: Floats, active: Indices, count: int, j: int) -> None:
    """Extend the Cholesky factor of H on the active columns by column j."""
    row = factor[count]
    for m in range(count):
        row[m] = H[j, active[m]]
    _forward(factor, count, row)
    pivot = H[j, j]
    for m in range(count):
        pivot -= row[m] * row[m]
    # The floor lets a dependent column in, to displace another.
    row[count] = math.sqrt(max(pivot, 1e-13 * H[j, j] + 1e-200))
    active[count] = j


@kernel
def _remove(factor: Floats, active: Indices, count: int, j: int) -> None:
    """Take column j out of the Cholesky factor, by Givens rotations."""
    place = 0
    while active[place] != j:
        place += 1
    for i in range(place, count - 1):
        active[i] = active[i + 1]
        for m in range(i + 2):
            factor[i, m] = factor[i + 1, m]
    for m in range(place, count - 1):
        length = math.sqrt(factor[m, m] ** 2 + factor[m, m + 1] ** 2)
        cos, sin = factor[m, m] / length, factor[m, m + 1] / length
        for i in range(m, count - 1):
            left, right = factor[i, m], factor[i, m + 1]
            factor[i, m] = cos * left + sin * right
            factor[i, m + 1] = cos * right - sin * left


@kernel
def _crossing(
    x: Floats,
    rate: Floats,
    work: Floats,
    penalised: Mask,
    stretch: tuple[float, float, float],
    model: tuple[float, float, float, float],
    below: bool,
) -> float:
    """How far along a straight stretch "N̂ > λR" stops being `below`; −1 if never.

    The model is exact to first order at its origin, so N̂ must clear λR by a margin of
    second order. A root that the model only just misses is then visited.
    """
    lam, speed, length = stretch
    sigma, origin, origin_norm, caution = model
    near, far, stride, halvings = 0.0, 0.0, 0.005 * lam, 0
    while halvings < 36:
        at = 0.5 * (near + far) if halvings else min(near + stride, length)
        for j in range(x.size):
            work[j] = x[j] + at * rate[j]
        n_hat, _, l1_norm = size(work, penalised, sigma)
        here = lam + speed * at
        margin = caution * abs(math.log(here / origin) * (l1_norm - origin_norm))
        excess = n_hat - here * (l1_norm + margin)
        if (excess > 0.0) != below:
            far, halvings = at, halvings + 1
        elif halvings:
            near, halvings = at, halvings + 1
        elif at < length:  # a dip that only just reaches zero is narrow
            near = at
            stride = here * min(0.005 + 0.15 * abs(excess) / math.sqrt(1 + n_hat), 0.4)
        else:
            return -1.0
    return far


@kernel
def follow(
    H: Floats,
    x: Floats,
    gradient: Floats,
    penalised: Mask,
    origin: float,
    sigma: float,
    reach: float,
    settled: float,
    caution: float,
    scan: bool,
    active: Indices,
    space: Floats,
) -> tuple[float, float]:
    """Minimise the quadratic model plus λR, for the weights and λ together.

    The minimiser is piecewise linear in the gradient and in λ, so it is followed
    exactly from kink to kink: from `x` to the minimiser at λ = `origin`; up while
    N̂ > λR; then down to the first root or, with `scan`, the lowest. λ changes by
    no more than the factor `reach`, and goes that far down if a root lies beyond.
    It stays put unless the first leg's Newton decrement is under `settled`.

    `active` and `space`, of k and (k + 9) × k entries, are scratch. The weights end
    in `space[0]`. Returns λ, and the Newton decrement at `origin`.
    """
    k = x.size
    best, limit, sign, pull, error = space[0], space[1], space[2], space[3], space[4]
    rate, drift, step, work, factor = space[5], space[6], space[7], space[8], space[9:]
    count, leg, barred = np.intp(0), np.intp(_SETTLE), -1
    lam, found, decrement, left, speed = origin, origin, 0.0, 1.0, 0.0

    # Pretend that x is optimal, with `pull` as minus its gradient, and pay the `error`
    # back over the first leg.
    largest = origin
    for j in range(k):
        if penalised[j] and x[j] == 0.0:
            largest = max(largest, abs(gradient[j]))
    for j in range(k):
        if penalised[j] and x[j] == 0.0:
            sign[j], pull[j] = _IDLE, -0.999 * gradient[j] * origin / largest
        else:
            sign[j] = math.copysign(1.0, x[j]) if penalised[j] else 0.0
            pull[j] = origin * sign[j]
            _append(H, factor, active, count, j)
            count += 1
        error[j] = -gradient[j] - pull[j]

    below, l1_norm = origin < 0.0, 0.0
    for _ in range(50 * k + 50):
        # Along a stretch λ moves at `speed`, x at `rate` and the pull at `drift`.
        for i in range(count):
            step[i] = error[active[i]] - speed * sign[active[i]]
        _forward(factor, count, step)
        for j in range(k):
            rate[j], drift[j] = 0.0, error[j]
        curvature = 0.0
        for i in range(count - 1, -1, -1):
            value, column = step[i] / factor[i, i], active[i]
            rate[column] = value
            curvature += value * error[column]
            for m in range(i):
                step[m] -= value * factor[i, m]
            for j in range(k):
                drift[j] -= value * H[column, j]

        # It ends where a weight reaches zero, a pull reaches ±λ, or N̂ crosses λR.
        length, kink, side = left, -1, 0.0
        for j in range(k):
            if sign[j] == _IDLE:
                for edge in (-1.0, 1.0):
                    closing = edge * drift[j] - speed
                    room = max(lam - edge * pull[j], 0.0)
                    if room < length * closing and (j != barred or room > 1e-9 * lam):
                        length, kink, side = room / closing, j, edge
            elif sign[j] * rate[j] < 0.0 and abs(x[j]) < length * abs(rate[j]):
                length, kink, side = abs(x[j] / rate[j]), j, _IDLE
        crossed = False
        if leg != _SETTLE:
            stretch, model = (lam, speed, length), (sigma, origin, l1_norm, caution)
            at = _crossing(x, rate, work, penalised, stretch, model, below)
            if at >= 0.0:
                length, kink, crossed, below = at, -1, True, not below

        lam, left, barred = lam + speed * length, left - length, kink
        decrement += length * curvature
        for j in range(k):
            x[j] += length * rate[j]
            pull[j] += length * drift[j]
        if kink >= 0 and side == _IDLE:
            _remove(factor, active, count, kink)
            count, sign[kink], x[kink] = count - 1, _IDLE, 0.0
        elif kink >= 0:
            _append(H, factor, active, count, kink)
            count, sign[kink] = count + 1, side
        if leg < _DOWN or crossed or not below:
            found = origin / reach if leg == _BEYOND else lam
            for j in range(k):
                best[j] = limit[j] if leg == _BEYOND else x[j]
        if kink >= 0 or (crossed and scan and leg == _DOWN):
            continue

        if leg == _SETTLE and decrement < settled:
            for j in range(k):
                error[j] = 0.0
            n_hat, _, l1_norm = size(x, penalised, sigma)
            below = n_hat > lam * l1_norm
            leg, speed = (_UP, 1.0) if below else (_DOWN, -1.0)
            left = origin * (reach - 1.0 if below else 1.0 - 1.0 / reach)
        elif leg == _UP and scan:
            leg, speed, left, below = _DOWN, -1.0, lam - origin / reach, True
        elif leg == _DOWN and scan and below:
            leg, left = _BEYOND, lam * (1.0 - 1e-6)
            for j in range(k):
                limit[j] = x[j]
        else:
            break
    return found, decrement
