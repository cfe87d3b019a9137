"""Blocks of rows, dense or sparse, with the products that the row sites need."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dtrmm

from ..matrices import Floats, Sample
from ..matrices.kernels import sparse_variances
from .basis import Basis, slices


class DenseBlock:
    """Rows Z in the posterior's coordinates."""

    def __init__(self, sample: Sample, basis: Basis) -> None:
        self.Z = np.asfortranarray(basis.dense(sample))

    def times(self, vector: Floats) -> Floats:
        """Z·vector."""
        return self.Z @ vector

    def variances(self, root: Floats) -> Floats:
        """The diagonal of ZΣZ′, where Σ = root′·root and `root` is lower triangular."""
        whitened = dtrmm(1.0, root, self.Z, side=1, lower=1, trans_a=1)
        variances: Floats = np.einsum("ij,ij->i", whitened, whitened)
        return variances

    def sums(self, sites: Floats) -> tuple[Floats, Floats]:
        """Z′diag(τ)Z and Z′ν."""
        tau, nu = sites.T.copy()
        scaled = self.Z * np.sqrt(tau)[:, None]
        return scaled.T @ scaled, nu @ self.Z

    def powers(self, weights: Floats, matrix: Floats) -> Floats:
        """`sums_of_powers` for Z·matrix."""
        return sums_of_powers(weights, self.Z @ matrix)


class SparseBlock:
    """The same for Z = [1, X]·T, where T centres and scales, so that X stays sparse."""

    def __init__(self, sample: Sample, basis: Basis) -> None:
        ones = sparse.csr_array(np.ones((sample.y.size, 1)))
        self.X = sparse.hstack([ones, sparse.csr_array(sample.X)], format="csr")
        self.X = self.X[:, basis.columns]
        self.T = sparse.diags_array(1 / basis.scaling.scale[basis.columns]).tolil()
        if basis.columns[0] == 0:
            self.T[0] = basis.origin
        self.T = self.T.tocsr()

    def times(self, vector: Floats) -> Floats:
        """Z·vector."""
        product: Floats = self.X @ (self.T @ vector)
        return product

    def variances(self, root: Floats) -> Floats:
        """The diagonal of ZΣZ′, where Σ = root′·root."""
        X, half, variances = self.X, self.T @ root.T, np.empty(self.X.shape[0])
        sparse_variances(X.data, X.indices, X.indptr, half @ half.T, variances)
        return variances

    def sums(self, sites: Floats) -> tuple[Floats, Floats]:
        """Z′diag(τ)Z and Z′ν."""
        tau, nu = sites.T.copy()
        raw = (self.X.T @ (sparse.diags_array(tau) @ self.X)).toarray()
        return self.T.T @ (self.T.T @ raw).T, self.T.T @ (self.X.T @ nu)

    def powers(self, weights: Floats, matrix: Floats) -> Floats:
        """`sums_of_powers` for Z·matrix."""
        raw, total = self.T @ matrix, np.zeros((3, matrix.shape[1]))
        for rows in slices(len(weights), matrix.shape[1]):
            total += sums_of_powers(weights[rows], self.X[rows] @ raw)
        return total


Block = DenseBlock | SparseBlock


def blocks(sample: Sample, basis: Basis) -> Iterator[tuple[slice, Block]]:
    """The sample's rows, a block at a time."""
    if stays_sparse(sample.X):
        yield slice(None), SparseBlock(sample, basis)
        return
    if sparse.issparse(sample.X):
        sample = Sample(sample.X.tocsr(), sample.y, sample.weights, sample.offset)
    for rows in slices(sample.y.size, basis.columns.size):
        yield rows, DenseBlock(sample.take(rows), basis)


def stays_sparse(X: Any) -> bool:
    """Whether sparse products beat dense ones on this matrix."""
    return sparse.issparse(X) and 10 * X.nnz < X.shape[0] * X.shape[1]


def describe_rows(sample: Sample) -> Floats:
    """Each row's sign, offset and weight."""
    rows = np.empty((sample.y.size, 3))
    rows[:, 0] = 2 * sample.y - 1
    rows[:, 1] = 0 if sample.offset is None else sample.offset
    rows[:, 2] = sample.frequencies
    return rows


def sums_of_powers(weights: Floats, matrix: Floats) -> Floats:
    """The rows' first, third and fourth powers, summed with a weight for each."""
    square = matrix * matrix
    powers = matrix, matrix * square, square * square
    return np.array([w @ p for w, p in zip(weights.T.copy(), powers, strict=True)])
