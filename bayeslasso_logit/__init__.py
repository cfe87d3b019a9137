"""Sparse Bayesian logistic regression with nothing to tune."""

from .api import blogit, fit_matrix, load
from .datasets import dataset
from .errors import BlogitError, BlogitWarning
from .results import BlogitResults
from .version import __version__ as __version__

__all__ = [
    "BlogitError",
    "BlogitResults",
    "BlogitWarning",
    "blogit",
    "dataset",
    "fit_matrix",
    "load",
]
