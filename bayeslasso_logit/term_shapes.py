"""How the columns of a term belong together: all that selection by term needs."""

from typing import Literal, NamedTuple

import numpy as np

from .sample import Floats, Indices


class Margin(NamedTuple):
    """One variable of a term, which has `width` columns of its own.

    "levels" are indicators: of every level, or with `reduced` of all but the first, or
    the rows of `coding`. "columns" are any others that only their span describes.
    """

    kind: Literal["number", "levels", "columns"]
    width: int
    reduced: bool = False
    coding: Floats | None = None
    main: int | None = None  # the first column of the term that it makes alone


class Lower(NamedTuple):
    """The columns of a lower-order term, or one combination of them."""

    columns: Indices
    direction: Floats | None = None


class TermShape(NamedTuple):
    """A term that is more than one plain column.

    Its columns are the products of its margins', the first varying fastest. `line` has
    the coefficients that make a spline a straight line of slope 1.
    """

    columns: Indices
    margins: tuple[Margin, ...]
    lower: tuple[Lower, ...] = ()
    line: Floats | None = None

    @property
    def support(self) -> Indices:
        """Its own columns, and then those of the lower terms."""
        if not self.lower:
            return self.columns
        return np.concatenate([self.columns, *(lower.columns for lower in self.lower)])
