"""Sparse Bayesian logistic regression with nothing to tune."""

from .datasets import dataset
from .errors import BlogitError, BlogitWarning

__all__ = ["BlogitError", "BlogitWarning", "dataset"]
