"""From a formula and a frame, or from plain arrays, to the matrix of a fit."""

from .arrays import from_arrays
from .in_memory import build
from .partitioned import PartitionedTraining, build_partitioned, with_numbers
from .records import Attrition, Design, Rows, Term, Training

__all__ = [
    "Attrition",
    "Design",
    "PartitionedTraining",
    "Rows",
    "Term",
    "Training",
    "build",
    "build_partitioned",
    "from_arrays",
    "with_numbers",
]
