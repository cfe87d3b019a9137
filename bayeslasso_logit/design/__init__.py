"""From a formula and a frame, or from plain arrays, to the matrix of a fit."""

from .arrays import from_arrays
from .completed import build_completed, is_completed, snapshots
from .expressions import variables_of
from .in_memory import build
from .partitioned import PartitionedTraining, build_partitioned, with_numbers
from .plan import IfPresent, as_list
from .records import (
    OFFSET,
    Attrition,
    Axis,
    Cells,
    Design,
    Predictors,
    Rows,
    Term,
    Training,
)
from .updating import updated

__all__ = [
    "OFFSET",
    "Attrition",
    "Axis",
    "Cells",
    "Design",
    "IfPresent",
    "PartitionedTraining",
    "Predictors",
    "Rows",
    "Term",
    "Training",
    "as_list",
    "build",
    "build_completed",
    "build_partitioned",
    "from_arrays",
    "is_completed",
    "snapshots",
    "updated",
    "variables_of",
    "with_numbers",
]
