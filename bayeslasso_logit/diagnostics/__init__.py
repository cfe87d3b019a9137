"""What the data cannot determine: separation and collinearity, each decided once."""

from .collinearity import Collinearity, collinearity
from .fitted import Fitted
from .separation import Separated, Separation, separation

__all__ = [
    "Collinearity",
    "Fitted",
    "Separated",
    "Separation",
    "collinearity",
    "separation",
]
