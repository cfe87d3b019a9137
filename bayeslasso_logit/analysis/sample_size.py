"""Riley and others' (2020) criteria for the size of a study that develops a model."""

import math
from typing import NamedTuple

SHRINKAGE, OPTIMISM, MARGIN = 0.9, 0.05, 0.05
MODEST = 0.15  # the Nagelkerke R² to assume when none is known


class Needed(NamedTuple):
    """The patients that each criterion asks for."""

    shrinkage: int  # an expected shrinkage of under 10%
    optimism: int  # an optimism of under 0.05 in Nagelkerke's R²
    overall_risk: int  # the overall risk to within 5 percentage points


def cox_snell(null_loss: float, loss: float) -> float:
    """R² from the mean log-losses of the null model and of another."""
    return -math.expm1(2 * (loss - null_loss))


def needed(parameters: int, share: float, r_squared: float) -> Needed:
    """For a `share` of events, and an anticipated Cox–Snell R²."""
    null_loss = -share * math.log(share) - (1 - share) * math.log(1 - share)

    def for_shrinkage(factor: float) -> int:
        return math.ceil(parameters / ((factor - 1) * math.log1p(-r_squared / factor)))

    return Needed(
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + OPTIMISM * cox_snell(null_loss, 0))),
        math.ceil((1.96 / MARGIN) ** 2 * share * (1 - share)),
    )
