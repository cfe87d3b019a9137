"""Missing values and weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayeslasso_logit import BlogitError, BlogitWarning, blogit, dataset
from bayeslasso_logit.design import Attrition, build
from tests import wider

from .helpers import COMPLETE, HEART, reloaded, replayed

MASSES = dataset("mammographic")


def test_drop_counts_rows_by_variable_and_warns_past_a_tenth():
    assert build("disease ~ .", HEART).attrition == Attrition(
        303, 6, {"ca": 4, "thal": 2}
    )
    with pytest.warns(BlogitWarning, match=r"130 of 961 .* density \(76\)") as caught:
        blogit("malignant ~ .", MASSES)
    assert caught[0].filename == __file__


def test_raise_names_the_variables_of_the_formula_only():
    with pytest.raises(BlogitError, match=r"ca \(4\), thal \(2\)"):
        blogit("disease ~ .", HEART, missing="raise")
    assert blogit("disease ~ . - ca - thal", HEART, missing="raise").nobs == 303
    with pytest.raises(BlogitError, match="missing='skip' is not known"):
        blogit("disease ~ .", HEART, missing="skip")


def test_a_design_to_impute_is_learned_from_the_observed_values():
    frame = MASSES.assign(malignant=MASSES.malignant.mask(MASSES.index < 20))
    frame.loc[::3, "age"] = np.nan
    training = build("malignant ~ scale(age) + shape", frame, missing="impute")
    kept = frame[20:]
    assert training.attrition.imputed == kept[["age", "shape"]].isna().sum().to_dict()
    assert training.attrition.missing == {"malignant": 20}
    patient = {"age": kept.age.mean() + kept.age.std(), "shape": "round"}
    assert replayed(reloaded(training.design), patient)[0, 0] == pytest.approx(1)


def test_support2():
    frame = wider.frame("support2")
    with pytest.warns(BlogitWarning, match="7,874 of 9,105"):
        assert build("y ~ .", frame).sample.X.shape[0] == 1231
    training = build("y ~ .", frame, missing="impute")
    lacking = frame.isna().sum()
    assert training.attrition.imputed == lacking[lacking > 0].to_dict()


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([40, 303]))
def test_integer_weights_are_repeated_rows(seed, n):
    rng = np.random.default_rng(seed)
    frame = HEART[:n].assign(w=rng.integers(0, 4, n))
    frame.loc[::7, ["age", "slope"]] = np.nan
    formula = (
        "disease ~ ns(age, 3) + rcs(chol, 4) + poly(thalach, 2) + scale(ca) + slope"
    )
    weighted = build(formula, frame, weights="w", missing="impute")
    repeated = build(formula, frame.loc[frame.index.repeat(frame.w)], missing="impute")
    X = weighted.sample.X.repeat(weighted.sample.weights.astype(int), axis=0)
    assert_allclose(X, repeated.sample.X, atol=1e-10)


def test_weights_by_name_or_array():
    frame = HEART.assign(w=np.arange(303) % 3)
    named = build("disease ~ .", frame, weights="w")
    given = build("disease ~ .", HEART, weights=list(frame.w))
    assert_array_equal(named.sample.X, given.sample.X)
    assert_array_equal(named.sample.weights, frame.w[named.rows])
    assert_array_equal(named.sample.weights, given.sample.weights)
    assert_array_equal(named.design.response(frame)[1], frame.w[frame.w > 0])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("wt", "weights='wt'.*no column"),
        ("sex", "must hold numbers"),
        (np.full(297, -1), "not negative"),
        (np.full(297, np.inf), "finite"),
        (np.r_[np.nan, np.ones(296)], "missing at the row positions 0"),
        (np.zeros(297), "no rows"),
        (np.ones(5), "297 rows"),
        (COMPLETE.age[::-1], "another order"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(BlogitError, match=message):
        blogit("disease ~ age", COMPLETE, weights=weights)


def test_groups_and_the_frame_follow_the_rows_used():
    frame = HEART.assign(site=np.resize(["a", "a ", "b"], 303)).set_axis(
        range(303, 0, -1)
    )
    training = build("disease ~ ca + sex", frame)
    kept = frame[frame.ca.notna()]
    assert_array_equal(training.column("site"), kept.site.str.strip())
    assert_array_equal(training.column(np.arange(303)), training.rows)
    expected = kept[["disease", "ca", "sex"]].astype(object)
    pd.testing.assert_frame_equal(
        training.frame.astype(object), expected, check_dtype=False
    )
