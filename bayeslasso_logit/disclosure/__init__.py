"""What may be shared: nothing that rests on fewer than five patients."""

from .exposure import Exposure, exposure
from .masking import Withheld, decoupled, masked
from .rule import too_few, withheld

__all__ = [
    "Exposure",
    "Withheld",
    "decoupled",
    "exposure",
    "masked",
    "too_few",
    "withheld",
]
