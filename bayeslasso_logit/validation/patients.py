"""Who is drawn, or held out, together. A resample is a vector of row weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import BlogitError
from ..matrices import Floats, Indices, Sample

MOST_PATIENTS = 10**9  # NumPy's limit for drawing without replacement


@dataclass(frozen=True, slots=True)
class Clusters:
    """Units of whole rows: one row each, or the rows of one group."""

    weights: Floats
    unit: Indices  # of each row
    kind: Indices  # of each unit: 0 without events, 1 with both outcomes, 2 all events

    @property
    def rarer(self) -> int:
        """The number of units that hold the rarer outcome."""
        return int(min((self.kind > 0).sum(), (self.kind < 2).sum()))

    def __len__(self) -> int:
        """The number of different fits that leave one out."""
        return len(self.kind)

    def draw(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """A bootstrap sample, and the patients that it missed."""
        n = len(self.kind)
        times = np.bincount(random.integers(n, size=n), minlength=n)[self.unit]
        return self.weights * times, self.weights * (times == 0)

    def folds(self, count: int, random: np.random.Generator) -> Iterator[Floats]:
        """The held-out part of each fold, with every kind of unit dealt evenly."""
        shuffled = random.permutation(len(self.kind))
        fold = np.empty_like(shuffled)
        dealt = shuffled[self.kind[shuffled].argsort(kind="stable")]
        fold[dealt] = np.arange(len(fold)) % count
        fold = fold[self.unit]
        return (self.weights * (fold == k) for k in range(count))

    def leave_out(self, number: int) -> tuple[Floats, Indices]:
        """The weights without one unit, and its rows."""
        held = self.unit == number
        return self.weights * ~held, np.flatnonzero(held)


@dataclass(frozen=True, slots=True)
class Counts:
    """Rows that each stand for a whole number of separate patients."""

    weights: Floats
    y: Floats

    @property
    def rarer(self) -> int:
        """The number of patients with the rarer outcome."""
        return int(min(self.weights @ self.y, self.weights @ (1 - self.y)))

    def __len__(self) -> int:
        """The number of different fits that leave one out."""
        return len(self.y)

    def draw(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """A bootstrap sample, and the expected number that it missed in each row."""
        n = self.weights.sum()
        times = random.multinomial(int(n), self.weights / n).astype(float)
        return times, self.weights * (1 - 1 / self.weights) ** times

    def folds(self, count: int, random: np.random.Generator) -> Iterator[Floats]:
        """The held-out part of each fold, with each outcome dealt evenly."""
        if self.weights.sum() >= MOST_PATIENTS:
            raise BlogitError(
                f"The weights add up to {self.weights.sum():,.0f} patients, and "
                f"cross-validation takes under {MOST_PATIENTS:,}. Use the bootstrap."
            )
        left = self.weights.astype(np.int64)
        for folds_left in range(count, 0, -1):
            held = np.zeros_like(left)
            for rows in (self.y == 0, self.y == 1):
                size = left[rows].sum() // folds_left
                held[rows] = random.multivariate_hypergeometric(left[rows], size)
            left -= held
            yield held.astype(float)

    def leave_out(self, number: int) -> tuple[Floats, Indices]:
        """The weights without one patient of a row, and that row."""
        kept = self.weights.copy()
        kept[number] -= 1
        return kept, np.array([number])


def patients_of(sample: Sample, groups: Indices | None) -> Clusters | Counts:
    """The units to resample. A row with a fractional weight cannot be split."""
    n = len(sample.y)
    weights = np.ones(n) if sample.weights is None else np.array(sample.weights)
    if groups is None and weights.max() > 1 and not (weights % 1).any():
        return Counts(weights, sample.y)
    unit = np.arange(n) if groups is None else groups
    has_event = np.bincount(unit, sample.y) > 0
    has_other = np.bincount(unit, 1 - sample.y) > 0
    return Clusters(weights, unit, has_event.astype(np.intp) + ~has_other)
