"""One way in to the products of any kind of data."""

import numpy as np

from ..sample import Data, Floats, Indices, Sample
from ..threads import over_rows
from .dense import Dense, Small
from .likelihood import InMemory, Likelihood
from .scaling import Scaling
from .sparse import Sparse
from .sums import BLOCK


def likelihood_of(data: Data, scaling: Scaling) -> Likelihood:
    """The likelihood of the data, in the form that suits how they are stored."""
    if not isinstance(data, Sample):
        return Summed(data, scaling)
    return in_memory(data, scaling)


def in_memory(data: Sample, scaling: Scaling) -> InMemory:
    """The same for rows that are at hand."""
    if not isinstance(data.X, np.ndarray):
        return Sparse(data, scaling)
    n, p = data.X.shape
    # A copy pays while it stays in cache and an exact Hessian is quick, unless wide.
    small = n * p <= 2**21 and n * p * p <= 4e7 and p < 4 * n
    return (Small if small else Dense)(data, scaling)


def standardised(sample: Sample, scaling: Scaling, columns: Indices) -> Floats:
    """The given columns of Z = [1, (X − center)/scale], as a dense matrix."""
    columns = np.array(columns, dtype=np.intp)
    return scaling.standardise(sample.X[:, columns[columns > 0] - 1], columns)


def gram(data: Data, scaling: Scaling, columns: Indices) -> Floats:
    """Z′Z on sorted `columns`, with each row counted by its weight."""
    total: Floats = data.total(_gram, scaling, np.array(columns, dtype=np.intp))[0]
    return total


def _gram(sample: Sample, scaling: Scaling, columns: Indices) -> tuple[Floats]:
    return (in_memory(sample, scaling).gram(columns, sample.frequencies),)


def cross_products(
    sample: Sample, center: Floats, columns: Indices
) -> tuple[Floats, Floats, Floats]:
    """Weighted sums of each column, its square, and its products with `columns`."""
    X, (n, p) = sample.X, sample.X.shape
    weights = sample.frequencies
    if not isinstance(X, np.ndarray):
        # Centring would fill the matrix, so it is applied to the sums.
        sums = X.T @ weights
        squares = X.power(2).T @ weights - center * (2 * sums - weights.sum() * center)
        products = (X[:, columns].T.multiply(weights).tocsr() @ X).toarray()
        products -= np.outer(center[columns], sums)
        sums -= weights.sum() * center
        return sums, squares, products - np.outer(sums[columns], center)

    def run(some: slice) -> tuple[Floats, Floats, Floats]:
        sums, squares, products = np.zeros(p), np.zeros(p), np.zeros((len(columns), p))
        height = max(BLOCK // p, 256)
        for start in range(some.start, some.stop, height):
            rows = slice(start, min(start + height, some.stop))
            block, counts = X[rows] - center, weights[rows]
            weighted = block if sample.weights is None else block * counts[:, None]
            sums += counts @ block
            squares += np.einsum("ij,ij->j", weighted, block)
            products += weighted[:, columns].T @ block
        return sums, squares, products

    found: tuple[Floats, Floats, Floats] = over_rows(run, n, p)
    return found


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
