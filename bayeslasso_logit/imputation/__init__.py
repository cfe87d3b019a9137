"""Multiple imputation of the training rows, and risks for new patients with gaps."""

from .imputer import Imputer, RiskModel
from .learning import learn
from .sampler import check_imputations, imputations_for, impute
from .stack import Stack, stack_of

__all__ = [
    "Imputer",
    "RiskModel",
    "Stack",
    "check_imputations",
    "imputations_for",
    "impute",
    "learn",
    "stack_of",
]
