"""The frozen columns of each term, and the routine that makes them a matrix."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from .bases import Basis
from .expressions import Node, Scope, render, variables_of
from .frames import as_labels
from .limits import check_size
from .records import Floats, Indices, Level, Term
from .variables import unseen_levels

SPARSE_WIDTH = 256  # wider designs are sparse, if at most half of a row is nonzero


class Factor(NamedTuple):
    """One factor of a term: a quantity, a basis of one, or categories.

    Categories are the `levels` of the node, shown as `labels`. With `contrast`, the
    first is the reference and has no column.
    """

    name: str
    node: Node
    basis: Basis | None = None
    levels: tuple[Level, ...] | None = None
    labels: tuple[Level, ...] = ()
    contrast: bool = False

    @property
    def width(self) -> int:
        if self.levels is not None:
            return len(self.levels) - self.contrast
        return 1 if self.basis is None else len(self.basis)

    def column_labels(self) -> list[str]:
        if self.levels is not None:
            return [str(label) for label in self.labels[self.contrast :]]
        return [str(j + 1) for j in range(self.width)] if self.basis else [""]

    def column_names(self) -> list[str]:
        if self.levels is None and self.basis is None:
            return [self.name]
        prefix = "T." * self.contrast
        return [f"{self.name}[{prefix}{label}]" for label in self.column_labels()]

    def expression(self, column: int) -> str:
        text = render(self.node)
        if self.levels is not None:
            level = self.levels[column + self.contrast]
            return f"({text} == {level!r})"
        return text if self.basis is None else self.basis.expression(column, text)

    def codes(self, scope: Scope) -> Indices:
        """Each row's position among the levels."""
        assert self.levels is not None
        labels = as_labels(scope.column(self.node, self.name))
        if labels.levels == self.levels:
            return labels.codes
        places = {level: place for place, level in enumerate(self.levels)}
        codes = labels.spread([places.get(level, -1) for level in labels.levels], -1)
        if codes.min() < 0:
            unseen = [
                labels.levels[code] for code in np.unique(labels.codes[codes < 0])
            ]
            raise unseen_levels(self.name, unseen, self.levels)
        return codes

    def quantities(self, scope: Scope) -> list[Floats]:
        """The columns of a factor that is not categorical."""
        x = scope.numbers(self.node, self.name)
        return [x] if self.basis is None else self.basis.evaluate(x)


# A term's columns are the products of its factors', the first varying fastest, as in R.
Block: TypeAlias = tuple[Factor, ...]


def width(block: Block) -> int:
    return block[0].width if len(block) == 1 else prod(f.width for f in block)


def block_variables(block: Block) -> tuple[str, ...]:
    if len(block) == 1:
        return variables_of(block[0].node)
    return tuple(dict.fromkeys(v for f in block for v in variables_of(f.node)))


def column_names(block: Block) -> list[str]:
    if len(block) == 1:
        return block[0].column_names()
    return [":".join(parts) for parts in _products([f.column_names() for f in block])]


def expression(block: Block, column: int) -> str:
    """One of a term's columns as arithmetic."""
    parts = []
    for factor in block:
        column, own = divmod(column, factor.width)
        parts.append(factor.expression(own))
    return "*".join(parts)


def term(block: Block, start: int) -> Term:
    """The public description of a term whose first column is `start`."""
    first = block[0]
    name = first.name
    if len(block) > 1:
        name = ":".join(factor.name for factor in block)
    elif first.levels is None and first.basis is None:
        return Term(name, (start,), variables_of(first.node), (name,), None, "numeric")
    labels = tuple(
        ":".join(filter(None, parts)) or name
        for parts in _products([factor.column_labels() for factor in block])
    )
    kind: Any = (
        "interaction" if len(block) > 1 else "basis" if first.basis else "factor"
    )
    reference = first.labels[0] if kind == "factor" and first.contrast else None
    columns = tuple(range(start, start + len(labels)))
    return Term(name, columns, block_variables(block), labels, reference, kind)


def assemble(
    blocks: Sequence[Block], scope: Scope, n: int, keep: list[int] | None = None
) -> Any:
    """The blocks' columns side by side: all, or the increasing positions `keep`."""
    widths = [width(block) for block in blocks]
    total = sum(widths)
    size = total if keep is None else len(keep)
    per_row = total if total == len(blocks) else sum(map(_nonzeros, blocks))
    is_sparse = total > SPARSE_WIDTH and per_row <= size / 2
    check_size(size, n * (per_row if is_sparse else size))
    if not n:
        return np.zeros((0, size))
    # What has no column, such as a reference level, goes to a spare one at the end.
    targets = np.arange(total)
    if keep is not None:
        targets[:] = size
        targets[keep] = np.arange(size)
    entries = _entries(blocks, widths, scope, targets, size)
    if is_sparse:
        return _sparse(entries, n, size, per_row)
    X = np.zeros((size + 1, n))
    cells, rows = X.reshape(-1), np.arange(n)
    for target, values in entries:
        if isinstance(target, np.ndarray):
            target *= n
            target += rows
            cells[target] = values
        else:
            X[target] = values
    return X[:size].T


def _products(lists: list[list[str]]) -> Iterator[tuple[str, ...]]:
    return (parts[::-1] for parts in product(*lists[::-1]))


def _nonzeros(block: Block) -> int:
    return prod(factor.width for factor in block if factor.levels is None)


def _entries(
    blocks: Sequence[Block],
    widths: list[int],
    scope: Scope,
    targets: Indices,
    spare: int,
) -> Iterator[tuple[Any, Any]]:
    """For each entry of a row: its column (one, or one a row) and its values."""
    known: dict[Factor, Any] = {}  # interactions use a factor many times

    def evaluate(factor: Factor) -> Any:
        if factor not in known:
            find = factor.codes if factor.levels else factor.quantities
            known[factor] = find(scope)
        return known[factor]

    start = 0
    for block, size in zip(blocks, widths, strict=True):
        first = block[0]
        if len(block) > 1:
            yield from _interaction(
                block, evaluate, targets[start : start + size], spare
            )
        elif first.levels:
            by_level = np.concatenate(([spare], targets[start : start + size]))
            yield by_level[1 - first.contrast :].take(first.codes(scope)), 1.0
        else:
            for place, values in enumerate(first.quantities(scope), start):
                yield targets[place], values
        start += size


def _interaction(
    block: Block, evaluate: Callable[[Factor], Any], targets: Indices, spare: int
) -> Iterator[tuple[Any, Any]]:
    # A row's cell is its combination of levels, and `cells` has each one's first
    # column, or −1 for none. Each product of quantities lies a fixed step further on.
    cell: Any = None
    stride, cells = 1, np.zeros(1, np.intp)
    products: list[tuple[int, Any]] = [(0, 1.0)]
    for factor in block:
        found = evaluate(factor)
        if factor.levels:
            cell = found if cell is None else cell + len(cells) * found
            steps = (np.arange(len(factor.levels))[:, None] - factor.contrast) * stride
            cells = np.where((steps < 0) | (cells < 0), -1, steps + cells).ravel()
        else:
            products = [
                (step + j * stride, x if isinstance(values, float) else values * x)
                for j, x in enumerate(found)
                for step, values in products
            ]
        stride *= factor.width
    for step, values in products:
        if cell is None:
            yield targets[step], values
        else:
            yield np.where(cells < 0, spare, targets[step + cells]).take(cell), values


def _sparse(entries: Iterator[tuple[Any, Any]], n: int, size: int, per_row: int) -> Any:
    columns, values = np.empty((n, per_row), np.int32), np.empty((n, per_row))
    for j, (target, entry) in enumerate(entries):
        columns[:, j], values[:, j] = target, entry
    stored = (columns < size) & (values != 0)
    starts = np.r_[0, np.cumsum(stored.sum(axis=1))].astype(np.int32)
    X = sparse.csr_matrix((values[stored], columns[stored], starts), shape=(n, size))
    X.sort_indices()
    return X
