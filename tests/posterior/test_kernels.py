"""The sites' moments against brute-force integration."""

import numpy as np
import pytest
from scipy.special import log_expit, logsumexp
from scipy.stats import norm

from bayeslasso_logit.posterior.marginals import SCORES, Marginals
from bayeslasso_logit.posterior.row_kernels import row_sites
from bayeslasso_logit.posterior.sampler_kernels import polya_gamma

GRID = np.linspace(-1, 1, 20_001)


def moments(x, log_density):
    mass = np.exp(log_density - logsumexp(log_density))
    mean = mass @ x
    return mean, mass @ (x - mean) ** 2, mass


def log_normal(x, m, v):
    return -((x - m) ** 2 / v + np.log(2 * np.pi * v)) / 2


@pytest.mark.parametrize("v", [0.001, 0.04, 0.06, 0.9, 1.1, 9.0, 400.0])
def test_a_rows_site_gives_the_tilted_moments(v):
    for m in (-900.0, -30.0, -4.0, 0.0, 1.5, 12.0, 900.0):
        x = m + GRID * (v + 9 * v**0.5)
        mean, variance, mass = moments(x, log_normal(x, m, v) + log_expit(x))
        out, one = np.empty((3, 1)), np.ones(1)
        row_sites(mean * one, variance * one, one, 0 * one, out)
        (tau,), (nu,), (twist,) = out
        if (
            v > 2 and abs(m) < 2 * v
        ):  # one row that sets its own marginal needs sampling
            assert 0 <= tau * variance < 1
            continue
        assert 1 / (1 / v + tau) == pytest.approx(variance, rel=2e-3)
        assert (m / v + nu) / (1 / v + tau) == pytest.approx(mean, abs=2e-3 * v**0.5)
        skewness = mass @ (x - mean) ** 3 / variance**1.5
        assert twist * variance**1.5 == pytest.approx(skewness, abs=0.01)


@pytest.mark.parametrize("count", [0.3, 1, 49, 3000])
@pytest.mark.parametrize("size", [0, 2, 11, 40, 1000])
def test_polya_gamma_draws_have_the_right_laplace_transform(count, size):
    draws, ones = np.empty(40_000), np.ones(40_000)
    polya_gamma(np.random.default_rng(0), count * ones, -size * ones, draws)
    for t in np.array([0.3, 1]) / draws.std():
        ends = np.sqrt([size**2, size**2 + 2 * t]) / 2
        exact = -count * np.diff(np.logaddexp(ends, -ends))[0]
        assert logsumexp(-t * draws) - np.log(40_000) == pytest.approx(exact, abs=0.02)


def test_the_limits_of_a_mixture_of_posteriors():
    """Two posteriors with an atom at zero. A mixture only stacks their components."""
    weights, means = np.c_[[0.45, 0.05, 0.3, 0.2]], np.c_[[1.0, 0, 2, 0]]
    sds, active = np.c_[[0.2, 0, 0.4, 0]], np.array([True, False] * 2)
    both = Marginals(active, weights, means, sds, np.zeros((4, 1), int), SCORES[None])
    low, high = both.limits(0.9, np.array([0]))
    above = 0.6 * norm.sf(high, 1, 0.2) + 0.4 * norm.sf(high, 2, 0.4)
    assert (low[0], above[0]) == (0, pytest.approx(0.05))
    assert (both.inclusion[0], both.prob_positive[0]) == pytest.approx((0.75, 0.75))
    assert both.sd[0] ** 2 == pytest.approx(0.45 * 1.04 + 0.3 * 4.16 - 1.05**2)
