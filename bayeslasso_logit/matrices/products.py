"""One way in to the products of any kind of data."""

import numpy as np

from .dense import Dense, Small
from .likelihood import Likelihood
from .sample import Data, Floats, Indices, Sample
from .scaling import Scaling
from .sparse import Sparse


def likelihood_of(data: Data, scaling: Scaling) -> Likelihood:
    """The likelihood of the data, in the form that suits how they are stored."""
    if not isinstance(data, Sample):
        return Summed(data, scaling)
    if not isinstance(data.X, np.ndarray):
        return Sparse(data, scaling)
    n, p = data.X.shape
    # A copy pays while it stays in cache and an exact Hessian is quick, unless wide.
    small = n * p <= 2**21 and n * p * p <= 4e7 and p < 4 * n
    return (Small if small else Dense)(data, scaling)


def standardised(sample: Sample, scaling: Scaling, columns: Indices) -> Floats:
    """The given columns of Z = [1, (X − center)/scale], as a dense matrix."""
    n, columns = len(sample.y), np.array(columns, dtype=np.intp)
    X = sample.X[:, columns[columns > 0] - 1]
    Z = np.ones((n, columns.size), order="F")
    Z[:, columns > 0] = X if isinstance(X, np.ndarray) else X.toarray()
    Z -= scaling.center[columns]
    Z /= scaling.scale[columns]
    return Z


def derivatives(
    data: Data, scaling: Scaling, coef_std: Floats, columns: Indices
) -> tuple[float, Floats, Floats]:
    """L, its whole gradient and its Hessian on sorted `columns`, in one pass."""
    columns = np.array(columns, dtype=np.intp)
    loss, gradient, hessian = data.total(_derivatives, scaling, coef_std, columns)
    return loss, gradient, hessian


def _derivatives(
    sample: Sample, scaling: Scaling, w: Floats, columns: Indices
) -> tuple[float, Floats, Floats]:
    part = likelihood_of(sample, scaling)
    return *part.evaluate(w), part.hessian(columns)


class Summed(Likelihood):
    """Partitioned data. Reading them is the cost, so each pass brings the Hessian."""

    def __init__(self, data: Data, scaling: Scaling) -> None:
        self.data, self.scaling = data, scaling
        self.last: tuple[Floats, float, Floats, Floats] | None = None

    def evaluate(self, w: Floats) -> tuple[float, Floats]:
        if self.last is None or not np.array_equal(w, self.last[0]):
            columns = np.arange(w.size)
            self.last = w.copy(), *derivatives(self.data, self.scaling, w, columns)
        return self.last[1:3]

    def hessian(self, columns: Indices, rows: int | None = None) -> Floats:
        assert self.last is not None
        return self.last[3][np.ix_(columns, columns)]

    def diagonal(self) -> Floats:
        return np.diag(self.hessian(np.arange(self.scaling.scale.size)))
