"""The posterior behind the intervals, on arrays."""

from .approximation import Unavailable, approximate
from .marginals import Posterior
from .sampling import gibbs

__all__ = [
    "Posterior",
    "Unavailable",
    "approximate",
    "gibbs",
]
