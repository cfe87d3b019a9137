"""The few products of the data that a solver needs."""

from .sample import Data, Floats, Indices, Mask, Sample
from .scaling import Scaling

__all__ = ["Data", "Floats", "Indices", "Mask", "Sample", "Scaling"]
