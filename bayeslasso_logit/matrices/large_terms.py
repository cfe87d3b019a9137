"""The basis of a term with hundreds of columns or more, kept as sparse factors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import BlogitError
from ..sample import Data, Floats, Indices, Sample
from ..term_shapes import TermShape
from .margins import Map, product
from .scaling import Scaling

MOST_COLUMNS = 50_000  # of an interaction: its d costs their square
CELLS = 2**20  # of its covariance, held at a time


class LargeTerm:
    """T on one term's `columns`, which is nonzero in the rows `support`.

    `variances` and `squares` describe the covariance of its basis while `factor` is 1.
    """

    def __init__(
        self, data: Data, scaling: Scaling, intercept: bool, shape: TermShape,
        maps: Sequence[Map],
    ) -> None:  # fmt: skip
        self.margins, self.maps, self.columns = shape.margins, maps, shape.columns
        self.support = shape.support
        self.scale, self.factor = scaling.scale[self.support], 1.0
        self.cross: Any = None
        (margin, *others), alpha = shape.margins, maps[0]
        indicators = margin.kind == "levels" and not isinstance(alpha, np.ndarray)
        if indicators and intercept and not others:
            self._count(scaling.center[shape.columns], float(alpha))
        else:
            self._regress(data, scaling.nobs, intercept, shape)

    def forward(self, weights: Floats) -> Floats:
        """The standardised coefficients on `support`."""
        coef = product(self.margins, self.maps, weights * self.factor)
        if self.cross is not None:
            lower = self.lower @ self._solver.solve(self.cross @ coef)
            coef = np.concatenate([coef, -lower])
        return (coef.T * self.scale).T

    def backward(self, gradient: Floats) -> Floats:
        """The transpose of `forward`."""
        pull, size = (gradient.T * self.scale).T, self.columns.size
        pull, lower = pull[:size], pull[size:]
        if self.cross is not None:
            pull = pull - self.cross.T @ self._solver.solve(self.lower.T @ lower)
        return product(self.margins, self.maps, pull, back=True) * self.factor

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if name != "_solver"}

    @cached_property
    def _solver(self) -> Any:
        from scipy.sparse.linalg import splu

        # The ridge settles what the lower terms cannot tell apart.
        ridge = sparse.diags_array(1e-12 * self.gram.diagonal() + 1e-100)
        return splu((self.gram + ridge).tocsc(), diag_pivot_thresh=0)

    def _count(self, shares: Floats, alpha: float) -> None:
        """A factor alone, whose covariance is diag(p) − pp′ over all its levels."""
        rest = max(1 - shares.sum(), 0.0)
        self.variances = shares * (1 - shares + 2 * alpha * rest)
        self.variances += alpha**2 * rest * (1 - rest)
        p = np.append(shares, rest * (alpha > 0))
        self.squares = float(p @ p - 2 * p**2 @ p + (p @ p) ** 2)
        self.before = float(self.variances.sum())

    def _regress(
        self, data: Data, nobs: float, intercept: bool, shape: TermShape
    ) -> None:
        size = self.columns.size
        if size > MOST_COLUMNS:
            raise BlogitError(
                f"A term has {size:,} columns, and the limit for an interaction is "
                f"{MOST_COLUMNS:,}. Merge rare levels, or leave the term out."
            )
        blocks = [
            sparse.eye_array(v.columns.size)
            if v.direction is None
            else v.direction[:, None]
            for v in shape.lower
        ]
        regressors = sparse.block_diag([*blocks, [[1.0 * intercept]]], "csr")
        gram = data.total(_raw_gram, self.support)[0] / nobs
        own, self.lower = gram[:size, :size], regressors[:-1]
        self.gram = regressors.T @ gram[size:, size:] @ regressors
        self.cross = regressors.T @ gram[size:, :size]
        self.variances, self.squares = np.empty(size), 0.0
        self.before, step = 0.0, max(CELLS // max(self.cross.shape), 1)
        for start in range(0, size, step):
            some = np.eye(size, min(step, size - start), -start)
            coef = product(self.margins, self.maps, some)
            moments = own @ coef
            self.before += float(np.vdot(moments, coef))
            moments -= self.cross.T @ self._solver.solve(self.cross @ coef)
            covariance = product(self.margins, self.maps, moments, back=True)
            self.variances[start : start + step] = covariance.diagonal(-start)
            self.squares += float(np.vdot(covariance, covariance))


def _raw_gram(sample: Sample, columns: Indices) -> tuple[Any]:
    """X′X on the columns and, last, a column of ones. Centring would fill it."""
    ones = np.ones((sample.y.size, 1))
    X = sparse.hstack([sparse.csr_array(sample.X[:, columns - 1]), ones], "csr")
    return (sparse.csr_array(X.T @ X.multiply(sample.frequencies[:, None])),)
