"""What a diagnostic needs to know of a fit."""

from typing import NamedTuple

from ..matrices import Floats, Mask, Scaling


class Fitted(NamedTuple):
    """Arrays have one entry for each coefficient, the intercept first."""

    scaling: Scaling
    used: Mask  # the columns that were not left out
    flat: Mask  # those of them that have no prior
    coef_std: Floats
