from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from bayeslasso_logit import fit_matrix
from benchmarks import problems

REFERENCE = Path(__file__).parents[1] / "reference"


def study(n=200, p=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
    y = problems.outcome(X[:, 0] - 0.7 * X[:, 1 % p] - 0.4, rng)
    return X * rng.uniform(0.1, 30, p) + rng.uniform(-9, 9, p), y


def assert_default_estimate(X, y, res):
    """The defining conditions, from the coefficients alone."""
    Z, kept = problems.standardise(X)
    if res._model.solution.stretch > 1:  # λ and N̂ are the lasso's
        res = fit_matrix(X, y, lam=res.lam)
    coef = res.params.to_numpy()
    w = coef[1:][kept] * problems.unit(X[:, kept])
    risk = expit(coef[0] + X @ coef[1:])
    sigma = 0.1 / np.sqrt(len(y) * y.mean() * (1 - y.mean()))
    n_hat = np.sum(1 - np.exp(-(w**2) / (2 * sigma**2)))
    assert res.converged
    assert np.count_nonzero(coef[1:]) == np.count_nonzero(w) == res.n_nonzero
    assert problems.breach(Z, y, risk, w, res.lam) < 1e-4
    assert n_hat / np.abs(w).sum() == pytest.approx(res.lam, rel=1e-4)
