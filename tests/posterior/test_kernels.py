"""The sites' moments against brute-force integration."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_expit, logsumexp

from bayeslasso_logit.posterior import kernels

GRID = np.linspace(-1, 1, 20_001)


def moments(x, log_density):
    mass = np.exp(log_density - logsumexp(log_density))
    mean = mass @ x
    log_integral = logsumexp(log_density) + np.log(x[1] - x[0])
    return log_integral, mean, mass @ (x - mean) ** 2, mass


def log_normal(x, m, v):
    return -((x - m) ** 2 / v + np.log(2 * np.pi * v)) / 2


@settings(max_examples=60)
@given(st.floats(-8, 8), st.floats(0.01, 10), st.floats(0, 30))
def test_laplace_moments(z, u, pull):
    m, v, lam = z * u, u * u, pull / u
    x = GRID * (abs(m) + 8 * u) / max(1, (pull - abs(z)) / 4)
    log_mass, mean, variance, mass = moments(x, log_normal(x, m, v) - lam * np.abs(x))
    ours = kernels.laplace_tilted(m, v, lam)
    assert ours[0] == pytest.approx(log_mass, abs=1e-4)
    assert ours[1] == pytest.approx(mean, abs=1e-4 * variance**0.5)
    assert ours[2:] == pytest.approx((variance, mass @ np.abs(x)), rel=2e-4)


@pytest.mark.parametrize("weight", [1.0, 0.3])
@pytest.mark.parametrize("v", [0.001, 0.049, 0.06, 1.0, 1.1, 9.0, 400.0])
def test_logistic_moments_with_gross_outliers(v, weight):
    for m in (-900.0, -30.0, -4.0, 0.0, 1.5, 12.0, 900.0):
        out = np.empty((1, 8))
        rows = np.array([[1.0, 0.0, weight]])
        kernels.tilt_rows(np.array([m]), np.array([v]), rows, np.zeros((1, 2)), out)
        x = m + GRID * (v + 9 * v**0.5)
        log_mass, mean, variance, mass = moments(
            x, log_normal(x, m, v) + weight * log_expit(x)
        )
        precision = 1 / v + out[0, 0]
        assert out[0, 6] == pytest.approx(log_mass, abs=1e-3)
        assert (m / v + out[0, 1]) / precision == pytest.approx(mean, abs=1e-3 * v**0.5)
        assert 1 / precision == pytest.approx(variance, rel=2e-3)
        skewness = mass @ (x - mean) ** 3 / variance**1.5
        assert out[0, 7] / precision**1.5 == pytest.approx(skewness, abs=0.01)


def test_quantiles_of_a_mixture():
    table = np.array([[[0.3, 0.04, 12.0], [0.5, 0.09, 2.0]]])
    weights, shares = np.array([0.7, 0.3]), np.array([1e-4, 0.025, 0.5, 0.975])
    x = 3 * GRID
    mass = sum(
        weight * moments(x, log_normal(x, m, v) - lam * np.abs(x))[3]
        for weight, (m, v, lam) in zip(weights, table[0], strict=True)
    )
    below = np.cumsum(mass) - mass / 2
    out = np.empty((1, 6))
    kernels.summarise(table, weights, np.zeros(1), shares, out)
    assert out[0, 0] == pytest.approx((mass @ (x - mass @ x) ** 2) ** 0.5, rel=1e-5)
    assert out[0, 1] == pytest.approx(1 - np.interp(0, x, below), abs=1e-5)
    assert out[0, 2:] == pytest.approx(np.interp(shares, below, x), abs=1e-4)
