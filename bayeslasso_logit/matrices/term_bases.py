"""A basis for each term that does not depend on how the term was coded.

A factor has the centred indicators of all its levels. A spline has a straight line,
and a whitened curve orthogonal to it. An interaction has the product of its variables'
bases, less its regression on the lower terms. A part with the eigenvalues e has
d = (Σe)²/Σe² effective columns, and is scaled to a total variance of d.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from ..errors import BlogitError
from ..sample import Data, Floats, Indices, Mask, Sample
from ..term_shapes import Margin, TermShape
from .large_terms import LargeTerm
from .likelihood import InMemory, Likelihood
from .margins import Map, effective_columns, map_of, product
from .parts import Parts
from .products import in_memory
from .rank import DEPENDENT, orthogonalise
from .recoding import Recoding
from .scaling import Columns, Scaling, measure

# A curve and an interaction are divided by these, and so need more evidence.
CURVE, INTERACTION = 1.5, 2.0
BATCH = 128  # columns in one Gram matrix, which serves as many terms as fit in it
MOST_DENSE = 300  # columns of T, or of one term, for which dense algebra is quicker
MOST_WHITENED = 2000


def recode(
    data: Data, plain: Likelihood, scaling: Scaling, columns: Columns,
    shapes: Sequence[TermShape], usable: Mask, free: Mask,
) -> Recoding:  # fmt: skip
    """Find the bases. `usable` and `free` are for the columns of X."""
    builder = _Builder(scaling, columns, usable, free)
    small = [shape for shape in shapes if not _is_large(shape)]
    batches = list(_batches(small))
    grams = _grams(data, plain, scaling, [support for support, _ in batches])
    place = np.empty(usable.size, np.intp)
    for (support, terms), gram in zip(batches, grams, strict=True):
        place[support] = np.arange(support.size)
        for shape, own in terms:
            builder.add(shape, own, gram.take(place[own], 0).take(place[own], 1))
    if len(small) < len(shapes):
        for shape in filter(_is_large, shapes):
            builder.add_large(shape, data)
    builder.give_lines_their_units(data)
    recoding = builder.finish()
    _drop_copies(data, plain, scaling, recoding, columns.probed, builder)
    return recoding


def _is_large(shape: TermShape) -> bool:
    size = shape.support.size
    if size <= MOST_DENSE or any(margin.kind == "levels" for margin in shape.margins):
        return size > MOST_DENSE
    if size > MOST_WHITENED:
        raise BlogitError(
            f"A term has {size:,} columns that are not a factor's indicators, and the "
            f"limit is {MOST_WHITENED:,}. Split it into several terms."
        )
    return False


def _batches(
    shapes: Sequence[TermShape],
) -> Iterator[tuple[Indices, list[tuple[TermShape, Indices]]]]:
    columns: set[int] = set()
    terms = []
    for shape in shapes:
        terms.append((shape, support := shape.support))
        columns.update(support.tolist())
        if len(columns) > BATCH - support.size or shape is shapes[-1]:
            yield np.array(sorted(columns)), terms
            columns, terms = set(), []


def _grams(
    data: Data, plain: Likelihood | None, scaling: Scaling, supports: list[Indices]
) -> tuple[Floats, ...]:
    """Z′Z/n on each set of columns, in one pass."""
    if not isinstance(data, Sample):
        return data.total(_grams, None, scaling, supports) if supports else ()
    rows = plain if isinstance(plain, InMemory) else in_memory(data, scaling)
    return tuple(rows.gram(s, rows.weights) / scaling.nobs for s in supports)


class _Builder:
    """Collects the blocks of T, and what is known of each weight's column."""

    def __init__(
        self, scaling: Scaling, columns: Columns, usable: Mask, free: Mask
    ) -> None:
        self.scaling, self.columns, self.free = scaling, columns, free
        self.usable, self.plain = usable.copy(), usable.copy()
        self.spread, self.gap = columns.spread.copy(), columns.gap.copy()
        self.leaders, self.sizes = np.arange(usable.size), np.ones(usable.size)
        self.blocks: list[tuple[Indices, Indices, Floats]] = []  # weights, rows, T′
        self.lines: list[int] = []  # the blocks whose first weight is a straight line
        self.gross = columns.gross
        self.large: list[LargeTerm] = []
        self.whitening: dict[int | None, Floats] = {}

    def add(self, shape: TermShape, support: Indices, gram: Floats) -> None:
        """A term's block, from the Gram matrix of its own and its lower columns."""
        own, scale = shape.columns, self.scaling.scale[support]
        maps = [map_of(margin, self.whitening) for margin in shape.margins]
        known = [each for each in maps if each is not None]
        whiten = len(known) < len(maps)
        lines = _candidates(shape, scale, None if whiten else known)
        inner, start = lines.dot(gram).dot(lines.T), len(lines) - own.size
        before = 0.0 if whiten else inner.diagonal()[start:].sum()
        kept = np.empty(len(lines), bool)
        orthogonalise(inner, lines, len(lines) if whiten else start, kept)
        lines, variances = lines[start:], inner.diagonal()[start:]
        if not whiten:
            squares = float(np.vdot(inner[start:, start:], inner[start:, start:]))
            lines *= self._scale(shape, variances, squares, before)
        else:
            lines /= np.sqrt(np.where(kept[start:], variances, np.inf))[:, None]
            self._whitened(shape, lines, kept[start:])
        self.blocks.append((own, support, lines))

    def add_large(self, shape: TermShape, data: Data) -> None:
        """The same for a term that is too large to hold."""
        maps = (map_of(margin, self.whitening) for margin in shape.margins)
        known = [0.0 if each is None else each for each in maps]
        term = LargeTerm(data, self.scaling, bool(self.free[0]), shape, known)
        term.factor = self._scale(shape, term.variances, term.squares, term.before)
        self.large.append(term)

    def _whitened(self, shape: TermShape, lines: Floats, kept: Mask) -> None:
        own, interacts = shape.columns, len(shape.margins) > 1
        if not interacts:
            coef = lines[:, : own.size] / self.scaling.scale[own]
            self.whitening[int(own[0])] = coef.T
        self.usable[own], self.plain[own] = kept, False
        self.spread[own], self.gap[own] = 1.0, 2.0
        if shape.line is not None:
            self.lines += [len(self.blocks)] * bool(kept[0])
            own, lines, kept = own[1:], lines[1:], kept[1:]
        if interacts or shape.line is not None:
            divisor = INTERACTION if interacts else CURVE
            lines /= divisor
            self.spread[own] = 1 / divisor
        members = own[kept]
        self._join(members, members.size)

    def _scale(
        self, shape: TermShape, variances: Floats, squares: float, before: float
    ) -> float:
        """Record a part with these moments, and return the factor for its basis."""
        own, trace = shape.columns, float(variances.sum())
        self.plain[own] = False
        if not trace > 100 * DEPENDENT * before:  # the lower terms leave nothing of it
            self.usable[own] = False
            return 0.0
        size = effective_columns(trace, squares)
        factor = math.sqrt(size / trace) / (INTERACTION if shape.margins[1:] else 1)
        self.usable[own] = kept = variances > DEPENDENT * trace
        self.spread[own] = np.sqrt(np.maximum(variances, DEPENDENT * trace)) * factor
        self.gap[own] = max(factor * math.prod(map(self._step, shape.margins)), 2.0)
        self._join(own[kept], size)
        return factor

    def _step(self, margin: Margin) -> float:
        """How far two patients who differ in this variable are apart in its basis."""
        if margin.kind != "number":
            return math.sqrt(2) if margin.kind == "levels" else 1.0
        if margin.main is None:
            return 0.0
        sd = self.scaling.scale[margin.main]
        return float(sd * max(self.columns.gap[margin.main] - 1, 1.0))

    def _join(self, members: Indices, size: float) -> None:
        if members.size and not self.free[members[0]]:
            self.leaders[members], self.sizes[members[0]] = members[0], size

    def give_lines_their_units(self, data: Data) -> None:
        """A spline's line has the unit that its variable would have as a column."""
        if not self.lines:
            return
        rows = [self.blocks[place][1] for place in self.lines]
        lines = [self.blocks[place][2][0] for place in self.lines]
        slopes = [v / self.scaling.scale[r] for v, r in zip(lines, rows, strict=True)]
        mapped = data.mapped(partial(_lines_of, columns=rows, slopes=slopes))
        scaling, found = measure(mapped, True, True, robust=True, exempt=None)
        for j, (place, line) in enumerate(zip(self.lines, lines, strict=True), 1):
            line /= scaling.scale[j]
            weight = self.blocks[place][0][0]
            self.spread[weight], self.gap[weight] = found.spread[j], found.gap[j]
            self.gross += (int(weight),) * (j in found.gross)

    def finish(self) -> Recoding:
        """The whole of T."""
        size, matrix = self.usable.size, None
        if size <= MOST_DENSE:
            matrix = np.diag(self.plain * 1.0)
            for own, support, lines in self.blocks:
                matrix[support, own[:, None]] = lines
        else:
            plain = self.plain.nonzero()[0]
            entries = [(np.ones(plain.size), plain, plain)] + [
                (lines.ravel(), np.tile(support, own.size), own.repeat(support.size))
                for own, support, lines in self.blocks
            ]
            values, *places = map(np.concatenate, zip(*entries, strict=True))
            matrix = sparse.csc_array((values, tuple(places)), (size, size))
        parts = Parts.led_by(self.leaders, self.sizes)
        columns = self.columns._replace(
            spread=self.spread, gap=self.gap, gross=self.gross
        )
        return Recoding(matrix, self.large, parts, self.usable, columns, {})


def _candidates(shape: TermShape, scale: Floats, maps: Sequence[Map] | None) -> Floats:
    """Rows of standardised coefficients: the lower terms' columns, then the term's."""
    size = shape.columns.size
    lines = np.eye(size)
    if maps is not None:
        lines = product(shape.margins, maps, lines).T
    elif shape.line is not None:  # the line takes the place of the column most like it
        lines[np.abs(shape.line * scale[:size]).argmax()] = lines[0]
        lines[0] = shape.line
    if shape.lower:
        counts = [v.columns.size if v.direction is None else 1 for v in shape.lower]
        own, lines = lines, np.zeros((sum(counts) + size, scale.size))
        lines[-size:, :size], row, column = own, 0, size
        for lower, count in zip(shape.lower, counts, strict=True):
            block = lines[row : row + count, column : column + lower.columns.size]
            block[:] = np.eye(count) if lower.direction is None else lower.direction
            row, column = row + count, column + lower.columns.size
    return np.multiply(lines, scale, order="C")


def _lines_of(sample: Sample, columns: list[Indices], slopes: list[Floats]) -> Sample:
    X = sample.X if isinstance(sample.X, np.ndarray) else sample.X.tocsc()
    lines = [X[:, c - 1] @ s for c, s in zip(columns, slopes, strict=True)]
    return Sample(np.array(lines).T, sample.y, sample.weights)


def _drop_copies(
    data: Data, plain: Likelihood, scaling: Scaling, recoding: Recoding,
    probed: Floats, builder: _Builder,
) -> None:  # fmt: skip
    """Of parts with one basis, which would make N̂ arbitrary, keep the first."""
    parts, leaders = recoding.parts, recoding.parts.leaders[1:]
    leaders = leaders[recoding.usable[leaders]]
    signature = parts.rms(recoding.backward(probed))[leaders]
    order = signature.argsort()
    close = np.diff(signature[order]) < 1e-8 * signature[order[1:]]
    kept = 0
    for place in close.nonzero()[0].tolist():
        previous = kept if place and close[place - 1] else leaders[order[place]]
        pair = previous, leaders[order[place + 1]]
        kept, copy = sorted(pair, key=lambda j: (not builder.free[j], j))
        if builder.plain[kept] and builder.plain[copy]:
            continue
        a, b = (parts.of == parts.of[j] for j in (kept, copy))
        both = (a | b).nonzero()[0]
        if both.size <= MOST_DENSE:  # in larger ones a chance match is out of reach
            support, T = recoding.block(both)
            C = T.T @ (T.T @ _grams(data, plain, scaling, [support])[0]).T
            sign = np.where(a[both], 1.0, -1.0)
            if sign @ (C * C) @ sign > 1e-9 * np.vdot(C, C):  # ‖AA′ − BB′‖²
                continue
        recoding.usable[b], recoding.copies[int(copy)] = False, int(kept)
