"""How well a model predicts: on its own rows, by resampling, and on new data."""

from .external import evaluate
from .in_sample import apparent, apparent_of
from .internal import validate
from .measures import LABELS
from .record import Validation
from .refits import Derivation

__all__ = [
    "LABELS",
    "Derivation",
    "Validation",
    "apparent",
    "apparent_of",
    "evaluate",
    "validate",
]
