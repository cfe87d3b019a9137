"""The estimators, on arrays."""

from .records import Settings, Solution, Step

__all__ = ["Settings", "Solution", "Step"]
