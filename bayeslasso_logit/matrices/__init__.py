"""The few products of the data that a solver needs."""

from ..sample import Data, Floats, Indices, Mask, Partitioned, Sample
from .likelihood import Likelihood
from .logistic import risk_of
from .parts import Parts
from .products import (
    cross_products,
    derivatives,
    gram,
    likelihood_of,
    standardised,
)
from .rank import null_space
from .scaling import Columns, Scaling, measure
from .sums import slices

__all__ = [
    "Columns",
    "Data",
    "Floats",
    "Indices",
    "Likelihood",
    "Mask",
    "Partitioned",
    "Parts",
    "Sample",
    "Scaling",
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
