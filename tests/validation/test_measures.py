import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from bayeslasso_logit.matrices import Sample
from bayeslasso_logit.validation import apparent
from bayeslasso_logit.validation.measures import measure, with_intervals
from bayeslasso_logit.validation.ranking import ranks

CASES = json.loads((Path(__file__).parents[1] / "reference/measures.json").read_text())


def measured(link, y, weights=None):
    link, y = np.array(link, float), np.array(y, float)
    weights = np.ones(len(y)) if weights is None else np.array(weights, float)
    return measure(link, y, weights, ranks(link))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_measures_equal_those_of_rms_and_proc(case):
    link, y = np.array(case["link"], float), np.array(case["y"], float)
    rms, proc, glm = case["rms"], case["pROC"], case["glm"]
    expected = [proc["auc"], rms["brier"], glm["log_loss"], rms["slope"]]
    expected.append(rms["intercept"])
    table = with_intervals(link, y, np.ones(len(y)))
    assert measured(link, y) == pytest.approx(expected, abs=1e-6)
    assert table[:, 0] == pytest.approx(expected, abs=1e-6)
    assert table[0, 0] == pytest.approx(rms["auc"], abs=1e-3)  # rms bins the risks
    assert table[0, 1] == pytest.approx(proc["error"], rel=1e-9)
    assert table[3, :2] == pytest.approx(glm["slope"], rel=1e-4)
    assert table[4, :2] == pytest.approx(glm["intercept"], rel=1e-4)


ROWS = st.tuples(st.integers(-9, 9), st.booleans(), st.integers(0, 3))


@settings(max_examples=80)
@given(st.lists(ROWS, min_size=1, max_size=20), st.sampled_from([1e-4, 0.3, 4, 60]))
def test_measures_meet_their_definitions(rows, scale):
    link, y, weights = np.array([*rows, (1, True, 1), (0, False, 1)], float).T.copy()
    link *= scale
    auc, _, _, slope, intercept = values = measured(link, y, weights)
    link, y = link.repeat(weights.astype(int)), y.repeat(weights.astype(int))
    close = {"rel": 1e-6, "abs": 1e-14 / scale, "nan_ok": True}  # a slope may be zero
    assert values[:4] == pytest.approx(measured(link, y)[:4], **close)
    order = np.sign(link[y == 1, None] - link[y == 0])
    assert auc == pytest.approx((order.mean() + 1) / 2)
    assert expit(link + intercept).sum() == pytest.approx(y.sum(), abs=1e-6)
    assert np.isnan(slope) == (order.min() >= 0)
    if not np.isnan(slope):
        from scipy.optimize import brentq

        a = brentq(lambda a: (y - expit(a + slope * link)).sum(), -1e3, 1e3)
        assert link @ (y - expit(a + slope * link)) / scale == pytest.approx(
            0, abs=1e-5
        )


def test_a_constant_prediction_has_no_slope():
    auc, brier, _, slope, intercept = measured([0, 0, 0, 0], [0, 0, 0, 1])
    assert (auc, brier) == (0.5, 0.25)
    assert np.isnan(slope)
    assert intercept == pytest.approx(np.log(1 / 3))


def test_one_class_has_only_the_mean_errors():
    assert list(np.isnan(measured([0, 1], [1, 1]))) == [True, False, False, True, True]


def test_a_perfect_auc_keeps_an_interval():
    y = np.repeat([0.0, 1.0], [30, 5])
    auc, _, low, high = with_intervals(np.arange(35.0), y, np.ones(35))[0]
    assert (auc, high) == (1, 1)
    assert low**5 == pytest.approx(0.025)


def test_intervals_cover_the_truth():
    random = np.random.default_rng(0)

    def table(n):
        link = random.normal(-1, 1.5, n)
        y = 1.0 * (random.random(n) < expit(0.8 * link))
        return with_intervals(link, y, np.ones(n))

    truth = table(300_000)[:, 0]
    tables = np.array([table(150) for _ in range(600)])
    covered = ((tables[..., 2] < truth) & (truth < tables[..., 3])).mean(axis=0)
    assert covered == pytest.approx(0.95, abs=0.03)


def test_apparent_from_the_sums_of_partitions():
    random = np.random.default_rng(1)
    X = random.normal(size=(3000, 2))
    y = 1.0 * (random.random(3000) < expit(X[:, 0] - 2))
    sample = Sample(X, y, random.integers(1, 4, 3000) * 1.0, random.normal(size=3000))
    coef = np.array([-2, 1, 0.1])
    solution = SimpleNamespace(coef=coef, coef_std=coef)
    parts = [sample.take(np.flatnonzero(rows)) for rows in (y == 0, y == 1, y == 2)]

    def total(function, *args):
        return tuple(map(sum, zip(*(function(p, *args) for p in parts), strict=True)))

    expected = measured(sample.link(coef), y, sample.weights)[:2]
    assert apparent(sample, solution) == pytest.approx(expected, rel=1e-12)
    parted = apparent(SimpleNamespace(total=total), solution)
    assert parted == pytest.approx(expected, abs=1e-5)
