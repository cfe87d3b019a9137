"""The patients whom some combination of the columns sets apart from all the others.

Sums over the patients, such as means and covariances, give such a patient's row away.
One of k patients who share a combination has a leverage of 1/k or more, however the
columns are coded, and that is how they are found.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ..estimators import Solution
from ..matrices import (
    Data,
    Floats,
    Indices,
    Mask,
    Sample,
    Scaling,
    gram,
    measure,
    null_space,
    slices,
    standardised,
)
from ..matrices.dense import Dense
from ..matrices.products import in_memory
from ..matrices.rank import orthogonalise
from ..sample import FEWEST_PATIENTS
from ..threads import one_blas_thread
from .rule import too_few

LEVERAGE = 1 / (FEWEST_PATIENTS - 0.8)  # between that of one in four and one in five
SHARE = 0.05  # of a column's sum of squares. With less, the others hardly hide a few
MOST_COLUMNS, MOST_WORK = 2000, 10**11  # in a combination, and rows × columns²
NOISE = 1e-7


@dataclass(frozen=True, eq=False)
class Exposure:
    """Each row of `directions` combines the columns to 0 for all but a few patients.

    It is 1 at its own one of the `pivots`, and 0 at the others. It is `telling` if its
    patients have one outcome, or if it holds more than the fact that they belong to it.
    `dominated` are other columns whose spread is a few patients', with their mean
    among the `rest`.
    """

    directions: sparse.csr_array
    pivots: Indices
    telling: Mask
    dominated: Indices
    rest: Floats
    data: Data

    def rows(self, sample: Sample) -> Mask:
        """The patients who are set apart."""
        return _outside(self.directions, sample).frequencies < sample.frequencies

    def leanings(self, columns: Indices) -> tuple[sparse.csr_array, Indices]:
        """The dominated among some `columns`, each less its regression on the others.

        The regression is among the other patients, so its coefficient is all but
        independent of what they tell of the rest. Also returns those columns.
        """
        own = np.intersect1d(self.dominated, columns)
        centred, _ = measure(self.data, True, True, exempt=None)
        centred.center[self.dominated] = self.rest
        scaling = replace(centred, center=centred.center * (columns[0] == 0))
        others = np.setdiff1d(columns, [*own, *self.pivots])
        if columns.size > min(scaling.nobs / 2, MOST_COLUMNS):
            others = others[others == 0]
        used, order = np.union1d(others, own), np.append(others, own)
        lines = np.eye(own.size, used.size, others.size)
        if used.size <= MOST_COLUMNS:
            far = partial(_without, centred, own, np.eye(own.size) / scaling.nobs**0.5)
            products = gram(
                self.data.mapped(far).mapped(partial(_outside, self.directions)),
                scaling,
                used,
            )
            places, lines = used.searchsorted(order), np.eye(used.size)
            products = np.ascontiguousarray(products[np.ix_(places, places)])
            orthogonalise(products, lines, used.size, np.empty(used.size, bool))
        rows = lines[-own.size :, order.argsort()] * scaling.scale[own, None]
        return _in_data_units(rows, scaling, used, noise=0), own


@one_blas_thread
def exposure(data: Data, solution: Solution) -> Exposure:
    """Look at every column alone and, unless they are too many, in combination."""
    searched, scaling = _searched(data, solution), solution.scaling
    directions, pivots, levered = _combinations(data, scaling, searched)
    # A few patients can dominate a column only with a high leverage.
    whole = searched.size + scaling.constant[1:].sum() == solution.coef.size
    columns, rest = (
        (pivots, np.zeros(0)) if whole and not levered else _single_columns(data)
    )
    new = ~np.isin(columns, directions.indices)
    columns, rest = columns[new], rest[new]
    if not (pivots.size or columns.size):
        return Exposure(directions, pivots, np.zeros(0, bool), columns, rest, data)
    places = np.tile(np.arange(columns.size), 2), np.append(columns, 0 * columns)
    values = np.append(np.ones(columns.size), -rest * solution.settings.intercept)
    singles = sparse.csr_array((values, places), (columns.size, solution.coef.size))
    singles.eliminate_zeros()
    directions = sparse.vstack([directions, singles], "csr")
    patients, measured, agreeing, opposed = data.total(_contents, directions)[0]
    exact = too_few(patients[pivots.size :])
    kept = np.flatnonzero(np.append(np.ones(pivots.size, bool), exact))
    telling = (measured > 0) | (agreeing * opposed == 0)
    pivots = np.append(pivots, columns[exact])
    return Exposure(
        directions[kept], pivots, telling[kept], columns[~exact], rest[~exact], data
    )


def _single_columns(data: Data) -> tuple[Indices, Floats]:
    """Those that a few patients dominate, and their means among the others."""
    scaling, _ = measure(data, True, True, exempt=None)
    mean, sd, nobs = scaling.center[1:], scaling.scale[1:], scaling.nobs
    count, first, second = data.total(_far_values, mean, sd, SHARE * nobs)[0]
    others = np.maximum(nobs - count, 1e-9)
    left = 1 - (second + first * first / others) / nobs
    found = np.flatnonzero(too_few(count) & (left < SHARE) & ~scaling.constant[1:])
    rest = (mean - sd * first / others)[found]
    return found + 1, _tidied(rest, sd[found])


def _far_values(sample: Sample, mean: Floats, sd: Floats, cut: float) -> tuple[Floats]:
    """Σw, Σwz and Σwz² over the standardised values of each column with z² > `cut`."""
    X, weights, size = sample.X, sample.frequencies, mean.size

    def sums(columns: Any, values: Floats, counts: Floats) -> Floats:
        z = (values - mean[columns]) / sd[columns]
        counts = counts * (z * z > cut)
        return np.array([np.bincount(columns, counts * z**k, size) for k in range(3)])

    if sparse.issparse(X):
        X = X.tocoo()
        zeros = weights.sum() - np.bincount(X.col, weights[X.row], size)
        stored = sums(X.col, X.data, weights[X.row])
        return (stored + sums(np.arange(size), np.zeros(size), zeros),)
    total, reach = np.zeros((3, size)), sd * cut**0.5
    for some in slices(weights.size, size):
        block = X[some]
        rows, columns = ((block > mean + reach) | (block < mean - reach)).nonzero()
        if rows.size:
            total += sums(columns, block[rows, columns], weights[some][rows])
    return (total,)


def _combinations(
    data: Data, scaling: Scaling, columns: Indices
) -> tuple[sparse.csr_array, Indices, bool]:
    """Those that are zero once the exposed patients are gone, and their pivots.

    Their numbers come from the other patients alone. One of those may be exposed in
    turn, so the search is repeated. Also says whether any leverage may be high.
    """
    others, whole, levered = data, None, not _plainly_safe(data, scaling, columns)
    while levered and columns.size:
        products = gram(others, scaling, columns)
        whole = products if whole is None else whole
        dependent, null = null_space(products)
        if not (free := columns[~dependent]).size:
            break
        factor = linalg.cholesky(products[~dependent][:, ~dependent], lower=True)
        inverse = linalg.solve_triangular(factor, np.eye(free.size), lower=True)
        finish = partial(_supported, (scaling.nobs - free.size) / 2)
        found, count = others.gathered(finish, _levered, scaling, free, inverse)
        levered = bool(count) or others is not data or bool(dependent.any())
        if not len(found):
            break
        others = others.mapped(partial(_without, scaling, free, found @ inverse))
    if others is data:
        return sparse.csr_array((0, scaling.scale.size)), columns[:0], levered
    assert whole is not None
    # A combination that is zero for everybody tells of nobody.
    sizes = np.einsum("ij,ij->i", null @ whole, null)
    real = sizes > 1e-10 * (null**2 @ whole.diagonal())
    pivots = columns[dependent][real]
    null = null[real] * scaling.scale[pivots, None]
    directions = _in_data_units(null, scaling, columns)
    # Beside an enormous value, a column can look constant only by rounding.
    few = np.flatnonzero(data.total(_contents, directions)[0][0] < scaling.nobs / 2)
    return directions[few], pivots[few], True


def _plainly_safe(data: Data, scaling: Scaling, columns: Indices) -> bool:
    """Whether some of many rows bound every leverage, by |z|² over an eigenvalue."""
    if not isinstance(data, Sample) or not isinstance(
        rows := in_memory(data, scaling), Dense
    ):
        return False
    if not columns.size or rows.rows < 1000 * columns.size:
        return False
    products = gram(data.take(np.arange(0, rows.rows, 16)), scaling, columns)
    return bool(rows.norms.max() < LEVERAGE * np.linalg.eigvalsh(products)[0])


def _searched(data: Data, solution: Solution) -> Indices:
    """All columns or, in wide data, those of terms and of the model."""
    scaling, settings = solution.scaling, solution.settings
    usable = ~scaling.constant
    usable[list(scaling.copies)], usable[0] = False, settings.intercept
    chosen = solution.free | (solution.coef != 0)
    in_terms = chosen.copy()
    for shape in settings.shapes:
        in_terms[shape.columns] = True
    rows = data.y.size if isinstance(data, Sample) else scaling.nobs
    most = min(scaling.nobs - FEWEST_PATIENTS, MOST_COLUMNS, (MOST_WORK / rows) ** 0.5)
    for wanted in (usable, usable & in_terms, usable & chosen):
        if wanted.sum() <= most:
            return np.flatnonzero(wanted)
    return np.zeros(0, np.intp)


def _levered(
    sample: Sample, scaling: Scaling, columns: Indices, inverse: Floats
) -> tuple[list[Floats]]:
    """The weight and the whitened row of each patient with a high leverage."""
    leverage = in_memory(sample, scaling).variances(columns, inverse.T @ inverse)
    high = sample.take(np.flatnonzero((leverage > LEVERAGE) & (sample.frequencies > 0)))
    whitened = standardised(high, scaling, columns) @ inverse.T
    return ([np.column_stack([high.frequencies, whitened])],)


def _supported(most: float, parts: list[Floats]) -> tuple[Floats, int]:
    """The whitened combinations that rest on these rows alone, a few to each.

    Also counts the rows.
    """
    count = len(table := np.vstack(parts))
    table = table[np.argsort(-(table[:, 1:] ** 2).sum(axis=1), kind="stable")]
    table = table[table[:, 0].cumsum() <= max(most, FEWEST_PATIENTS - 1)]
    while len(table):
        weights, U = table[:, 0], table[:, 1:]
        _, lengths, axes = np.linalg.svd(np.sqrt(weights)[:, None] * U, False)
        axes = axes[lengths > 1 - 1e-9]
        if (high := ((U @ axes.T) ** 2).sum(axis=1) > LEVERAGE).all():
            return np.asarray(axes), count
        table = table[high]
    return np.empty((0, 0)), count


def _in_data_units(
    rows: Floats, scaling: Scaling, columns: Indices, noise: float = NOISE
) -> sparse.csr_array:
    """Combinations of standardised `columns`, as ones of 1 and all the columns of X."""
    rows = rows * (
        np.abs(rows) > noise * np.abs(rows).max(axis=1, keepdims=True, initial=0)
    )
    slopes = rows / scaling.scale[columns]
    if columns[0] == 0:
        center = scaling.center[columns]
        slopes[:, 0] = _tidied(rows[:, 0] - slopes @ center, abs(slopes) @ abs(center))
    places = slopes.nonzero()
    values = _tidied(slopes[places], slopes[places])
    shape = len(rows), scaling.scale.size
    return sparse.csr_array((values, (places[0], columns[places[1]])), shape)


def _tidied(values: Floats, sizes: Floats) -> Floats:
    """Without the rounding errors, at ten digits of `sizes`."""
    unit = 10 ** (9 - np.floor(np.log10(np.maximum(np.abs(sizes), 1e-200))))
    return np.asarray(np.rint(values * unit) / unit)


def _values(sample: Sample, directions: sparse.csr_array) -> sparse.coo_array:
    """Each combination for each patient who counts."""
    X = sample.X.tocsr() if sparse.issparse(sample.X) else sample.X
    used = np.union1d(0, directions.indices)
    weights, blocks = sample.frequencies, []
    for some in slices(weights.size, used.size):
        rows = sparse.hstack(
            [
                np.ones((weights[some].size, 1)),
                sparse.csr_array(X[some][:, used[1:] - 1]),
            ]
        ).multiply(weights[some, None] > 0)
        values = sparse.csr_array(rows @ directions[:, used].T)
        noise = NOISE * sparse.csr_array(abs(rows) @ abs(directions[:, used]).T)
        blocks.append(values.multiply(abs(values) > noise))
    found = sparse.coo_array(sparse.vstack(blocks))
    found.eliminate_zeros()
    return found


def _without(
    scaling: Scaling, columns: Indices, combinations: Floats, sample: Sample
) -> Sample:
    """The sample with no weight on those whom whitened combinations rest on."""
    rows = in_memory(sample, scaling)
    others = rows.variances(columns, combinations.T @ combinations) < LEVERAGE / 2
    return replace(sample, weights=sample.frequencies * others)


def _outside(directions: sparse.csr_array, sample: Sample) -> Sample:
    """The sample with no weight on the patients of these combinations."""
    weights = sample.frequencies
    weights[_values(sample, directions).row if directions.nnz else []] = 0
    return replace(sample, weights=weights)


def _contents(sample: Sample, directions: sparse.csr_array) -> tuple[Floats]:
    """The patients of each combination: all of them, and those of three kinds.

    They have a measurement in any combination, an outcome with its sign, or one
    against.
    """
    values = _values(sample, directions)
    measured = np.isin(values.row, values.row[np.abs(np.abs(values.data) - 1) > NOISE])
    agreeing = (values.data > 0) == (sample.y[values.row] > 0)
    kinds = sample.frequencies[values.row], measured, agreeing, ~agreeing
    size = directions.shape[0]
    return (np.array([np.bincount(values.col, kind, size) for kind in kinds]),)
