"""Reading a plain matrix, and finding and filling its missing values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import BlogitError
from .frames import Table
from .limits import MAX_VALUES, check_size
from .missing import check_finite, typical
from .records import Floats, Level, Mask
from .variables import as_numbers


def has_names(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def as_matrix(X: Any, one_row: bool = False) -> tuple[Any, tuple[str, ...] | None, Any]:
    """Float64, contiguous or compressed, with its names and index if it has them."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and isinstance(shape[0], int):
        stored = X.nnz if sparse.issparse(X) else shape[0] * shape[1]
        check_size(shape[1], 0 if stored > MAX_VALUES and _all_sparse(X) else stored)
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.flags.forc:
        return X, None, None
    if sparse.issparse(X) and X.ndim == 2 and X.dtype.kind in "biuf":
        X = (X if X.format == "csc" else X.tocsr()).astype(np.float64, copy=False)
        if not X.has_canonical_format:
            (X := X.copy()).sum_duplicates()
        return X, None, None
    if has_names(X):
        table = Table(X)
        table.check_unique(table.keys)
        numbered = isinstance(getattr(X, "columns", None), pd.RangeIndex)
        names = None if numbered else tuple(table.names)
        if _all_sparse(X):
            return as_matrix(X.sparse.to_coo().tocsc())[0], names, table.index
        return stacked(table, table.names), names, table.index
    index = X.index if isinstance(X, pd.Series) and not one_row else None
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        array = np.asarray(X)
        if array.dtype.kind not in "biufO" or array.ndim not in (1, 2):
            raise TypeError(f"it has dtype {array.dtype} and shape {array.shape}")
        array = array.astype(np.float64, order="A", copy=False)
    except (TypeError, ValueError) as error:
        raise BlogitError(
            f"X must be a matrix of numbers, but {error}. For text and categories, use "
            "blogit with a formula."
        ) from error
    if array.ndim == 1:
        array = array[None, :] if one_row else array[:, None]
    return array if array.flags.forc else np.ascontiguousarray(array), None, index


def stacked(table: Table, names: list[str]) -> Floats:
    frame = table.data
    entire = isinstance(frame, pd.DataFrame) and names == table.names
    if entire and set(frame.dtypes.tolist()) == {np.dtype(np.float64)}:
        return as_matrix(frame.to_numpy())[0]  # a view, if the frame is one block
    X = np.empty((len(names), table.n))
    for row, (name, column) in zip(X, table.read(names, ()).items(), strict=True):
        try:
            row[:] = as_numbers(name, column)
        except BlogitError as error:
            raise BlogitError(f"{error} For categories, use a formula.") from error
    return X.T


def dense_column(X: Any, j: int) -> Floats:
    return np.ravel(X[:, [j]].toarray()) if sparse.issparse(X) else X[:, j]


def gaps_in(X: Any, names: Any) -> dict[int, Mask]:
    """The missing rows of each column that has any. Infinities are refused."""
    with np.errstate(all="ignore"):
        values = X.data if sparse.issparse(X) else X.ravel("K")
        if values.dot(values) < np.inf:
            return {}
        if sparse.issparse(X):
            X = X.tocsc()
            squares = np.ravel(np.asarray(X.power(2).sum(axis=0)))
        else:
            squares = np.einsum("ij,ij->j", X, X)
    holes = {}
    for j in np.flatnonzero(~np.isfinite(squares)).tolist():
        check_finite(names[j], column := dense_column(X, j))
        holes[j] = np.isnan(column)
    return holes


def medians_of(X: Any, weights: Floats | None, columns: Any) -> dict[int, Level]:
    """The fill of each of these columns that has an observed value."""
    if not sparse.issparse(X):
        found = {j: typical(X[:, j], weights, False) for j in columns}
    else:  # the zeros of a column are one value with their joint weight
        X, found = X.tocsc(), {}
        weights = np.ones(X.shape[0]) if weights is None else weights
        total = weights.sum()
        for j in columns:
            stored = slice(X.indptr[j], X.indptr[j + 1])
            own = weights[X.indices[stored]]
            rest = round(total - own.sum(), 9)
            found[j] = typical(np.r_[X.data[stored], 0], np.r_[own, rest], False)
    return {j: fill for j, fill in found.items() if fill is not None}


def filled_in(X: Any, fills: list[Level]) -> Any:
    values = np.array(fills, dtype=np.float64)
    if not sparse.issparse(X):
        return np.where(np.isnan(X), values, X)
    X = X.tocsr(copy=True)
    holes = np.isnan(X.data)
    X.data[holes] = values[X.indices[holes]]
    return X


def _all_sparse(X: Any) -> bool:
    """Whether X is a pandas frame that stores only its nonzeros."""
    return (
        isinstance(X, pd.DataFrame)
        and X.shape[1] > 0
        and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in X.dtypes)
    )
