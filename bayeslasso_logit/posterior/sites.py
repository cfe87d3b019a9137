"""The rows' sites, and the step from one set of them to the next."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..matrices import Floats

MEMORY = 4
PATIENCE = 15  # sweeps after which the steps become more cautious


@dataclass(frozen=True, slots=True)
class RowSites:
    """The sites' sums and their part of the log evidence.

    The sites themselves are here only where the rows are in memory.
    """

    precision: Any  # Z′diag(τᵢ)Z; None for wide data
    shift: Floats  # Z′νᵢ
    evidence: float
    error: float = 0.0  # the largest standardised mismatch before the last update
    sites: Any = None  # τ and ν
    tilted: Any = None  # what `tilt_rows` last proposed
    secants: tuple[Floats, ...] = ()  # differences between recent proposals

    def towards(self, new: "RowSites", step: float) -> "RowSites":
        """`new`, with its sites and sums only part of the way there."""
        names = ("precision", "shift", "evidence", "sites")
        pairs = {name: (getattr(self, name), getattr(new, name)) for name in names}
        mixed = {k: a + step * (b - a) for k, (a, b) in pairs.items() if a is not None}
        return replace(new, **mixed)


def damping(sweep: int) -> float:
    """The share of a plain update to take, after this many sweeps at one node."""
    return max(0.7 ** (sweep // PATIENCE), 0.2)


def next_sites(
    old: RowSites, tilted: Floats, sweep: int
) -> tuple[Floats, tuple[Floats, ...]]:
    """New sites from a proposal, by Anderson's acceleration, and its new secants.

    All rows move at once, so rows that say the same thing overshoot together, while
    near separation the coefficients creep. Recent proposals are mixed so that their
    mismatches cancel. Secants stay useful from one value of b to the next.
    """
    proposal, secants = tilted[:, :2].copy(), old.secants
    if sweep >= 2 * PATIENCE:
        return old.sites + damping(sweep) * (proposal - old.sites), ()
    mismatch = tilted[:, 2:4].ravel()
    if sweep and old.error:
        change = tilted[:, :4] - old.tilted[:, :4]
        secants = (*secants[1 - MEMORY :], np.array([change[:, :2], change[:, 2:]]))
    if not secants:
        return proposal, secants
    changes = np.array([secant[1].ravel() for secant in secants])
    gram = changes @ changes.T
    gram += np.diag(1e-3 * gram.diagonal() + 1e-100)
    shares = np.linalg.solve(gram, changes @ mismatch)
    correction = reduce(add, (s * d[0] for s, d in zip(shares, secants, strict=True)))
    # No site may lose more than half of its precision.
    room = 0.5 * proposal[:, 0]
    correction *= (room / np.maximum(correction[:, 0], room + 1e-300))[:, None]
    return proposal - correction, secants
