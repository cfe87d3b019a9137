"""Which cells of some rows are missing."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from ..design import Cells
from ..matrices import Floats, Indices


@dataclass(frozen=True, eq=False)
class Gaps:
    """A CSC `pattern`, with a column a name. Values for the gaps come in its order."""

    names: list[str]
    pattern: Any

    @classmethod
    def of(cls, lacking: Mapping[str, Indices], n: int) -> "Gaps":
        """From the rows that lack each variable."""
        rows = np.concatenate([np.empty(0, np.intp), *lacking.values()])
        starts = np.cumsum([0, *map(len, lacking.values())])
        entries = np.ones(rows.size, bool), rows, starts
        return cls(list(lacking), sparse.csc_array(entries, (n, len(lacking))))

    def take(self, rows: Indices) -> "Gaps":
        """Those of some rows, which may repeat."""
        return Gaps(self.names, self.pattern.tocsr()[rows].tocsc())

    @property
    def rows(self) -> Indices:
        """The row of each gap."""
        return np.asarray(self.pattern.indices, np.intp)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each variable's gaps are, for the variables that have any."""
        ends = zip(self.names, pairwise(self.pattern.indptr.tolist()), strict=True)
        return {
            name: slice(start, stop) for name, (start, stop) in ends if stop > start
        }

    def cells(self, values: Floats) -> Cells:
        """Values for the gaps. Each row of them is for another copy of the rows."""
        values, rows = np.atleast_2d(values), self.rows
        shifts = self.pattern.shape[0] * np.arange(len(values))[:, None]
        return {
            name: ((rows[span] + shifts).ravel(), values[:, span].ravel())
            for name, span in self.spans.items()
        }
