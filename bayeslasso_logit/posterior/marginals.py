"""The distribution of each coefficient, as a mixture of a few tabulated ones."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..matrices import Floats, Indices, Mask
from ..runtime import kernel

SCORES = np.linspace(-4, 4, 33)  # the normal scores at which quantiles are kept


@dataclass(frozen=True, eq=False)
class Marginals:
    """Arrays have a row for each component, and a column for each coefficient.

    A component is mean + sd·z, where z has the quantiles in row `shape` of `shapes`.
    With an SD of 0 it is a point. There are three: its part is `active`, other parts
    alone move it, or it is zero.
    """

    active: Mask  # by component
    weights: Floats
    means: Floats
    sds: Floats
    shape: Indices
    shapes: Floats  # row 0 is the normal

    @property
    def inclusion(self) -> Floats:
        """The probability that each coefficient's part is not zero."""
        chance: Floats = self.weights[self.active].sum(axis=0).clip(0, 1)
        return chance

    @cached_property
    def sd(self) -> Floats:
        """The unconditional standard deviations."""
        gaps = self.means - (self.weights * self.means).sum(axis=0)
        return np.sqrt((self.weights * (self.sds**2 + gaps**2)).sum(axis=0))

    @cached_property
    def prob_positive(self) -> Floats:
        """The unconditional probabilities of a value above zero."""
        below = _below_zero(self.weights, self.means, self.sds, self.shape, self.shapes)
        return np.clip(1 - below, 0, 1)

    def limits(self, level: float, places: Indices) -> tuple[Floats, Floats]:
        """The shortest interval that holds the conditional and unconditional ones."""
        tail = max((1 - level) / 2, 1e-12)
        parts = self.means, self.sds, self.shape, self.shapes, places
        given = (self.weights + 1e-300) * self.active[:, None]
        low, high = (
            [quantiles(weights, *parts, share) for weights in (given, self.weights)]
            for share in (tail, 1 - tail)
        )
        return np.minimum(*low), np.maximum(*high)


def tabulated(
    chance: Floats, atom: Floats, moments: Floats, tables: dict[int, Floats]
) -> Marginals:
    """One posterior. `atom` is the chance of zero given that the part is not active.

    `moments` is the mean and the SD, each given active, and then given neither active
    nor zero. `tables` has quantiles at `SCORES`, by place in a flattened mean.
    """
    means, sds = np.concatenate([moments, np.zeros((2, 1, chance.size))], axis=1)
    shape, places = np.zeros(means.shape, np.intp), np.array([*tables], np.intp)
    shape.flat[places] = np.arange(1, places.size + 1)
    found = np.reshape([*tables.values()], (-1, SCORES.size))
    scaled = (found - means.flat[places][:, None]) / sds.flat[places][:, None]
    shapes = np.vstack([SCORES, np.maximum.accumulate(scaled, axis=1)])
    weights = np.array([chance, (1 - chance) * (1 - atom), (1 - chance) * atom])
    return Marginals(np.array([True, False, False]), weights, means, sds, shape, shapes)


@kernel
def _below(
    weights: Floats, means: Floats, sds: Floats, shape: Indices, shapes: Floats,
    j: int, x: float,
) -> float:  # fmt: skip
    """The probability that coefficient j is x or less."""
    below = total = 0.0
    for c in range(weights.shape[0]):
        total += weights[c, j]
        if sds[c, j] == 0.0:
            below += weights[c, j] * (x >= means[c, j])
            continue
        z, table, i = (x - means[c, j]) / sds[c, j], shapes[shape[c, j]], 0
        while i < SCORES.size - 2 and table[i + 1] < z:
            i += 1
        share = (z - table[i]) / (table[i + 1] - table[i] + 1e-12)
        score = SCORES[i] + share * (SCORES[1] - SCORES[0])
        below += weights[c, j] * math.erfc(-score / math.sqrt(2)) / 2
    return below / total


@kernel
def _below_zero(
    weights: Floats, means: Floats, sds: Floats, shape: Indices, shapes: Floats
) -> Floats:
    found = np.empty(weights.shape[1])
    for j in range(found.size):
        found[j] = _below(weights, means, sds, shape, shapes, j, 0.0)
    return found


@kernel
def quantiles(
    weights: Floats, means: Floats, sds: Floats, shape: Indices, shapes: Floats,
    places: Indices, share: float,
) -> Floats:  # fmt: skip
    """By bisection. The first cut is at zero, where there may be an atom."""
    found = np.empty(places.size)
    for i, j in enumerate(places):
        reach = 0.0
        for c in range(weights.shape[0]):
            reach = max(reach, abs(means[c, j]) + 100 * sds[c, j])
        low, high = -reach, reach
        for _ in range(48):
            x = (low + high) / 2
            if _below(weights, means, sds, shape, shapes, j, x) < share:
                low = x
            else:
                high = x
        found[i] = high
    return found
