"""The Gaussian that the sites make, for tall data and for wide data.

Its precision is A = Z′diag(τᵢ)Z + diag(τⱼ), and A times its mean is Z′νᵢ + νⱼ.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from ..matrices import Data, Floats, Indices, Sample
from .basis import Basis
from .blocks import Block, blocks, describe_rows, stays_sparse, sum_of_cubes
from .kernels import update_rows

KEPT = 1 << 23  # a standardised copy of up to this many numbers is kept between passes
LOCAL_ROUNDS = 8


@dataclass(frozen=True, slots=True)
class RowSites:
    """The rows' sites, their sums, and their part of the log evidence."""

    sites: Any  # a row for each row of data; None where the rows are elsewhere
    precision: Any  # Z′diag(τᵢ)Z; None for wide data
    shift: Floats  # Z′νᵢ
    evidence: float
    error: float  # the largest standardised mismatch before the last update


@dataclass(frozen=True, slots=True)
class Gaussian:
    """The marginals, the log of the integral, and a factor of the covariance."""

    mean: Floats
    variance: Floats
    evidence: float
    root: Any


def inverse_root(matrix: Floats) -> tuple[Floats, float]:
    """L⁻¹ and log|L|, where LL′ is the symmetric `matrix`, which is overwritten."""
    factor, failed = dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("not positive definite")
    log_det = float(np.log(factor.diagonal()).sum())
    return dtrtri(factor, lower=1, overwrite_c=1)[0], log_det


class Tall:
    """Works on the k × k precision, and reaches the rows a block at a time."""

    def __init__(self, data: Data, basis: Basis) -> None:
        self.data, self.basis = data, basis
        size = basis.columns.size
        # Just enough precision to factor A when unpenalised columns are dependent.
        self.flat = 1e-11 * basis.scaling.nobs
        # Updates of the prior's sites that cost about as much as one pass.
        self.rounds = int(min(1 + basis.scaling.nobs / size, 10))
        self.kept: list[tuple[slice, Block]] | None = None
        if isinstance(data, Sample) and (
            data.y.size * size <= KEPT or stays_sparse(data.X)
        ):
            self.kept = list(blocks(data, basis))

    def solve(self, rows: RowSites, tau: Floats, nu: Floats) -> Gaussian:
        """The Gaussian for these sites. Its covariance is root′·root."""
        precision = rows.precision.copy()
        precision.reshape(-1)[:: tau.size + 1] += tau
        root, log_det = inverse_root(precision)
        half = root @ (rows.shift + nu)
        evidence = half @ half / 2 - log_det + rows.evidence
        return Gaussian(half @ root, np.einsum("ij,ij->j", root, root), evidence, root)

    def begin(self) -> RowSites:
        """The likelihood's quadratic expansion at the point estimate."""
        sites = None
        if isinstance(self.data, Sample):
            sites = np.zeros((self.data.y.size, 3))
        return self._sweep(sites, self.basis.start, None, 1.0)

    def refresh(self, rows: RowSites, gaussian: Gaussian, step: float) -> RowSites:
        """Update every row's site: one pass over the data."""
        if rows.sites is not None:
            return self._sweep(rows.sites.copy(), gaussian.mean, gaussian.root, step)
        new = self._sweep(None, gaussian.mean, gaussian.root, 1.0)
        return RowSites(
            None,
            rows.precision + step * (new.precision - rows.precision),
            rows.shift + step * (new.shift - rows.shift),
            rows.evidence + step * (new.evidence - rows.evidence),
            0.0,
        )

    def covariance(self, gaussian: Gaussian, columns: Indices) -> Floats:
        """Σ on some columns."""
        half: Floats = gaussian.root[:, columns]
        return half.T @ half

    def times(self, gaussian: Gaussian, vector: Floats) -> Floats:
        """Σ·vector."""
        product: Floats = (gaussian.root @ vector) @ gaussian.root
        return product

    def third_cumulants(self, rows: RowSites, gaussian: Gaussian) -> Floats:
        """The rows' part in each coefficient's third cumulant, and last the origin's."""
        covariance = gaussian.root.T @ gaussian.root
        matrix = np.column_stack([covariance, covariance @ self.basis.origin])
        if rows.sites is None:
            total: Floats = self.data.total(
                _remote_cubes, self.basis, gaussian.mean, gaussian.root, matrix
            )[0]
            return total
        total = np.zeros(matrix.shape[1])
        for part, block in self._blocks():
            total += block.cubes(rows.sites[part, 2].copy(), matrix)
        return total

    def _blocks(self) -> Iterable[tuple[slice, Block]]:
        assert isinstance(self.data, Sample)
        return self.kept or blocks(self.data, self.basis)

    def _sweep(self, sites: Any, mean: Floats, root: Any, step: float) -> RowSites:
        if sites is None:
            precision, shift, evidence = self.data.total(
                _remote_sums, self.basis, mean, root
            )
            return RowSites(None, precision, shift, evidence, 0.0)
        precision, shift = np.zeros((mean.size, mean.size)), np.zeros(mean.size)
        evidence = error = 0.0
        for part, block in self._blocks():
            own, link = sites[part], block.times(mean)
            variance = np.zeros(link.size) if root is None else block.variances(root)
            mismatch, log_mass = update_rows(link, variance, block.rows, own, step)
            square, vector = block.sums(own[:, 0], own[:, 1].copy())
            precision += square
            shift += vector
            evidence, error = evidence + log_mass, max(error, mismatch)
        return RowSites(sites, precision, shift, evidence, error)


def _local_sites(block: Block, mean: Floats, root: Any) -> tuple[Floats, float]:
    """Rows that keep no state find their sites again from their marginals alone."""
    link = block.times(mean)
    variance = np.zeros(link.size) if root is None else block.variances(root)
    sites = np.zeros((link.size, 3))
    for _ in range(LOCAL_ROUNDS):
        error, evidence = update_rows(link, variance, block.rows, sites, 1.0)
        if error < 1e-4:
            break
    return sites, evidence


def _remote_sums(
    sample: Sample, basis: Basis, mean: Floats, root: Any
) -> tuple[Any, ...]:
    precision, shift, evidence = np.zeros((mean.size, mean.size)), 0 * mean, 0.0
    for _, block in blocks(sample, basis):
        sites, log_mass = _local_sites(block, mean, root)
        square, vector = block.sums(sites[:, 0], sites[:, 1].copy())
        precision, shift, evidence = (
            precision + square,
            shift + vector,
            evidence + log_mass,
        )
    return precision, shift, evidence


def _remote_cubes(
    sample: Sample, basis: Basis, mean: Floats, root: Floats, matrix: Floats
) -> tuple[Any, ...]:
    total = np.zeros(matrix.shape[1])
    for _, block in blocks(sample, basis):
        total += block.cubes(_local_sites(block, mean, root)[0][:, 2].copy(), matrix)
    return (total,)


class Wide:
    """Works on n × n matrices by Woodbury's identity: Σ = D − DZ′P′PZD.

    D = diag(1/τⱼ), and P′P is the inverse of K + diag(1/τᵢ) with K = ZDZ′.
    """

    flat = 1e-4  # any less, and the subtraction in Σ loses its digits
    rounds = 1

    def __init__(self, sample: Sample, basis: Basis) -> None:
        self.basis, self.rows = basis, describe_rows(sample)
        self.Z = np.ascontiguousarray(basis.dense(sample))
        self.scratch = np.empty_like(self.Z)

    def solve(self, rows: RowSites, tau: Floats, nu: Floats) -> Gaussian:
        """The Gaussian for these sites."""
        prior, weight = 1 / tau, np.sqrt(rows.sites[:, 0])
        scaled = np.multiply(self.Z, np.sqrt(prior), out=self.scratch)
        kernel = scaled @ scaled.T
        inner = kernel * np.outer(weight, weight)
        inner.reshape(-1)[:: weight.size + 1] += 1
        root, log_det = inverse_root(inner)
        root *= weight
        scaled = dtrmm(1.0, root, scaled.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        variance = prior * (1 - np.einsum("ij,ij->i", scaled, scaled))
        shift = rows.shift + nu
        mean = self._times(prior, root, shift)
        evidence = (shift @ mean - np.log(tau).sum()) / 2 - log_det + rows.evidence
        return Gaussian(mean, variance, evidence, (prior, root, kernel))

    def begin(self) -> RowSites:
        """The likelihood's quadratic expansion at the point estimate."""
        size = len(self.rows)
        return self._update(np.zeros((size, 3)), self.basis.start, np.zeros(size), 1.0)

    def refresh(self, rows: RowSites, gaussian: Gaussian, step: float) -> RowSites:
        """Update every row's site."""
        _, root, kernel = gaussian.root
        half = dtrmm(1.0, root, kernel.T, lower=1)
        variance = np.maximum(kernel.diagonal() - np.einsum("ij,ij->j", half, half), 0)
        return self._update(rows.sites.copy(), gaussian.mean, variance, step)

    def covariance(self, gaussian: Gaussian, columns: Indices) -> Floats:
        """Σ on some columns."""
        prior, root, _ = gaussian.root
        half: Floats = root @ (self.Z[:, columns] * prior[columns])
        return np.diag(prior[columns]) - half.T @ half

    def times(self, gaussian: Gaussian, vector: Floats) -> Floats:
        """Σ·vector."""
        return self._times(gaussian.root[0], gaussian.root[1], vector)

    def third_cumulants(self, rows: RowSites, gaussian: Gaussian) -> Floats:
        """The rows' part in each coefficient's third cumulant, and last the origin's."""
        prior, root, kernel = gaussian.root
        cross = (np.eye(len(root)) - kernel @ root.T @ root) @ (self.Z * prior)
        twist = rows.sites[:, 2].copy()
        origin = twist @ (cross @ self.basis.origin) ** 3
        return np.append(sum_of_cubes(twist, cross), origin)

    def _times(self, prior: Floats, root: Floats, vector: Floats) -> Floats:
        explained = (root @ (self.Z @ (prior * vector))) @ root
        return prior * (vector - explained @ self.Z)

    def _update(
        self, sites: Floats, mean: Floats, variance: Floats, step: float
    ) -> RowSites:
        error, evidence = update_rows(self.Z @ mean, variance, self.rows, sites, step)
        return RowSites(sites, None, sites[:, 1].copy() @ self.Z, evidence, error)


System = Tall | Wide
