"""The number of threads changes no digit, and the user's limits are kept."""

import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayeslasso_logit import fit_matrix, threads


def limits():
    return [pool["num_threads"] for pool in threadpool_info()]


@pytest.mark.parametrize(
    "shape, order", [((60_000, 40), "C"), ((60_000, 40), "F"), ((60, 3000), "C")]
)
def test_any_number_of_threads_gives_the_same_fit(shape, order):
    random = np.random.default_rng(0)
    X = np.asarray(random.normal(3, 2, shape), order=order)
    y = X[:, 0] - X[:, 1] + random.logistic(size=len(X)) > 0
    found = []
    for count in 1, 3:
        with threadpool_limits(count):
            before, result = limits(), fit_matrix(X, y)
            found.append(result.tidy(all=True))
            assert limits() == before
    assert found[0].equals(found[1])
    if shape[0] > shape[1]:  # the lasso's conditions, over all of the runs
        pulls = (y - result.predict().to_numpy()) @ X / X.std(axis=0)
        chosen = result.params.to_numpy()[1:] != 0
        assert np.abs(pulls[chosen]) == pytest.approx(result.lam, rel=1e-5)


@pytest.mark.parametrize("count", [1, 2])
def test_work_goes_to_as_many_threads_as_blas_may_use(count):
    together = threading.Barrier(count, timeout=30)

    def name(_):
        together.wait()
        return threading.get_ident()

    with threadpool_limits(count):
        assert len({*threads.side_by_side(name, range(4))}) == count


def test_an_interruption_drops_the_rest_and_lifts_the_limit():
    begun = []

    def task(number):
        begun.append(number)
        if not number:
            raise KeyboardInterrupt
        threading.Event().wait(0.01)

    with threadpool_limits(2):
        before = limits()
        with pytest.raises(KeyboardInterrupt):
            list(threads.side_by_side(task, range(2000)))
        assert len(begun) < 2000 and limits() == before
