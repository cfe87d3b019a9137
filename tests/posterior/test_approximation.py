"""The intervals against quadrature and statsmodels, and their invariances."""

import json
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import logit, polygamma
from scipy.stats import beta

from bayeslasso_logit.estimators import Settings, fit
from bayeslasso_logit.matrices import Sample
from bayeslasso_logit.posterior import (
    Posterior,
    Unavailable,
    approximate,
    approximation,
)
from bayeslasso_logit.posterior import systems as algebra
from benchmarks.intervals_accuracy import quadrature, separated
from benchmarks.intervals_scenarios import Scenario

from .. import wider
from .studies import Parts, gap, limits, posterior_of, study


@pytest.mark.parametrize("name", separated())
def test_quadrature_under_separation(name):
    sample = separated()[name]
    (low, high), sd = quadrature(sample, 240)
    ours = limits(posterior_of(sample))[:, 1]
    assert ours[0] == pytest.approx(low, abs=0.03 * sd)
    assert ours[1] == pytest.approx(high, rel=0.1)


def test_quadrature_with_overlap(monkeypatch):
    sample = study(120, 1, (0.5,))
    exact, sd = quadrature(sample, 500)
    posterior = posterior_of(sample)
    assert limits(posterior)[:, 1] == pytest.approx(exact, abs=0.04 * sd)
    # The approximation is within 1%, and stopping adds no more than its tolerance.
    monkeypatch.setattr("bayeslasso_logit.posterior.propagation.TOLERANCE", 1e-4)
    settled = posterior_of(sample).sd[1]
    assert settled == pytest.approx(sd, rel=0.01)
    assert posterior.sd[1] == pytest.approx(settled, rel=0.01)


@pytest.mark.parametrize(("events", "rows"), [(1, 8), (5, 400), (300, 1000)])
def test_intercept_alone_is_the_logit_of_a_beta(events, rows):
    posterior = posterior_of(
        Sample(np.empty((rows, 0)), 1.0 * (np.arange(rows) < events))
    )
    shape = events, rows - events
    exact = logit(beta.ppf([[0.025], [0.975]], *shape))
    assert gap(posterior, exact) < 0.06
    assert posterior.sd[0] == pytest.approx(polygamma(1, shape).sum() ** 0.5, rel=0.03)
    # A link is corrected for skewness but not traced, which shows with a single event.
    link = np.array(posterior.link_limits(np.empty((1, 0)), None, 0.95))
    assert link == pytest.approx(exact, abs=0.5 / events**0.5 * posterior.sd[0])


@pytest.mark.parametrize("options", [{"forced": (1, 2, 3)}, {"lam": 0}])
@pytest.mark.parametrize("intercept", [True, False])
def test_flat_prior_and_many_rows_equal_statsmodels(options, intercept):
    sample = study(30_000, 3)
    sample = replace(sample, offset=np.sin(np.arange(30_000)))
    Z = sm.add_constant(sample.X) if intercept else sample.X
    theirs = sm.Logit(sample.y, Z, offset=sample.offset).fit(disp=False)
    posterior, shown = (
        posterior_of(sample, intercept=intercept, **options),
        1 - intercept,
    )
    errors = (limits(posterior)[:, shown:] - theirs.conf_int().T) / theirs.bse
    assert np.abs(errors).max() < 0.02
    assert posterior.sd[shown:] == pytest.approx(theirs.bse, rel=1e-3)
    link = Z[:9] @ theirs.params + sample.offset[:9]
    error = np.sqrt(np.sum(Z[:9] @ theirs.cov_params() * Z[:9], axis=1))
    low, high = posterior.link_limits(sample.X[:9], sample.offset[:9], 0.95)
    assert (link - low) / error == pytest.approx(1.96, abs=0.03)
    assert (high - link) / error == pytest.approx(1.96, abs=0.03)


@settings(max_examples=12)
@given(st.integers(15, 150), st.integers(2, 12), st.integers(0, 999))
def test_order_units_and_event_change_nothing(n, p, seed):
    sample, rng = study(n, p, seed=seed), np.random.default_rng(seed)
    rows, columns = rng.permutation(n), rng.permutation(p)
    units = 10.0 ** rng.integers(-6, 7, p)
    moved = posterior_of(Sample(sample.X[rows][:, columns] * units, 1 - sample.y[rows]))
    back = np.empty((2, p + 1))
    back[:, np.append(0, columns + 1)] = -limits(moved)[::-1] * np.append(1, units)
    assert gap(posterior_of(sample), back) < 1e-3


@pytest.mark.parametrize(("n", "p", "most"), [(60, 4, 4), (20, 230, 4), (12, 2, 3000)])
def test_a_weight_is_the_row_that_many_times(n, p, most):
    sample = study(n, p)
    counts = np.random.default_rng(1).integers(0, most, n)
    weighted = posterior_of(replace(sample, weights=1.0 * counts))
    assert (
        gap(weighted, posterior_of(sample.take(np.repeat(np.arange(n), counts)))) < 1e-4
    )


def test_two_halves_of_a_row_are_the_row():
    sample = study(40, 4)
    halves = replace(sample.take(np.repeat(np.arange(40), 2)), weights=np.full(80, 0.5))
    assert gap(posterior_of(sample), posterior_of(halves)) < 0.06


def test_separated_groups_of_thousands_settle():
    sample = study(30, 4, (40.0, -30.0))
    posterior = posterior_of(replace(sample, weights=np.full(30, 3000.0)))
    low, high = limits(posterior)
    assert 0 < low[1] < high[1] < 1e3
    assert -1e3 < low[2] < high[2] < 0


def test_a_constant_offset_moves_only_the_intercept():
    sample = study()
    moved = limits(posterior_of(replace(sample, offset=np.full(200, 3.0))))
    moved[:, 0] += 3
    assert gap(posterior_of(sample), moved) < 1e-4


def test_without_standardising_a_common_unit_changes_nothing():
    sample = study()
    sample = replace(sample, X=sample.X * [1, 3, 0.5, 1, 20])
    large = posterior_of(replace(sample, X=sample.X * 1e4), standardize=False)
    back = limits(large) * [1, *[1e4] * 5]
    assert gap(posterior_of(sample, standardize=False), back) < 1e-3


@pytest.mark.parametrize("standardize", [True, False])
def test_a_large_fixed_penalty_leaves_the_prior(standardize):
    sample = study()
    sample = replace(sample, X=5 * sample.X)
    posterior = posterior_of(sample, lam=1e5, standardize=standardize)
    quantile = -np.log(0.05) / 1e5 / (sample.X.std(axis=0) if standardize else 1)
    assert limits(posterior)[1, 1:] == pytest.approx(quantile, rel=0.01)
    assert "λ given" in posterior.description


def test_an_infinite_penalty_pins_the_slopes():
    assert np.abs(limits(posterior_of(study(), lam=np.inf))[:, 1:]).max() < 1e-9


def test_the_empty_model_still_has_intervals():
    sample = study(300, 8, (), seed=1)
    solution = fit(sample, Settings())
    assert solution.lam == np.inf
    low, high = limits(approximate(sample, solution))[:, 1:]
    assert (low < -0.02).all() and (high > 0.02).all()


def test_constants_and_copies_are_left_out():
    sample = study()
    X = np.column_stack([sample.X, np.ones(200), -2 * sample.X[:, 0]])
    posterior = posterior_of(replace(sample, X=X))
    expected = np.column_stack([limits(posterior_of(sample)), np.full((2, 2), np.nan)])
    assert gap(posterior, expected) < 1e-6
    assert posterior.link_columns.tolist() == [1, 2, 3, 4, 5]


def test_a_gross_outlier_on_the_right_side_changes_little():
    sample = study()
    X, y = np.vstack([sample.X, [1e4, 1, 1, 1, 1]]), np.append(sample.y, 1)
    with_it = posterior_of(Sample(X, y), forced=(1,))
    assert gap(posterior_of(sample, forced=(1,)), with_it) < 0.05


def test_limits_agree_with_the_probability_of_the_sign():
    posterior = posterior_of(study(60, 3, (0.8, 0.4)))
    for column, chance in enumerate(posterior.prob_positive):
        ends = limits(posterior, abs(2 * chance - 1))[:, column]
        assert np.abs(ends).min() < 1e-3 * posterior.sd[column]


def test_woodbury_equals_the_direct_algebra(monkeypatch):
    sample = study(30, 210)
    wide = posterior_of(sample, forced=(1,))
    monkeypatch.setattr(approximation, "FEW_COLUMNS", 1000)
    direct = posterior_of(sample, forced=(1,))
    assert wide.sd == pytest.approx(direct.sd, rel=0.03)
    assert wide.prob_positive == pytest.approx(direct.prob_positive, abs=0.01)


def rare_codes():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((3000, 25)) < 0.04)
    return Sample(X, 1.0 * (rng.random(3000) < 0.2 + 0.15 * X[:, :3].sum(axis=1)))


@pytest.mark.parametrize("intercept", [True, False])
def test_sparse_equals_dense(intercept):
    sample = rare_codes()
    stored = replace(sample, X=sparse.csc_array(sample.X))
    dense, other = (posterior_of(s, intercept=intercept) for s in (sample, stored))
    assert gap(dense, other) < 1e-4
    assert np.array(other.link_limits(stored.X, None, 0.9)) == pytest.approx(
        np.array(dense.link_limits(sample.X, None, 0.9)), abs=1e-4
    )


def test_streamed_and_partitioned_rows_equal_kept_ones(monkeypatch):
    sample = rare_codes()
    solution = fit(sample, Settings())
    kept = approximate(sample, solution)
    parts = Parts(sample, [np.flatnonzero(sample.y == value) for value in (0, 1)])
    assert gap(kept, approximate(parts, solution)) < 0.03
    assert parts.passes <= 10
    monkeypatch.setattr(algebra, "KEPT", 0)
    assert gap(kept, approximate(sample, solution)) < 1e-6


@pytest.mark.parametrize("shape", [(2100, 2100), (30_000, 1000)])
def test_too_large_is_refused(shape):
    rows, columns = shape
    flags = np.arange(columns + 1) > 0
    solution = replace(fit(study(), Settings()), free=~flags, penalised=flags)
    with pytest.raises(Unavailable, match="too large"):
        approximate(Sample(np.broadcast_to(0.0, shape), np.zeros(rows)), solution)


def test_coverage_on_the_rows_shown():
    scenario, hits, risks = Scenario("test", 200, 10, (1.0, -0.6, 0.4)), [], []
    for index in range(80):
        sample, rng = scenario.study(index)
        solution = fit(sample, Settings())
        posterior, shown = approximate(sample, solution), np.flatnonzero(solution.coef)
        low, high = posterior.limits(0.95, shown)
        hits.extend((low < scenario.truth[shown]) & (scenario.truth[shown] < high))
        X = scenario.patients(rng, 20)
        link = X @ scenario.truth[1:] + scenario.truth[0]
        low, high = posterior.link_limits(X, None, 0.95)
        risks.extend((low < link) & (link < high))
    assert 0.93 < np.mean(hits) < 0.98
    assert 0.93 < np.mean(risks) < 0.98


def test_thousands_of_null_columns_do_not_cap_a_real_effect():
    scenario = Scenario("test", 70, 1200, (2.5,))
    sample, _ = scenario.study(0)
    solution = fit(sample, Settings())
    posterior = approximate(sample, solution)
    assert limits(replace(posterior, guard=0 * posterior.guard))[1, 1] < 1.5
    assert limits(posterior)[1, 1] > 2.5
    assert "widened" in posterior.description
    X = np.outer(np.linspace(-30, 30, 7), np.arange(1200) == 0)
    low, high = posterior.link_limits(X, None, 0.95)
    link = Sample(X, np.zeros(7)).link(solution.coef)
    assert (low <= link + 1e-9).all() and (link <= high + 1e-9).all()


@pytest.mark.parametrize("sample", [study(), study(25, 220), *separated().values()][:4])
def test_json_gives_the_same_answers(sample):
    posterior = posterior_of(sample)
    text = json.dumps(posterior.to_dict(), allow_nan=False)
    loaded = Posterior.from_dict(json.loads(text))
    assert np.array_equal(limits(loaded, 0.8), limits(posterior, 0.8))
    assert np.array_equal(loaded.prob_positive, posterior.prob_positive)
    assert np.array_equal(
        *(p.link_limits(sample.X, None, 0.8) for p in (loaded, posterior))
    )


def test_a_damaged_record_is_refused():
    record = posterior_of(study()).to_dict()
    for damage in ({"size": 2}, {"cavities": record["grid"]}):
        with pytest.raises(ValueError, match=r"does not exist|reshape"):
            Posterior.from_dict(record | damage)


def test_no_covariance_is_kept_that_gives_away_a_row():
    sample = study()
    X = np.column_stack([sample.X, np.arange(200) == 7, np.arange(200) != 9])
    for stored in (X, sparse.csr_array(X)):
        kept = posterior_of(replace(sample, X=stored)).links.core
        assert kept.tolist() == [0, 1, 2, 3, 4, 5]
    assert posterior_of(study(25, 220)).links.core.size < 25 / 2


@pytest.mark.parametrize("name", ["gusto", "ionosphere", "colon"])
def test_awkward_public_data(name):
    sample = Sample(*wider.arrays(name))
    solution = fit(sample, Settings())
    shown = np.flatnonzero(solution.coef)
    low, high = approximate(sample, solution).limits(0.95, shown)
    assert (low <= solution.coef[shown]).all() and (solution.coef[shown] <= high).all()
