"""The estimators, on arrays."""

from .fitting import fit
from .records import Settings, Solution, Step

__all__ = ["Settings", "Solution", "Step", "fit"]
