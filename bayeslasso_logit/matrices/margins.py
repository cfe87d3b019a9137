"""The basis of each variable of a term, and their row-wise product."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ..sample import Floats
from ..term_shapes import Margin

# From a variable's weights to its coefficients: a matrix, or the α of I + α·11′.
Map: TypeAlias = Floats | float


def map_of(margin: Margin, whitening: Mapping[int | None, Floats]) -> Map | None:
    """For levels, a weight's length is that of the levels' effects about their mean.

    Other columns are whitened as their own term was; None if they have no such term.
    """
    if margin.kind == "columns":
        return whitening.get(margin.main)
    if margin.coding is not None:
        centred = margin.coding - margin.coding.mean(axis=0)
        _, values, vectors = np.linalg.svd(centred, full_matrices=False)
        inverse = 1 / np.where(values > 1e-12 * values[0], values, np.inf)
        return np.asarray(vectors.T * inverse @ vectors)
    return (math.sqrt(margin.width + 1) - 1) / margin.width * margin.reduced


def product(
    margins: Sequence[Margin], maps: Sequence[Map], x: Floats, back: bool = False
) -> Floats:
    """The Kronecker product of the maps, or with `back` its transpose, times x."""
    shape, before = x.shape, len(x)
    for margin, each in zip(margins, maps, strict=True):
        before //= margin.width
        x = x.reshape(before, margin.width, -1)
        if isinstance(each, np.ndarray):
            x = (each.T if back else each) @ x
        elif each:
            x = x + each * x.sum(axis=1, keepdims=True)
    return x.reshape(shape)


def effective_columns(trace: float, squares: float) -> float:
    """d = (Σe)²/Σe², from a covariance's trace and the sum of its squared entries."""
    return max(trace * trace / squares, 1.0)
