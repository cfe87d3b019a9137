"""Measures at a threshold, paired differences, and the figures that show them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from bayeslasso_logit import BlogitError, blogit, dataset
from bayeslasso_logit.analysis.sample_size import needed

STORED = json.loads((Path(__file__).parents[1] / "reference/paired.json").read_text())
NEW = pd.DataFrame({name: STORED[name] for name in ("y", "ours", "theirs")})
NEW["link"] = logit(NEW.ours.clip(0.001, 0.999))
GIVEN = blogit("y ~ 0 + theirs + offset(link)", NEW, lam=1e9)  # its risks are `ours`
HEART = dataset("heart").dropna()


def line(ax, text):
    (found,) = (v for v in ax.lines if text in v.get_label())
    return found


def test_a_paired_auc_agrees_with_proc():
    for against in "theirs", NEW.theirs.to_numpy(), 20 * NEW.theirs:
        row = GIVEN.evaluate(NEW, against=against).loc["auc"]
        assert row.estimate == pytest.approx(STORED["difference"])
        assert_allclose(row[["conf_low", "conf_high"]], STORED["limits"])
    assert GIVEN.evaluate(NEW, against=20 * NEW.theirs).estimate.count() == 1


def test_measures_at_a_threshold_agree_with_proc_and_dcurves():
    table = GIVEN.evaluate(NEW, threshold=0.255).estimate
    assert table[list(STORED["at"])].to_dict() == pytest.approx(STORED["at"])
    assert table.observed_expected == pytest.approx(NEW.y.sum() / expit(NEW.link).sum())
    thresholds = [0.1, 0.255, 0.4]
    found = [GIVEN.evaluate(NEW, threshold=t).estimate.net_benefit for t in thresholds]
    assert_allclose(found, STORED["net_benefit"])
    ax = GIVEN.plot("decision", Figure().add_subplot(), new=NEW, thresholds=thresholds)
    assert_allclose(line(ax, "Model").get_ydata(), STORED["net_benefit"])


def test_rileys_criteria_agree_with_pmsampsize():
    assert list(needed(24, 0.174, 0.288)) == STORED["needed"]


def test_paired_errors_are_those_of_a_bootstrap():
    a, b = (blogit(f"disease ~ {v}", HEART[::2]) for v in ("cp + ca + sex", "cp + age"))
    new, rng = pd.concat([HEART[1::2]] * 4), np.random.default_rng(0)
    table = a.evaluate(new, against=b, threshold=0.4)
    assert_allclose(table.against, b.evaluate(new, threshold=0.4).estimate)
    draws = (new.sample(frac=1, replace=True, random_state=rng) for _ in range(150))
    spread = np.std(
        [a.evaluate(v, against=b, threshold=0.4).estimate for v in draws], 0
    )
    assert_allclose(table.std_error, spread, rtol=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 20}, "not a risk"),
        ({"against": [0.1, 0.2]}, "one value for each row"),
        ({"against": blogit("y ~ ours", NEW, event=0)}, "the other event"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(BlogitError, match=message):
        GIVEN.evaluate(NEW, **options)


def test_calibration_reaches_every_patient_of_a_rare_outcome():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=5000)})
    frame["y"] = rng.random(5000) < expit(1.3 * frame.x - 4)
    res = blogit("y ~ x", frame)
    ax = res.plot("calibration", Figure().add_subplot())
    x = line(ax, "Smoothed").get_xdata()
    assert_allclose(x[[0, -1]], res.predict().agg(["min", "max"]))
    band = ax.collections[0].get_paths()[0]
    assert (
        ax.get_xlim()[1] >= x[-1]
        and band.contains_points(np.c_[x, x][1:-1]).mean() > 0.8
    )


@pytest.mark.parametrize("method", ["bootstrap", "cv"])
def test_corrected_curves_are_nearer_the_truth(method):
    rng, errors = np.random.default_rng(1), []
    frame = pd.DataFrame(rng.normal(size=(12_000, 30))).add_prefix("x")
    frame["y"] = frame.x0 + frame.x1 + rng.logistic(size=len(frame)) > 0
    grid = np.linspace(0.1, 0.8, 8)
    for start in range(0, 1600, 200):
        res = blogit("y ~ .", frame[start : start + 200], lam=0.5)
        res.validate(method, n=20)
        for kind, names in {
            "decision": ("Model", "apparent", "corrected"),
            "calibration": ("Smoothed", "Smoothed", "Corrected"),
        }.items():
            new, own = (
                res.plot(kind, Figure().add_subplot(), new=v)
                for v in (frame[2000:], None)
            )
            true, *ours = (
                np.interp(grid, *line(ax, v).get_data())
                for ax, v in zip((new, own, own), names, strict=True)
            )
            errors.append(np.array(ours) - true)
    bias = np.abs(np.reshape(errors, (8, 2, 2, -1)).mean(axis=0)).mean(axis=2)
    assert (bias[:, 1] < 0.5 * bias[:, 0]).all()


@pytest.mark.parametrize("kind", ["roc", "calibration", "decision"])
def test_two_models_on_one_axes_differ(kind):
    ax = Figure().add_subplot()
    for name in "age", "thalach":
        blogit(f"disease ~ {name}", HEART).plot(kind, ax, label=name)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert len(set(names)) == len(names)
    first, second = (
        next(v for v in ax.lines if n in v.get_label()) for n in ("age", "thalach")
    )
    assert (
        first.get_color() != second.get_color()
        and first.get_linestyle() != second.get_linestyle()
    )
