"""New data: the right risk for the right patient, or an error."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from bayeslasso_logit import BlogitError, blogit
from bayeslasso_logit.design import build

from .helpers import COMPLETE, HEART, base, dense, reloaded, replayed


@pytest.fixture(scope="module")
def res():
    return blogit(
        "disease ~ age + sex + cp + factor(ca) + ns(thalach, 2)", COMPLETE, lam=1
    )


def test_a_missing_value_does_not_move_a_risk():
    res = blogit("y ~ x", base(), lam=0)
    risks = res.predict(pd.DataFrame({"x": [1, np.nan, 8]}, index=[0, 0, 1]))
    assert risks.index.tolist() == [0, 0, 1]
    assert_allclose(risks, [res.predict()[0], np.nan, res.predict()[7]])
    assert res.predict({"x": None}).isna().all()
    assert len(res.predict(base()[:0])) == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cp", "crushing"),
        ("ca", 7),
        ("ca", "2"),
        ("sex", 1),
        ("age", "old"),
        ("age", "63"),
    ],
)
def test_unseen_values_are_errors(res, name, value):
    with pytest.raises(BlogitError, match=f"{name}.*{value!r}"):
        res.predict(COMPLETE[:3].assign(**{name: value}))


def test_a_level_of_only_dropped_rows_is_unseen():
    frame = COMPLETE.assign(age=COMPLETE.age.mask(COMPLETE.restecg == "st_t_abnormal"))
    design = build("disease ~ age + restecg", frame).design
    with pytest.raises(BlogitError, match="never saw: 'st_t_abnormal'"):
        replayed(design, COMPLETE)


def test_new_data_are_matched_by_name(res):
    expected = res.predict()
    shuffled = (
        COMPLETE.iloc[:, ::-1].drop(columns="disease").assign(seen=pd.Timestamp(0))
    )
    assert_allclose(res.predict(shuffled), expected)
    recoded = COMPLETE.assign(
        cp=pd.Categorical(COMPLETE.cp, ["spare", *COMPLETE.cp.unique()]),
        sex=COMPLETE.sex.str.upper() + " ",
        ca=COMPLETE.ca.astype("int8").astype("category"),
    )
    assert_allclose(res.predict(recoded), expected)
    row = COMPLETE.iloc[9]
    for one in COMPLETE[9:10], row, row.to_dict(), [row.to_dict()]:
        assert_allclose(res.predict(one), [expected[9]])
    assert_allclose(
        res.predict(row.to_dict() | {"age": [row.age] * 2}), [expected[9]] * 2
    )
    with pytest.raises(BlogitError, match="no column 'cp'"):
        res.predict(COMPLETE.drop(columns="cp"))
    with pytest.raises(BlogitError, match="duplicate column names: 'cp'"):
        res.predict(pd.concat([COMPLETE, COMPLETE.cp], axis=1))


def test_a_variable_set_to_zero_is_not_needed():
    res = blogit("disease ~ thalach + oldpeak + fbs", COMPLETE, lam=15)
    assert res.selected == ["thalach", "oldpeak"]
    for new in COMPLETE.drop(columns="fbs"), COMPLETE.assign(fbs=None):
        assert_allclose(res.predict(new), res.predict())


def test_an_offset_is_used_and_required():
    frame = COMPLETE[["disease", "age", "oldpeak", "chol"]]
    res = blogit("disease ~ . + offset(oldpeak) + offset(log(chol))", frame, lam=0)
    assert list(res.params.index) == ["Intercept", "age"]
    link = res.params @ [1, 50] + 2 + np.log(200)
    new = {"age": 50, "oldpeak": [2, np.nan], "chol": 200}
    assert_allclose(res.predict(new, kind="link"), [link, np.nan])
    with pytest.raises(BlogitError, match="no column 'oldpeak'"):
        res.predict({"age": 50, "chol": 200})


@pytest.mark.parametrize("spline", ["bs(age, 5)", "ns(age, 4)", "rcs(age, 4)"])
def test_splines_are_straight_beyond_the_data(spline):
    res = blogit(f"disease ~ {spline}", COMPLETE, lam=0)
    for ages in [-1e6, 0, 28.999], [77.001, 100, 1e6]:
        slopes = np.diff(res.predict({"age": ages}, kind="link")) / np.diff(ages)
        assert slopes[0] == pytest.approx(slopes[1], rel=1e-8)


MIXED = build("disease ~ cp * ns(age, 2) + sex:slope + ca + thal", HEART)


@settings(max_examples=40)
@given(st.lists(st.integers(0, MIXED.sample.X.shape[1]), max_size=8))
def test_any_columns_are_those_of_the_full_matrix(columns):
    design = MIXED.design
    rows = design.matrix(HEART, columns)
    assert_array_equal(
        rows.X[MIXED.rows], np.c_[np.ones(297), MIXED.sample.X][:, columns]
    )
    needed = {
        v for t in design.terms if set(t.columns) & set(columns) for v in t.variables
    }
    assert_array_equal(rows.complete, HEART[list(needed)].notna().all(axis=1))
    assert not rows.X[~rows.complete].any()


def test_a_factor_of_thousands_of_levels_is_sparse_at_fit_and_prediction():
    rng = np.random.default_rng(0)
    codes = pd.Series(rng.integers(0, 3000, 9000)).map("D{:04}".format)
    frame = pd.DataFrame({"y": rng.integers(0, 2, 9000), "code": codes})
    frame["age"] = rng.normal(size=9000)
    training = build("y ~ . + code:age", frame)
    dummies = (
        sparse.csr_matrix(pd.get_dummies(codes, sparse=True).sparse.to_coo()) * 1.0
    )
    dummies = dummies[:, 1:]
    age = frame[["age"]].to_numpy()
    expected = sparse.hstack([dummies, age, dummies.multiply(age)], "csr")
    assert sparse.issparse(training.sample.X)
    assert (expected != training.sample.X).nnz == 0
    new = frame.assign(age=frame.age.mask(frame.index == 0))
    rows = reloaded(training.design).matrix(new, range(0, expected.shape[1], 2))
    assert sparse.issparse(rows.X)
    assert not dense(rows.X[0]).any()
    assert (rows.X[1:, 1:] != expected[1:, 1:-1:2]).nnz == 0
