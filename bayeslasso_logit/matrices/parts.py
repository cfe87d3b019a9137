"""The parts that the penalty selects whole: single weights, or a term's several."""

from typing import NamedTuple

import numpy as np

from ..sample import Floats, Indices


class Parts(NamedTuple):
    """Every weight, the intercept too, belongs to one part.

    Part g has the weights `members[starts[g]:starts[g + 1]]`, and counts as
    d = `sizes[g]` columns. Its root mean square weight is r = ‖w‖/√d.
    """

    of: Indices  # the part of each weight
    members: Indices
    starts: Indices
    sizes: Floats

    @classmethod
    def single(cls, count: int) -> "Parts":
        """Each weight a part of its own."""
        starts, sizes = np.arange(count + 1), np.empty(count)
        sizes.fill(1.0)
        return cls(starts[:-1], starts[:-1], starts, sizes)

    @classmethod
    def led_by(cls, leaders: Indices, sizes: Floats) -> "Parts":
        """From each weight's first fellow in its part, and d at those leaders."""
        leads = leaders == np.arange(leaders.size)
        of = (leads.cumsum() - 1)[leaders]
        starts = np.zeros(np.count_nonzero(leads) + 1, np.intp)
        np.bincount(of).cumsum(out=starts[1:])
        return cls(of, of.argsort(kind="stable"), starts, sizes[leads])

    @property
    def grouped(self) -> bool:
        """Whether any part has several weights."""
        return self.sizes.size < self.of.size

    @property
    def widths(self) -> Indices:
        """The number of weights in each part."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def leaders(self) -> Indices:
        """The first weight of each part."""
        return self.members[self.starts[:-1]]

    def rms(self, values: Floats) -> Floats:
        """‖values‖/√d of each part, once for each of its weights."""
        if not self.grouped:
            return np.abs(values)
        return np.sqrt(np.bincount(self.of, values * values) / self.sizes)[self.of]

    def norm(self, w: Floats) -> float:
        """R = Σ d·r over all parts."""
        return float(np.sqrt(np.bincount(self.of, w * w) * self.sizes).sum())

    def bend(self, w: Floats, columns: Indices) -> Floats:
        """The Hessian of R on `columns`, whole nonzero parts: (I − uu′)/r in each."""
        of, r = self.of[columns], self.rms(w)[columns]
        u = w[columns] / (r * np.sqrt(self.sizes[of]))
        within: Floats = np.eye(of.size) - (of[:, None] == of) * np.outer(u, u)
        return within / r
