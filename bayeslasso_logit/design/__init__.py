"""From a formula and a frame, or from plain arrays, to the matrix of a fit."""

from .arrays import from_arrays
from .completed import build_completed, is_completed
from .in_memory import build
from .partitioned import PartitionedTraining, build_partitioned, with_numbers
from .records import OFFSET, Attrition, Cells, Design, Predictors, Rows, Term, Training

__all__ = [
    "OFFSET",
    "Attrition",
    "Cells",
    "Design",
    "PartitionedTraining",
    "Predictors",
    "Rows",
    "Term",
    "Training",
    "build",
    "build_completed",
    "build_partitioned",
    "from_arrays",
    "is_completed",
    "with_numbers",
]
