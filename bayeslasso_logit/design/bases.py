"""Splines and polynomials, all in one form: a polynomial between each two knots."""

from dataclasses import dataclass
from math import comb

import numpy as np

from .expressions import render
from .records import Floats
from .spreads import Spread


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

    def expression(self, column: int, x: str) -> str:
        """A column as a polynomial, plus a truncated power for each jump at a knot."""
        coef = self.coef[column]

        def shifted(knot: float) -> str:
            return f"{x} {'+' if knot < 0 else '-'} {render(abs(float(knot)))}"

        first = f"({shifted(self.knots[0])})" if self.knots[0] else x
        parts = [(value, first, power) for power, value in enumerate(coef[:, 0])]
        widths = np.diff(self.knots, prepend=self.knots[0])
        for i, (knot, width) in enumerate(zip(self.knots, widths, strict=True)):
            shift = _shift(width, len(coef))
            jumps = coef[:, i + 1] - shift @ coef[:, i]
            noise = 1e-11 * (shift @ np.abs(coef[:, i])) + 1e-14 * _sizes(
                coef, self.knots
            )
            parts += [
                (jumps[power], f"max({shifted(knot)}, 0)", power)
                for power in np.flatnonzero(np.abs(jumps) > noise).tolist()
            ]
        text = ""
        for value, base, power in parts:
            if value:
                factors = [render(abs(float(value)))] * int(
                    abs(value) != 1 or not power
                )
                factors += [base + f"**{power}" * int(power > 1)] * int(power > 0)
                text += f" {'-' if value < 0 else '+'} {'*'.join(factors)}"
        return f"({text.removeprefix(' + ').strip() or 0})"


def b_spline(knots: Floats, degree: int) -> Basis:
    """R's bs(), but straight beyond the boundary knots, which `knots` includes."""
    return _with_tails(knots, _b_splines(knots, degree)[1:])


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
    return np.r_[ends[piles], knots]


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


def _with_tails(knots: Floats, coef: Floats) -> Basis:
    """Continue each column along its tangents at the outer knots."""
    size = coef.shape[1]
    tails = np.stack(
        [coef[:, :, 0], coef[:, :, -1] @ _shift(knots[-1] - knots[-2], size).T]
    )
    tails[:, :, 2:] = 0
    return Basis(knots, np.dstack([tails[0], coef, tails[1]]))
