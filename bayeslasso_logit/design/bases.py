"""Splines and polynomials, all in one form: a polynomial between each two knots."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from .records import Floats
from .spread import Spread


@dataclass(frozen=True, eq=False)
class Basis:
    """Column j on piece i is Σₖ coef[j, k, i]·(x − origin of piece i)ᵏ.

    Piece 0 lies below the first knot and has it as its origin; each later piece
    starts at its own knot. Short pieces in their own coordinates stay accurate where
    one sum of truncated powers would cancel.
    """

    knots: Floats
    coef: Floats

    def __len__(self) -> int:
        return len(self.coef)

    def evaluate(self, x: Floats) -> list[Floats]:
        """Every column at x."""
        pieces = np.searchsorted(self.knots, x, side="right")
        step = x - self.knots.take(np.maximum(pieces - 1, 0))
        columns = []
        for coef in self.coef:
            column = coef[-1].take(pieces)
            for power in coef[-2::-1]:
                column *= step
                column += power.take(pieces)
            columns.append(column)
        return columns

    def line(self, skip: int = 0) -> Floats | None:
        """The coefficients on the columns from `skip` that give x plus a constant."""
        coef, span = self.coef[skip:, 1:], float(np.ptp(self.knots))
        if not coef.size:
            return None
        if not span:  # a polynomial: the range in which its powers are of like size
            first, last = np.abs(coef[:, [0, -1]]).max(axis=(0, 2))
            span = (first / last) ** (1 / max(coef.shape[1] - 1, 1))
        tail = span / len(self.knots)
        widths = np.concatenate([[tail], np.diff(self.knots), [tail]])
        sizes = widths ** np.arange(1, coef.shape[1] + 1)[:, None]
        A = (coef * sizes).reshape(len(coef), -1)
        norms = np.abs(A).max(axis=1) + 1e-300
        wanted = np.append(widths, np.zeros(A.shape[1] - widths.size))
        found = np.linalg.lstsq(A.T / norms, wanted, rcond=1e-13)[0]
        found = np.where(np.abs(found) > 1e-10 * span, found, 0) / norms
        return found if np.abs(found @ A - wanted).max() < 1e-8 * span else None

    def jumps(self, column: int) -> Iterator[tuple[float, int, float]]:
        """Each knot and power at which a column changes, and by how much."""
        coef = self.coef[column]
        widths = np.diff(self.knots, prepend=self.knots[0])
        for i, (knot, width) in enumerate(zip(self.knots, widths, strict=True)):
            shift = _shift(width, len(coef))
            jumps = coef[:, i + 1] - shift @ coef[:, i]
            noise = 1e-11 * (shift @ np.abs(coef[:, i])) + 1e-13 * _sizes(
                coef, self.knots
            )
            for power in np.flatnonzero(np.abs(jumps) > noise).tolist():
                yield knot, power, jumps[power]


def b_spline(knots: Floats, degree: int, intercept: bool, straight: bool) -> Basis:
    """R's bs(), or that made `straight` beyond the boundary knots among `knots`."""
    return _with_tails(knots, _b_splines(knots, degree)[not intercept :], straight)


def through(spline: Callable[[Floats], list[Floats]], knots: Floats) -> Basis:
    """The columns of any cubic spline with these knots, from four values a piece."""
    widths, nodes = np.diff(knots), np.array([0, 0.25, 0.75, 1])
    points = knots[:-1] + nodes[:, None] * widths
    values = np.reshape(spline(points.ravel()), (-1, *points.shape))
    coef = np.linalg.inv(np.vander(nodes, increasing=True)) @ values
    coef[np.abs(coef) < 1e-13] = 0
    return _with_tails(knots, coef / widths ** np.arange(4)[:, None])


def natural_spline(knots: Floats) -> Basis:
    """R's ns(): the cubic B-splines with no curvature at the boundary knots."""
    coef = _b_splines(knots, 3)[1:]
    at_end = coef[:, :, -1] @ _shift(knots[-1] - knots[-2], 4).T
    curvature = np.column_stack([coef[:, 2, 0], at_end[:, 2]])
    curvature[:-3, 1] = 0  # exactly, or rounding would choose the basis's orientation
    free = np.linalg.qr(curvature, mode="complete")[0][:, 2:]
    return _with_tails(knots, np.tensordot(free.T, coef, 1))


def restricted_spline(knots: Floats) -> Basis:
    """Harrell's restricted cubic spline: x, and a column for each knot but two."""
    coef = np.zeros((len(knots) - 1, 4, len(knots) + 1))
    coef[0, 0], coef[0, 1] = np.r_[knots[0], knots], 1
    last, inner = knots[-1], knots[-2]
    for j, knot in enumerate(knots[:-2], 1):
        cubes = {
            knot: 1,
            inner: -(last - knot) / (last - inner),
            last: (inner - knot) / (last - inner),
        }
        for start, size in cubes.items():
            for piece in np.flatnonzero(knots >= start):
                cube = _shift(knots[piece] - start, 4)[:, 3]
                coef[j, :, piece + 1] += size * cube / (last - knots[0]) ** 2
    coef[:, 2:, -1] = 0
    return Basis(knots, coef)


def harrell_knots(spread: Spread, count: int) -> Floats:
    """The knots that rms chooses: evenly spaced quantiles, kept clear of the tails."""
    distinct, codes = np.unique(spread.values, return_inverse=True)
    if len(distinct) - 2 <= count:
        return distinct[1:-1]
    # A pile of ties at one end, such as zeros, gets a knot just inside it.
    tied = np.bincount(codes, spread.weights) >= 0.05 * spread.n
    piles = tied[[0, -1]] & ~tied[1:-1].any()
    ends = distinct[[1, -2]]
    low, high = np.where(piles, ends, [-np.inf, np.inf])
    rest = spread.where((spread.values > low) & (spread.values < high))
    free = count - piles.sum()
    tail = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    knots = rest.quantile(np.linspace(tail if free > 2 else 0.5, 1 - tail, free))
    if (
        10 <= rest.n < 100 and free > 1
    ):  # then the outer knots are the fifth from each end
        fifth = rest.quantile(np.array([4, rest.n - 5]) / (rest.n - 1))
        knots[[0, -1]] = np.where(piles, knots[[0, -1]], fifth)
    if len(knots := np.unique(np.r_[ends[piles], knots])) < 3:
        # Ties have merged them: twice as many quantiles may find enough values.
        knots = np.unique(rest.quantile(np.linspace(tail, 1 - tail, 2 * count)))
    if len(knots) < 3:  # rms gives up here; the values between the ends will do
        inner = distinct[1:-1]
        knots = np.unique(np.quantile(inner, np.linspace(tail, 1 - tail, count)))
    return knots


def polynomial(spread: Spread | None, degree: int) -> Basis:
    """R's poly(): orthonormal over a spread, or raw powers without one.

    It has fewer columns than `degree` when there are too few distinct values.
    """
    origin, coef = 0.0, np.eye(degree + 1)[1:]
    if spread is not None:
        a, b = spread.recurrence(degree)
        origin, rows = a[0], [np.zeros(degree + 1), np.eye(degree + 1)[0]]
        for centre, below, above in zip(a - origin, [0, *b], b, strict=False):
            now = rows[-1]
            rows.append((np.roll(now, 1) - centre * now - below * rows[-2]) / above)
        coef = np.reshape(rows[2:], (-1, degree + 1)) / np.sqrt(spread.n)
    return Basis(np.array([origin]), np.stack([coef, coef], axis=2))


def _shift(step: float, size: int) -> Floats:
    """The matrix that moves a polynomial's origin up by `step`."""
    powers = range(size)
    return np.array(
        [[comb(j, k) * step ** max(j - k, 0) for j in powers] for k in powers]
    )


def _sizes(coef: Floats, knots: Floats) -> Floats:
    """The coefficient of each power that would matter over the range of the knots."""
    span = float(np.ptp(knots)) or 1.0
    return np.abs(coef[0]).max() / span ** np.arange(len(coef))


def _b_splines(knots: Floats, degree: int) -> Floats:
    """The Cox–de Boor recursion on polynomials: [spline, power, inner piece]."""
    t = np.r_[[knots[0]] * degree, knots, [knots[-1]] * degree]
    pieces = len(knots) - 1
    coef = np.zeros((len(t) - 1, degree + 1, pieces))
    coef[degree : degree + pieces, 0] = np.eye(pieces)
    for order in range(1, degree + 1):
        width = (t[order:] - t[:-order])[:, None, None]
        start = knots[:-1] - t[:-order, None, None]
        rising = (start * coef + np.roll(coef, 1, axis=1)) / np.where(
            width, width, np.inf
        )
        coef = rising[:-1] + (coef - rising)[1:]
    return coef


def _with_tails(knots: Floats, coef: Floats, straight: bool = True) -> Basis:
    """Continue each column past the outer knots, along its tangents if `straight`."""
    size = coef.shape[1]
    tails = np.stack(
        [coef[:, :, 0], coef[:, :, -1] @ _shift(knots[-1] - knots[-2], size).T]
    )
    tails[:, :, 2:] *= not straight
    return Basis(knots, np.dstack([tails[0], coef, tails[1]]))
