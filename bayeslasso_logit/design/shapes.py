"""The shapes of a design's terms, from a formula's factors or from `groups=`."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import sparse

from ..term_shapes import Lower, Margin, TermShape
from .records import Floats
from .terms import Block, Factor, width


def formula_shapes(
    blocks: Sequence[Block], starts: Sequence[int], intercept: bool
) -> tuple[TermShape, ...]:
    """A shape for each term that is more than one plain column."""
    narrow = len(blocks) == starts[-1] - 1  # and an interaction would come last
    if intercept and narrow and all(len(b) == 1 for b in blocks[-1:]):
        return ()
    hierarchy = _Hierarchy(blocks, starts, intercept)
    shapes = []
    for place, block in enumerate(blocks):
        lower = hierarchy.lower(place)
        if len(block) > 1 or block[0].width > 1 or lower:
            columns = np.arange(starts[place], starts[place + 1])
            margins = tuple(map(hierarchy.margin, block))
            shapes.append(
                TermShape(columns, margins, lower, hierarchy.lines.get(place))
            )
    return tuple(shapes)


def _key(factor: Factor) -> Hashable:
    return factor.name if factor.labels else factor.source


class _Hierarchy:
    """Which terms lie below which. A number lies below any spline of it."""

    def __init__(
        self, blocks: Sequence[Block], starts: Sequence[int], intercept: bool
    ) -> None:
        self.blocks, self.starts = blocks, starts
        self.places = {frozenset(map(_key, b)): i for i, b in enumerate(blocks)}
        self.lines: dict[int, Floats] = {}
        self.splines: dict[Hashable, int] = {}  # by the number that they curve
        for place, (first, *others) in enumerate(blocks):
            line = (
                None if others or not first.basis else first.basis.line(first.reduced)
            )
            if line is not None:
                self.lines[place] = line
                self.splines.setdefault(first.source, place)
        whole = (i for i, b in enumerate(blocks) if all(f.levels for f in b))
        self.constant = None if intercept else next(whole, None)

    def margin(self, factor: Factor) -> Margin:
        place = self.places.get(frozenset([_key(factor)]))
        alike = place is not None and width(self.blocks[place]) == factor.width
        main = self.starts[place] if place is not None and alike else None
        if factor.levels is None:
            kind: Any = "columns" if factor.width > 1 else "number"
            return Margin(kind, factor.width, main=main)
        coding = None if factor.coding is None else factor.coding.matrix
        return Margin("levels", factor.width, factor.reduced, coding, main)

    def lower(self, place: int) -> tuple[Lower, ...]:
        block = self.blocks[place]
        found: dict[int, Floats | None] = {}
        first = place if self.constant is None else self.constant
        if first < place and any(factor.reduced for factor in block):
            # The first factor stands in for the intercept, which others' coding needs.
            found[first] = np.ones(width(self.blocks[first]))
        if len(block) > 1:
            for other, direction in self._below(place):
                if found.get(other, True) is not None:
                    found[other] = direction
        return tuple(
            Lower(np.arange(self.starts[i], self.starts[i + 1]), direction)
            for i, direction in sorted(found.items())
        )

    def _below(self, place: int) -> Iterator[tuple[int, Floats | None]]:
        block = self.blocks[place]
        names = [[_key(f), *[f.source] * (f.basis is not None)] for f in block]
        for size in range(1, len(block) + 1):
            for some in combinations(names, size):
                for keys in product(*some):
                    if (other := self.places.get(frozenset(keys), place)) != place:
                        yield other, None
                    elif size == 1 and keys[0] in self.splines:
                        yield self.splines[keys[0]], self.lines[self.splines[keys[0]]]
        for factor in block:  # R also drops a level if the rest is inside another term
            rest = {_key(other) for other in block if other is not factor}
            if factor.reduced and frozenset(rest) not in self.places:
                earlier = (i for keys, i in self.places.items() if keys >= rest)
                if (other := min(earlier)) < place:
                    yield other, None


def group_shapes(X: Any, groups: Sequence[Sequence[int]]) -> tuple[TermShape, ...]:
    """A shape for each group of several columns. Exclusive indicators are a factor."""
    X = X.tocsc() if sparse.issparse(X) else X
    first = None if sparse.issparse(X) else (np.abs(X[0] * (X[0] - 1)) > 0).tolist()
    shapes = []
    for group in groups:
        if len(group) < 2:
            continue
        columns, margin = np.array(group), Margin("columns", len(group))
        if first is None or not any(first[j - 1] for j in group):
            part = X[:, columns - 1]
            values = part.data if first is None else part
            marked = np.ravel(part.sum(axis=1))  # a gap fails each of these tests
            if not ((np.abs(values * (values - 1)) > 0).any() or (marked > 1).any()):
                margin = Margin("levels", len(group), reduced=bool((marked == 0).any()))
        shapes.append(TermShape(columns, (margin,)))
    return tuple(shapes)


def indicator_groups(X: Any, groups: Mapping[str, Sequence[int]]) -> tuple[str, ...]:
    """The labels of the groups that are factors."""
    shapes = group_shapes(X, [*groups.values()]) if groups else ()
    firsts = {s.columns[0] for s in shapes if s.margins[0].kind == "levels"}
    return tuple(label for label, columns in groups.items() if columns[0] in firsts)
