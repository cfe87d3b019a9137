"""The Gaussian that the sites make, for tall data and for wide data.

Its precision is A = Z′diag(τᵢ)Z + diag(τⱼ), and A times its mean is Z′νᵢ + νⱼ.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from ..matrices import Data, Floats, Indices, Sample
from .basis import Basis
from .kernels import row_evidence, tilt_rows
from .row_chunks import Block, blocks, describe_rows, stays_sparse, sums_of_powers
from .sites import RowSites, damping, next_sites

KEPT = 1 << 23  # a standardised copy of up to this many numbers is kept between passes
LOCAL_ROUNDS = 8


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


class Direct:
    """The algebra on the k × k precision itself."""

    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        # Just enough precision to factor A when unpenalised columns are dependent.
        self.flat = 1e-11 * basis.scaling.nobs
        # Updates of the prior's sites that cost about as much as one pass.
        self.rounds = int(min(1 + basis.scaling.nobs / basis.columns.size, 10))

    def solve(self, rows: RowSites, tau: Floats, nu: Floats) -> Gaussian:
        """The Gaussian for these sites. Its covariance is root′·root."""
        precision = rows.precision.copy()
        precision.reshape(-1)[:: tau.size + 1] += tau
        root, log_det = inverse_root(precision)
        half = root @ (rows.shift + nu)
        evidence = float(half @ half) / 2 - log_det + rows.evidence
        return Gaussian(half @ root, np.einsum("ij,ij->j", root, root), evidence, root)

    def covariance(self, gaussian: Gaussian, columns: Indices) -> Floats:
        """Σ on some columns."""
        half: Floats = gaussian.root[:, columns]
        return half.T @ half

    def times(self, gaussian: Gaussian, vector: Floats) -> Floats:
        """Σ·vector."""
        product: Floats = (gaussian.root @ vector) @ gaussian.root
        return product

    def _directions(self, gaussian: Gaussian) -> Floats:
        covariance = gaussian.root.T @ gaussian.root
        return np.column_stack([covariance, covariance @ self.basis.origin])


class Tall(Direct):
    """Rows in memory, reached a block at a time."""

    def __init__(self, sample: Sample, basis: Basis) -> None:
        super().__init__(basis)
        self.sample, self.rows = sample, describe_rows(sample)
        small = sample.y.size * basis.columns.size <= KEPT or stays_sparse(sample.X)
        self.kept = list(blocks(sample, basis)) if small else None

    def begin(self) -> RowSites:
        """The likelihood's quadratic expansion at the point estimate."""
        tilted = self._tilt(np.zeros((len(self.rows), 2)), self.basis.start, None)
        return _advance(self, None, tilted, 0)

    def refresh(self, rows: RowSites, gaussian: Gaussian, sweep: int) -> RowSites:
        """Update every row's site."""
        tilted = self._tilt(rows.sites, gaussian.mean, gaussian.root)
        return _advance(self, rows, tilted, sweep)

    def sums(self, sites: Floats) -> tuple[Any, Floats]:
        """Z′diag(τᵢ)Z and Z′νᵢ."""
        return _added(block.sums(sites[part]) for part, block in self._blocks())

    def shapes(self, rows: RowSites, gaussian: Gaussian) -> Floats:
        """`sums_of_powers` of each row's covariance with w, then with the origin."""
        if rows.tilted[:, 5].max() < 0.01:  # no skewness passes the SD of a row's link
            return np.zeros((3, gaussian.mean.size + 1))
        matrix, twist = self._directions(gaussian), _twists(self.rows, rows.tilted)
        return np.sum([b.powers(twist[part], matrix) for part, b in self._blocks()], 0)

    def links(self, vector: Floats) -> Floats:
        """Z·vector."""
        return np.concatenate([block.times(vector) for _, block in self._blocks()])

    def _blocks(self) -> Iterable[tuple[slice, Block]]:
        return self.kept or blocks(self.sample, self.basis)

    def _tilt(self, sites: Floats, mean: Floats, root: Any) -> Floats:
        tilted = np.empty((len(sites), 8))
        for part, block in self._blocks():
            link, variance = _marginals(block, mean, root)
            tilt_rows(link, variance, self.rows[part], sites[part], tilted[part])
        return tilted


class Remote(Direct):
    """Partitioned rows. They keep no state, so each pass finds their sites anew."""

    def __init__(self, data: Data, basis: Basis) -> None:
        super().__init__(basis)
        self.data = data

    def begin(self) -> RowSites:
        """The likelihood's quadratic expansion at the point estimate."""
        return RowSites(
            *self.data.total(_remote_sums, self.basis, self.basis.start, None)
        )

    def refresh(self, rows: RowSites, gaussian: Gaussian, sweep: int) -> RowSites:
        """Update every row's site, in one pass."""
        new = self.data.total(_remote_sums, self.basis, gaussian.mean, gaussian.root)
        return rows.towards(RowSites(*new), 1.0 if sweep < 3 else 0.7 * damping(sweep))

    def shapes(self, rows: RowSites, gaussian: Gaussian) -> Floats:
        """`sums_of_powers` of each row's covariance with w, then with the origin."""
        marginal, matrix = (gaussian.mean, gaussian.root), self._directions(gaussian)
        total: Floats = self.data.total(_remote_powers, self.basis, *marginal, matrix)[
            0
        ]
        return total


def _added(parts: Iterable[tuple[Any, ...]]) -> Any:
    return reduce(lambda a, b: tuple(map(add, a, b)), parts)


def _twists(rows: Floats, tilted: Floats) -> Floats:
    """Weights for a trace of the third cumulants, each one, and the lumpiness."""
    copies, twist = np.maximum(rows[:, 2], 1), tilted[:, 7]
    variance = tilted[:, 5] / (1 + tilted[:, 5] * tilted[:, 0] / copies)
    return np.column_stack([twist * variance, twist, tilted[:, 0] ** 2 / copies])


def _marginals(block: Block, mean: Floats, root: Any) -> tuple[Floats, Floats]:
    link = block.times(mean)
    return link, np.zeros(link.size) if root is None else block.variances(root)


def _local_sites(
    sample: Sample, basis: Basis, mean: Floats, root: Any
) -> Iterator[tuple[Block, Floats, Floats, float]]:
    """For each block, the sites that agree with the rows' marginals."""
    rows = describe_rows(sample)
    for part, block in blocks(sample, basis):
        link, variance = _marginals(block, mean, root)
        sites, tilted = np.zeros((link.size, 2)), np.empty((link.size, 8))
        for _ in range(LOCAL_ROUNDS):
            tilt_rows(link, variance, rows[part], sites, tilted)
            sites[:] = tilted[:, :2]
            if np.abs(tilted[:, 2:4]).max() < 1e-3:
                break
        evidence = row_evidence(rows[part], sites, tilted).sum()
        yield block, sites, _twists(rows[part], tilted), evidence


def _remote_sums(sample: Sample, basis: Basis, mean: Floats, root: Any) -> Any:
    found = _local_sites(sample, basis, mean, root)
    return _added((*block.sums(sites), evidence) for block, sites, _, evidence in found)


def _remote_powers(
    sample: Sample, basis: Basis, mean: Floats, root: Floats, matrix: Floats
) -> Any:
    found = _local_sites(sample, basis, mean, root)
    return _added((block.powers(twist, matrix),) for block, _, twist, _ in found)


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
        if not variance.min() > 0:
            raise np.linalg.LinAlgError("a variance is lost to rounding")
        shift = rows.shift + nu
        mean = self._times(prior, root, shift)
        evidence = (shift @ mean - np.log(tau).sum()) / 2 - log_det + rows.evidence
        return Gaussian(mean, variance, evidence, (prior, root, kernel))

    def begin(self) -> RowSites:
        """The likelihood's quadratic expansion at the point estimate."""
        size = len(self.rows)
        tilted = self._tilt(np.zeros((size, 2)), self.basis.start, np.zeros(size))
        return _advance(self, None, tilted, 0)

    def refresh(self, rows: RowSites, gaussian: Gaussian, sweep: int) -> RowSites:
        """Update every row's site."""
        _, root, kernel = gaussian.root
        half = dtrmm(1.0, root, kernel.T, lower=1)
        variance = np.maximum(kernel.diagonal() - np.einsum("ij,ij->j", half, half), 0)
        tilted = self._tilt(rows.sites, gaussian.mean, variance)
        if sweep < 3:  # the prior's sites lag a sweep behind, and would spoil a secant
            rows, sweep = replace(rows, secants=()), 0
        return _advance(self, rows, tilted, sweep)

    def sums(self, sites: Floats) -> tuple[Any, Floats]:
        """No precision matrix, and Z′νᵢ."""
        return None, sites[:, 1].copy() @ self.Z

    def covariance(self, gaussian: Gaussian, columns: Indices) -> Floats:
        """Σ on some columns."""
        prior, root, _ = gaussian.root
        half: Floats = root @ (self.Z[:, columns] * prior[columns])
        return np.diag(prior[columns]) - half.T @ half

    def times(self, gaussian: Gaussian, vector: Floats) -> Floats:
        """Σ·vector."""
        return self._times(gaussian.root[0], gaussian.root[1], vector)

    def shapes(self, rows: RowSites, gaussian: Gaussian) -> Floats:
        """`sums_of_powers` of each row's covariance with w, then with the origin."""
        prior, root, kernel = gaussian.root
        cross = (np.eye(len(root)) - kernel @ root.T @ root) @ (self.Z * prior)
        cross = np.column_stack([cross, cross @ self.basis.origin])
        return sums_of_powers(_twists(self.rows, rows.tilted), cross)

    def _times(self, prior: Floats, root: Floats, vector: Floats) -> Floats:
        explained = (root @ (self.Z @ (prior * vector))) @ root
        return prior * (vector - explained @ self.Z)

    def _tilt(self, sites: Floats, mean: Floats, variance: Floats) -> Floats:
        tilted = np.empty((len(sites), 8))
        tilt_rows(self.Z @ mean, variance, self.rows, sites, tilted)
        return tilted


def _advance(
    system: Tall | Wide, old: RowSites | None, tilted: Floats, sweep: int
) -> RowSites:
    sites, secants = (
        next_sites(old, tilted, sweep) if old else (tilted[:, :2].copy(), ())
    )
    evidence = row_evidence(system.rows, sites, tilted).sum()
    gaps = np.maximum(np.abs(tilted[:, 2]), np.abs(tilted[:, 3]))
    error = float((gaps / np.sqrt(np.maximum(system.rows[:, 2], 1))).max())
    return RowSites(*system.sums(sites), evidence, error, sites, tilted, secants)


System = Tall | Remote | Wide
