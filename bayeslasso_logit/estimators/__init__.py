"""The methods of estimation, and the one fit on arrays that runs them."""

from .fitting import fit
from .methods import DEFAULT
from .records import Settings, Solution

__all__ = ["DEFAULT", "Settings", "Solution", "fit"]
