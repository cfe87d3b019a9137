"""How columns are standardised, and which of them carry nothing of their own."""

from dataclasses import dataclass

from .sample import Floats, Mask


@dataclass(frozen=True, slots=True)
class Scaling:
    """The map z = (x − center)/scale from data units to the prior's scale.

    Arrays have one entry for each coefficient, the intercept first (center 0,
    scale 1), and column numbers count the intercept as 0.
    """

    nobs: float  # the sum of the weights
    events: float
    center: Floats  # zeros without an intercept
    scale: Floats  # ones with standardize=False
    constant: Mask
    copies: dict[int, int]  # a column, and the one kept in its place
