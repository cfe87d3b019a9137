"""Generated formulas mean what they mean in R, or else in formulaic."""

import json
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayeslasso_logit.design import build

from .helpers import COMPLETE, by_hand, every_column, reloaded, replayed

R = json.loads((Path(__file__).parents[1] / "reference" / "generated.json").read_text())
FRAME = pd.DataFrame(R["data"])
pytestmark = pytest.mark.filterwarnings("ignore:.*missing values")


def check(training, frame, expected, printed=True):
    """The fit, a loaded model, one patient alone and the equation all agree."""
    assert_allclose(training.sample.X, expected, rtol=1e-8, atol=1e-9)
    design = reloaded(training.design) if printed else training.design
    rows = design.matrix(frame, every_column(design))
    assert_array_equal(np.flatnonzero(rows.complete), training.rows)
    assert_allclose(rows.X[training.rows], expected, rtol=1e-8, atol=1e-9)
    used = frame.iloc[training.rows]
    assert_allclose(replayed(design, used[-1:]), training.sample.X[-1:], atol=1e-9)
    if printed:
        texts = design.expressions(every_column(design))
        values = [
            [by_hand(t, row) for t in texts] for row in used[:12].to_dict("records")
        ]
        assert_allclose(values, training.sample.X[:12], rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("right", R["matrices"])
def test_r_formulas_give_r_rows_and_columns(right):
    training, expected = build(f"y ~ {right}", FRAME), R["matrices"][right]
    assert_array_equal(training.rows, expected["rows"])
    X = np.array(expected["X"])
    if (
        training.sample.X.shape == X.shape
    ):  # R orders an interaction's factors its own way
        X = X[
            :,
            [
                np.abs(X.T - column).sum(axis=1).argmin()
                for column in training.sample.X.T
            ],
        ]
        assert_allclose(np.sort(X), np.sort(expected["X"]))
    check(training, FRAME, X)


@pytest.mark.parametrize("case", R["ties"], ids=lambda case: "")
def test_rcs_places_knots_among_ties_as_hmisc_does(case):
    x = np.repeat(np.arange(6, 16), case["counts"])
    for count, knots in enumerate(case["knots"], 3):
        design = build(
            f"y ~ rcs(x, {count})", {"y": np.arange(len(x)) % 2, "x": x}
        ).design
        found = design.blocks[0][0].basis.knots
        assert len(found) >= 3
        if knots is not None:
            assert_allclose(found, knots)


HEART = COMPLETE.assign(
    stage=pd.Categorical.from_codes(
        COMPLETE.ca.astype(int), ["O", "I", "II", "IV"], True
    ),
    start=pd.Timestamp("2020-01-01") + pd.to_timedelta(COMPLETE.age, "D"),
    end=pd.Timestamp("2020-06-01") + pd.to_timedelta(COMPLETE.chol * 7, "h"),
    treated=COMPLETE.sex == "male",
)
STEPS = [
    *["np.log1p(abs({}))", "np.tanh({} / 50)", "({}).clip(upper=60)", "({}).round(1)"],
    *["np.clip({}, None, 55)", "({} / 3).astype(int)", "({} * 2 % 7)", "(-{} // 4)"],
    *["({0}).where({0} < 50, 5)", "({0}).mask(age > 60, chol)", "({} ** 2 / 100)"],
    *["({0} - ({0}).mean())", "({0} / (1 + np.std({0})))", "np.maximum({}, oldpeak)"],
    *["(~treated * {})", "({}).between(2, 55).astype(float)", "({}).sub(ca).abs()"],
    *["({} + ((age > 50) & (chol < 250) | treated))", "({} + (end - start).dt.days)"],
    *[
        "({} * (stage >= 'II'))",
        "({} + cp.str.startswith('a'))",
        "({} + stage.cat.codes)",
    ],
    *[
        "({} * sex.map(dict(male=2, female=3)))",
        "({}).replace(0, 7)",
        "({} * ca.isin([1, 2]))",
    ],
]
WHOLE = [
    *[
        "I({})",
        "{{{} + 1}}",
        "scale(chol + {})",
        "standardize(chol + {})",
        "center({})",
    ],
    *["bs(chol + {}, df=5)", "bs(chol + {}, df=5, degree=2, include_intercept=True)"],
    *[
        "cr(chol + {}, df=4)",
        "cr(chol + {}, df=3, constraints='center')",
        "poly(chol + {}, 2)",
    ],
    *["cc(chol + {}, df=4)", "I({}) * C(cp, Sum)", "C(slope, contr.helmert) * I({})"],
    *[
        "I({}):C(cp, contr.diff) + sex",
        "C(cp, Poly) + I({})",
        "I({}) + C(slope, contr.SAS)",
    ],
    "I({}) + C(slope, contr.custom([[1, 0], [-1, 2], [0, 1]]))",
    "I({}) + C(slope, levels=['up', 'down', 'flat'])",
    "I({}) + C(cp, contr.treatment('typical'))",
    "bs(age + 0 * {}, df=5, lower_bound=40, upper_bound=70, extrapolation='clip')",
    "bs(age + 0 * {}, df=5, lower_bound=40, upper_bound=70, extrapolation='extend')",
]


def formulaics(right, context=None):
    matrix = formulaic.model_matrix(right, HEART, context=context, na_action="ignore")
    return matrix.drop(columns="Intercept")


@settings(max_examples=150)
@given(
    st.sampled_from(["age", "oldpeak", "thalach"]),
    st.lists(st.sampled_from(STEPS), max_size=3),
    st.sampled_from(WHOLE),
)
def test_python_formulas_give_formulaics_matrix(right, steps, whole):
    for step in (*steps, whole):
        right = step.format(right)
    training, expected = build(f"disease ~ {right}", HEART), formulaics(right)
    if training.design.notes:  # tied knots, which formulaic repeats
        return
    if "{" not in right and any(steps):
        assert list(training.design.columns[1:]) == list(expected.columns)
    check(training, HEART, expected.to_numpy(float))


def both(x):
    return pd.DataFrame({"low": x.clip(upper=50), "high": x.clip(lower=50)})


@pytest.mark.parametrize(
    "right",
    [
        *[
            "both(age)",
            "np.column_stack([age, chol])",
            "both(age):sex",
            "I(both(age)['low'])",
        ],
        *["age.apply(lambda v: min(v, 60))", "I([v // 10 for v in age])"],
        *["I(cp.str.replace('a', 'b').str.count('b'))", "I(poly(age, 2)[:, 1])"],
        *["I(sex + '_' + slope)", "ca.astype('category')", "end.dt.quarter.abs()"],
        "bs(age, df=4, lower_bound=40, extrapolation='zero')",
    ],
)
def test_what_has_no_translation_runs_as_in_formulaic(right):
    context = {"both": both, "np": np}
    training = build(f"disease ~ {right}", HEART, context=context)
    check(training, HEART, formulaics(right, context).to_numpy(float), printed=False)
