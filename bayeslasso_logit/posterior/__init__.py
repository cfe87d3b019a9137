"""The posterior behind the intervals, on arrays."""

from .approximation import Unavailable, approximate
from .marginals import Posterior
from .overlap import Separation, separation
from .sampling import gibbs

__all__ = [
    "Posterior",
    "Separation",
    "Unavailable",
    "approximate",
    "gibbs",
    "separation",
]
