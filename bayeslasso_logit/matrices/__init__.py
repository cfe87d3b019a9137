"""The few products of the data that a solver needs."""

from ..sample import Data, Floats, Indices, Mask, Partitioned, Sample
from .likelihood import Likelihood
from .logistic import risk_of
from .outliers import bulk_scores
from .products import (
    cross_products,
    derivatives,
    gram,
    likelihood_of,
    slices,
    standardised,
)
from .rank import null_space
from .scaling import Scaling, measure

__all__ = [
    "Data",
    "Floats",
    "Indices",
    "Likelihood",
    "Mask",
    "Partitioned",
    "Sample",
    "Scaling",
    "bulk_scores",
    "cross_products",
    "derivatives",
    "gram",
    "likelihood_of",
    "measure",
    "null_space",
    "risk_of",
    "slices",
    "standardised",
]
