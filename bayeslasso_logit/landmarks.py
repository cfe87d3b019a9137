"""Round values that say where the patients are, from which contrasts are chosen."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .design import Axis, Training
from .estimators import Solution
from .matrices import Data, Floats, Sample, measure, slices
from .sample import FEWEST_PATIENTS
from .weighted_stats import quantile

MOST_ROWS = 100_000  # that are sorted. An evenly spaced part stands for more
MOST_LEVELS = 20  # that an effect is averaged over


class Landmark(NamedTuple):
    """Where one axis lies: a few `values` with their `shares` of the patients.

    A quantity has its mean alone, and its `quartiles` and `step`. A factor, or a
    quantity with two values, has its commonest values and no quartiles.
    """

    values: tuple[float, ...]
    shares: tuple[float, ...]
    quartiles: tuple[float, ...] = ()
    step: float = 1.0


def landmarks(
    training: Training, axes: Sequence[Axis], nobs: float
) -> dict[str, Landmark]:
    """Those of some axes, from the observed values."""
    if not axes:
        return {}
    data = training.quantities([axis.source for axis in axes])
    rows = data.y.size if isinstance(data, Sample) else nobs
    finish = partial(_landmarks, [axis.levels is not None for axis in axes])
    found = data.gathered(finish, _some_rows, math.ceil(rows / MOST_ROWS))
    return {axis.name: mark for axis, mark in zip(axes, found, strict=True)}


def _some_rows(sample: Sample, stride: int) -> tuple[list[Floats]]:
    return ([np.column_stack([sample.frequencies[::stride], sample.X[::stride]])],)


def _landmarks(factors: list[bool], parts: list[Floats]) -> list[Landmark]:
    weights, *columns = np.vstack(parts).T
    return [
        _landmark(x[known := ~np.isnan(x)], weights[known], factor)
        for x, factor in zip(columns, factors, strict=True)
    ]


def _landmark(x: Floats, weights: Floats, factor: bool) -> Landmark:
    values, codes = np.unique(x, return_inverse=True)
    if factor or values.size <= 2:
        counts = np.bincount(codes, weights)
        kept = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        shares = counts[kept] / counts[kept].sum()
        return Landmark(tuple(values[kept].tolist()), tuple(shares.tolist()))
    whole, tail = not (values % 1).any(), FEWEST_PATIENTS / weights.sum()
    for share in 0.25, 0.1, 0.025, min(tail, 0.025), 0:  # ties may fill the middle half
        low, median, high = quantile(x, weights, [share, 0.5, 1 - share], not whole)
        if high > low:
            break
    mean = float(np.average(x, weights=weights))
    bulk = x.clip(*quantile(x, weights, [0.025, 0.975]))
    sd, calm = (math.sqrt(np.cov(v, aweights=weights, bias=True)) for v in (x, bulk))
    step = float(round_step(np.array(min(sd, 3 * calm or sd)), whole))
    quartiles = tuple(rounded(value, high - low) for value in (low, median, high))
    return Landmark((mean,), (1.0,), quartiles, step)


def rounded(value: float, span: float) -> float:
    """To within a twentieth of `span`, and to two significant digits or more."""
    size = min(span / 20, abs(value) / 10 or span)
    return round(float(value), -math.floor(math.log10(size)))


def round_step(size: Floats, whole: Any) -> Floats:
    """The nearest of 1, 2 and 5 times a power of ten; at least 1 if `whole`."""
    power = np.floor(np.log10(size))
    first = np.array([1, 2, 5, 10])[
        np.searchsorted([2, 10, 50], (size / 10**power) ** 2)
    ]
    step = np.where(power < 0, first / 10**-power, first * 10**power)
    return np.asarray(np.maximum(step, whole))


def steps(data: Data, solution: Solution) -> Floats:
    """For each column a round step near its SD, or 0 if it holds only 0 and 1."""
    settings, scaling = solution.settings, solution.scaling
    if not (settings.standardize and settings.intercept):
        scaling = measure(data, True, True, robust=True, exempt=None)[0]
    narrow = np.flatnonzero(scaling.scale[1:] < 1)
    fractional, other = np.ones((2, scaling.scale.size), bool)
    if narrow.size:
        fractional[narrow + 1], other[narrow + 1] = data.total(_kinds, narrow)[0]
    return np.asarray(round_step(scaling.scale, ~fractional) * other)


def _kinds(sample: Sample, columns: Any) -> tuple[Any]:
    """Whether each of some columns has a fraction, and a value other than 0 and 1."""
    X, found = sample.X, np.zeros((2, columns.size), bool)
    if not isinstance(X, np.ndarray):
        X = X[:, columns].tocoo()
        found[0, X.col[X.data % 1 != 0]] = found[1, X.col[X.data**2 != X.data]] = True
        return (found,)
    for rows in slices(X.shape[0], columns.size):
        if not (doubtful := np.flatnonzero(~found[0])).size:
            break
        block = X[rows][:, columns[doubtful]]
        found[:, doubtful] |= np.any(
            [block != block.round(), block**2 != block], axis=1
        )
    return (found,)
