"""The posterior of one patient's log odds, from a summary that holds no patient."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import BlogitError
from ..matrices import Floats, Indices, slices
from ..matrices.scaling import standardise

WITHHELD = (
    "This saved model has no intervals for risks. A factor's reference level holds "
    "fewer than three patients, and the covariances would have revealed their rows. "
    "Choose a common reference with relevel(), and save the model again."
)


@dataclass(frozen=True, eq=False)
class Normal:
    """A normal posterior of the standardised coefficients."""

    mean: Floats
    covariance: Floats

    def limits(self, Z: Floats, tail: float) -> Floats:
        variance = np.maximum(np.einsum("ij,ij->i", Z @ self.covariance, Z), 0)
        reach = NormalDist().inv_cdf(tail) * np.sqrt(variance)
        return np.array([reach, -reach]) + Z @ self.mean


@dataclass(frozen=True, eq=False)
class Sampled:
    """Draws of the standardised coefficients, as the rows of a sparse matrix."""

    draws: Any

    def limits(self, Z: Floats, tail: float) -> Floats:
        dense = 10 * self.draws.nnz > np.prod(self.draws.shape)
        links = Z @ self.draws.toarray().T if dense else (self.draws @ Z.T).T
        links = np.ascontiguousarray(links)
        links.sort(axis=1)
        rank = int(tail * links.shape[1])
        return links[:, [rank, -1 - rank]].T


@dataclass(frozen=True, eq=False)
class Links:
    """The joint posterior, for rows z = (x − center)/scale on `columns`."""

    columns: Indices
    center: Floats
    scale: Floats
    joint: Normal | Sampled | None  # None where a file could not hold it
    revealing: bool  # it would give away a patient's row, and is not saved

    def limits(self, X: Any, level: float) -> tuple[Floats, Floats]:
        """Equal-tailed limits for rows X over `columns`, less the intercept's."""
        if self.joint is None:
            raise BlogitError(WITHHELD)
        X, limits = X.tocsr() if sparse.issparse(X) else X, np.empty((2, X.shape[0]))
        for rows in slices(X.shape[0], self.columns.size):
            Z = standardised(X[rows], self.center, self.scale)
            limits[:, rows] = self.joint.limits(Z, max((1 - level) / 2, 1e-12))
        return limits[0], limits[1]


def standardised(X: Any, center: Floats, scale: Floats) -> Floats:
    """Z, with a first column of ones if `center` has an entry for the intercept."""
    slopes = np.arange(center.size) >= center.size - X.shape[1]
    return standardise(X, center, scale, slopes)
