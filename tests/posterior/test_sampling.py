"""Gibbs draws against quadrature and against the approximation."""

from dataclasses import replace

import numpy as np
import pytest

from bayeslasso_logit import BlogitError
from bayeslasso_logit.estimators import Settings, fit
from bayeslasso_logit.posterior import approximate, gibbs, sampling
from benchmarks.intervals_accuracy import quadrature, separated

from .studies import gap, study

pytest.importorskip("polyagamma")


@pytest.mark.parametrize("count", [0.3, 1, 49, 3000])
@pytest.mark.parametrize("size", [2, 11, 40, 1000])
def test_polya_gamma_moments(count, size):
    draws = sampling.polya_gamma(
        np.full(5000, 1.0 * count), np.full(5000, 1.0 * size), np.random.default_rng(0)
    )
    tanh = np.tanh(size / 2)
    variance = count * (2 * tanh - size * (1 - tanh**2)) / (4 * size**3)
    error = 4 * (variance / 5000) ** 0.5
    assert draws.mean() == pytest.approx(count * tanh / (2 * size), abs=error)
    assert draws.var() == pytest.approx(variance, rel=0.15)


def test_quadrature_under_complete_separation():
    sample = separated()["complete, 8 rows"]
    draws = gibbs(sample, fit(sample, Settings()), 3000, 0)[:, :, 1]
    (low, high), _ = quadrature(sample, 240)
    assert np.mean(draws < low) == pytest.approx(0.025, abs=0.012)
    assert np.mean(draws > high) == pytest.approx(0.025, abs=0.012)


@pytest.mark.parametrize(
    "options", [{"forced": (2,)}, {"lam": 9, "standardize": False}]
)
def test_agreement_with_the_approximation(options):
    rng, sample = np.random.default_rng(0), study(90, 4)
    weights, offset = rng.choice([0, 0.5, 1, 3], 90), rng.standard_normal(90)
    sample = replace(sample, X=sample.X * [1, 2, 3, 1], weights=weights, offset=offset)
    solution = fit(sample, Settings(**options))
    posterior, draws = approximate(sample, solution), gibbs(sample, solution, 3000, 0)
    draws = draws.reshape(-1, 5)
    assert gap(posterior, np.quantile(draws, [0.025, 0.975], axis=0)) < 0.25
    assert posterior.prob_positive == pytest.approx(
        np.mean(draws > 0, axis=0), abs=0.04
    )
    links = draws[:, :1] + draws[:, 1:] @ sample.X[:9].T
    ours = np.array(posterior.link_limits(sample.X[:9], None, 0.9))
    assert (
        np.abs((ours - np.quantile(links, [0.05, 0.95], 0)) / links.std(0)).max() < 0.2
    )


def test_more_columns_than_rows(monkeypatch):
    monkeypatch.setattr(sampling, "FEW_COLUMNS", 0)
    sample = study(15, 20, (3.0,))
    solution = fit(sample, Settings(lam=2))
    draws = gibbs(sample, solution, 2000, 0)
    assert draws.std(axis=(0, 1)) == pytest.approx(
        approximate(sample, solution).sd, rel=0.15
    )


def test_a_seed_fixes_the_draws():
    sample = study(30, 2)
    solution = fit(sample, Settings(intercept=False))
    first, again, other = (gibbs(sample, solution, 10, seed) for seed in (1, 1, 2))
    assert first.shape == (4, 3, 3)
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert not first[:, :, 0].any()


@pytest.mark.parametrize(("draws", "seed"), [(0, 0), (2.5, 0), (10**9, 0), (9, -1)])
def test_bad_arguments(draws, seed):
    sample = study(30, 2)
    with pytest.raises(BlogitError, match="seed" if seed else "draws"):
        gibbs(sample, fit(sample, Settings()), draws, seed)
