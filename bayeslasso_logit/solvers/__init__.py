"""Minimisers of a loss plus a penalty. They know no method by name."""

from .problem import Estimate, Point, Problem, Step

__all__ = ["Estimate", "Point", "Problem", "Step"]
