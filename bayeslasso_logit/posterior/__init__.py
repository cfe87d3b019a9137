"""The posterior behind the intervals and P(effect), on arrays."""

from .approximation import Unavailable, approximate, draws, posterior_or_reason
from .interface import Posterior, SpikeAndSlab

__all__ = [
    "Posterior",
    "SpikeAndSlab",
    "Unavailable",
    "approximate",
    "draws",
    "posterior_or_reason",
]
