"""Compiled loops over parts of several weights.

To second order, a part's penalty λ·√d·‖w‖ is a lasso penalty on its length along w,
plus a ridge of λ/r across w. A reflection that turns w, or the gradient of a part that
is zero, into the part's first axis thus leaves a problem that the homotopy solves.
"""

import math

from ..matrices import Floats, Indices, Mask
from ..runtime import inner_kernel, lean_kernel

BLOCK_STEPS, HALVINGS = 4, 8


@inner_kernel
def _length(values: Floats, places: Indices) -> float:
    squares = 0.0
    for j in places:
        squares += values[j] * values[j]
    return math.sqrt(squares)


@inner_kernel
def _reflect(values: Floats, places: Indices, mirror: Floats) -> None:
    along = 0.0
    for j in places:
        along += mirror[j] * values[j]
    for j in places:
        values[j] -= along * mirror[j]


@inner_kernel
def _move(H: Floats, x: Floats, slope: Floats, j: int, value: float) -> None:
    """Set one weight, and keep `slope` the model's gradient."""
    step = value - x[j]
    if step != 0.0:
        x[j], line = value, H[j]
        for i in range(x.size):
            slope[i] += step * line[i]


@inner_kernel
def _sweep(
    members: Indices, starts: Indices, sizes: Floats, penalised: Mask,
    lam: float, H: Floats, x: Floats, slope: Floats, pull: Floats,
) -> None:  # fmt: skip
    """Lower the model in each part of several weights, by proximal gradient steps.

    Newton's method alone cannot turn a part that is nearly zero, or make it zero.
    """
    for g in range(sizes.size):
        places, cut = members[starts[g] : starts[g + 1]], lam * math.sqrt(sizes[g])
        if places.size == 1 or not penalised[places[0]]:
            continue
        bound = 1e-200
        for j in places:
            pull[j] = -slope[j]
            for i in places:
                pull[j] += H[j, i] * x[i]
                bound += H[j, i] * H[j, i]
        bound, stays = math.sqrt(bound), _length(pull, places) > cut
        for _ in range(BLOCK_STEPS if stays else 1):
            for j in places:
                pull[j] = x[j] - slope[j] / bound
            share = max(1 - cut / bound / (_length(pull, places) + 1e-300), 0.0)
            for j in places:
                _move(H, x, slope, j, share * pull[j] if stays else 0.0)


@inner_kernel
def _norm(
    members: Indices, starts: Indices, sizes: Floats, penalised: Mask, x: Floats
) -> float:
    total = 0.0
    for g in range(sizes.size):
        if penalised[members[starts[g]]]:
            total += math.sqrt(sizes[g]) * _length(
                x, members[starts[g] : starts[g + 1]]
            )
    return total


@lean_kernel
def to_radial(
    members: Indices, starts: Indices, sizes: Floats, penalised: Mask,
    lam: float, H: Floats, state: Floats, radial: Mask,
) -> float:  # fmt: skip
    """Sweep, and turn the model in place: a part's first weight becomes ±d·r.

    Rows 0 and 1 of `state` are the weights and the gradient. Rows 2 and 3 get them as
    turned, and 4 the sizes that the homotopy takes. Three more rows are scratch.
    `radial` gets the turned weights that are penalised. Returns the sweep's decrement.
    """
    x, slope, size, mirror, line = state[2], state[3], state[4], state[5], state[6]
    for j in range(x.size):
        x[j], slope[j], radial[j] = state[0, j], state[1, j], penalised[j]
    _sweep(members, starts, sizes, penalised, lam, H, x, slope, line)
    decrement = 0.0
    for j in range(x.size):
        decrement += (x[j] - state[0, j]) * (slope[j] - state[1, j])
        state[0, j], state[1, j] = x[j], slope[j]
    for g in range(sizes.size):
        places, root = members[starts[g] : starts[g + 1]], math.sqrt(sizes[g])
        first, length = places[0], _length(x, places)
        size[first] = sizes[g]
        if places.size == 1:
            continue
        axis = x if length else slope
        norm = _length(axis, places) + 1e-300
        for j in places:
            mirror[j] = axis[j] / norm
        mirror[first] += math.copysign(1.0, mirror[first])
        norm = _length(mirror, places) / math.sqrt(2.0)
        for j in places:
            mirror[j] /= norm
        _reflect(x, places, mirror)
        _reflect(slope, places, mirror)
        for i in range(x.size):
            _reflect(H[i], places, mirror)
            H[i, first] /= root
            line[i] = 0.0
        for j in places:
            for i in range(x.size):
                line[i] += mirror[j] * H[j, i]
        for j in places:
            unit = 1 / root if j == first else 1.0
            for i in range(x.size):
                H[j, i] = (H[j, i] - mirror[j] * line[i]) * unit
            if j != first:
                x[j], radial[j], size[j] = 0.0, False, 1.0 if length else 0.0
                H[j, j] += lam * root / length if length else 0.0
        x[first], slope[first] = x[first] * root, slope[first] / root
    return decrement


@lean_kernel
def from_radial(
    members: Indices, starts: Indices, sizes: Floats, penalised: Mask,
    lam: float, H: Floats, state: Floats, target: Floats,
) -> None:  # fmt: skip
    """Turn `target` back, and go towards it as far as lowers the model, with a sweep.

    `H` is as it was before the turn. The result is left in row 2 of `state`.
    """
    start, first, x, slope, mirror = state[0], state[1], state[2], state[3], state[5]
    for g in range(sizes.size):
        places = members[starts[g] : starts[g + 1]]
        if places.size > 1:
            target[places[0]] /= math.sqrt(sizes[g])
            _reflect(target, places, mirror)
    before = lam * _norm(members, starts, sizes, penalised, start)
    for halvings in range(HALVINGS + 1):
        share = 0.5**halvings if halvings < HALVINGS else 0.0
        for j in range(x.size):
            x[j], slope[j] = start[j], first[j]
        for j in range(x.size):
            _move(H, x, slope, j, share * target[j] + (1 - share) * start[j])
        _sweep(members, starts, sizes, penalised, lam, H, x, slope, state[6])
        change = lam * _norm(members, starts, sizes, penalised, x) - before
        for j in range(x.size):
            change += (x[j] - start[j]) * (slope[j] + first[j]) / 2
        if change <= 1e-13 * before:
            break


@lean_kernel
def shrink(
    members: Indices,
    starts: Indices,
    sizes: Floats,
    penalised: Mask,
    lam: float,
    diagonal: Floats,
    w: Floats,
) -> None:
    """Replace the pull in `w` by the minimiser of w′Dw/2 − pull′w + λR.

    That is pull·r/(D·r + λ), where r solves Σ (pull/(D·r + λ))² = d in each part.
    """
    for g in range(sizes.size):
        places = members[starts[g] : starts[g + 1]]
        if places.size == 1:
            j = places[0]
            cut = min(max(w[j], -lam), lam) if penalised[j] else 0.0
            w[j] = (w[j] - cut) / diagonal[j]
            continue
        r = 0.0
        for _ in range(50 * (_length(w, places) > lam * math.sqrt(sizes[g]))):
            total = slope = 0.0
            for j in places:
                inverse = 1 / (diagonal[j] * r + lam)
                total += (w[j] * inverse) ** 2
                slope += (w[j] * inverse) ** 2 * inverse * diagonal[j]
            # Newton's method on 1/√total, which is concave and nearly straight.
            step = (math.sqrt(total / sizes[g]) - 1) * total / slope
            r += step
            if step <= 1e-13 * r:
                break
        for j in places:
            w[j] *= r / (diagonal[j] * r + lam)
