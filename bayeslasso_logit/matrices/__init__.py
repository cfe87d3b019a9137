"""The few products of the data that a solver needs."""

from .likelihood import Likelihood
from .outliers import bulk_scores
from .partitioned import Partitioned
from .products import derivatives, likelihood_of, standardised
from .sample import Data, Floats, Indices, Mask, Sample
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
    "derivatives",
    "likelihood_of",
    "measure",
    "standardised",
]
