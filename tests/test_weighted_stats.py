"""Weighted quantiles against NumPy's on the rows repeated."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bayeslasso_logit.weighted_stats import quantile

SHARES = [0, 0.1, 0.25, 0.5, 0.9, 1]


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 20))
def test_a_weight_repeats_its_row(seed, rows, columns):
    rng = np.random.default_rng(seed)
    X, counts = rng.poisson(4, (rows, columns)) * 1.0, rng.integers(0, 4, rows)
    X[1:][rng.random((rows - 1, columns)) < 0.2] = np.nan
    counts[0] = 1
    repeated = X.repeat(counts, axis=0)
    for between, method in (True, "linear"), (False, "lower"):
        expected = np.nanquantile(repeated, SHARES, axis=0, method=method)
        for found in (
            quantile(X, counts * 1.0, SHARES, between),
            quantile(X, counts / 7, SHARES, between),
            quantile(repeated, None, SHARES, between),
        ):
            assert_allclose(found, expected, atol=1e-9)
