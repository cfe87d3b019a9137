"""Sparse Bayesian logistic regression with nothing to tune."""

from .api import blogit, fit_matrix, load
from .datasets import dataset
from .errors import BlogitError, BlogitWarning
from .results import BlogitResults

__version__ = "0.1.0"
__all__ = [
    "BlogitError",
    "BlogitResults",
    "BlogitWarning",
    "blogit",
    "dataset",
    "fit_matrix",
    "load",
]
