"""Which value is the event, and outcomes that cannot be fitted."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeslasso_logit import BlogitError, blogit, fit_matrix
from bayeslasso_logit.design import build

from .helpers import COMPLETE, Y, base

SLOPE = 0.594


def labelled(non_event, event):
    return [event if y else non_event for y in Y]


def slope(frame, formula="y ~ x", **options):
    return blogit(formula, frame, lam=0, **options).params["x"]


@pytest.mark.parametrize(
    "pair",
    [
        *[(False, True), (0, 1), (0.0, 1.0), (-1, 1), ("0", "1"), ("no", "yes")],
        *[("N", "Y"), ("FALSE", "TRUE"), ("Control", "Case"), ("negative", "positive")],
    ],
)
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_the_obvious_event(pair, dtype):
    frame = base(y=pd.Series(labelled(*pair), dtype=dtype))
    for res in blogit("y ~ x", frame, lam=0), fit_matrix(frame[["x"]], frame.y, lam=0):
        assert res.params["x"] == pytest.approx(SLOPE, abs=1e-3)
        assert res.event == pair[1]
        assert isinstance(res.event, bool) == isinstance(pair[1], bool)


def test_case_and_spaces_in_the_outcome_do_not_matter():
    frame = base(y=["no", " No", "YES", "NO ", "yes ", "no", "yes", "Yes"])
    res = blogit("y ~ x", frame, lam=0)
    assert res.params["x"] == pytest.approx(SLOPE, abs=1e-3)
    assert "yes" in str(res.summary())


@pytest.mark.parametrize("pair", [("home", "ward"), (1, 2), ("b", "a")])
def test_other_labels_need_event(pair):
    frame = base(y=labelled(*pair))
    with pytest.raises(BlogitError, match=f"'y'.*event={pair[1]!r}"):
        blogit("y ~ x", frame)
    assert slope(frame, event=pair[1]) == pytest.approx(SLOPE, abs=1e-3)
    assert slope(frame, event=pair[0]) == pytest.approx(-SLOPE, abs=1e-3)
    with pytest.raises(BlogitError, match="event='other' is not a value"):
        blogit("y ~ x", frame, event="other")


def test_an_ordered_dtype_gives_its_second_used_level_unless_the_event_is_obvious():
    y = pd.Categorical(
        labelled("well", "ill"), ["unused", "well", "spare", "ill"], True
    )
    assert slope(base(y=y)) == pytest.approx(SLOPE, abs=1e-3)
    y = pd.Categorical(labelled("no", "yes"), ["yes", "no"], True)
    assert slope(base(y=y)) == pytest.approx(SLOPE, abs=1e-3)
    assert slope(base(y=labelled(1, 2)), "factor(y) ~ x") == pytest.approx(
        SLOPE, abs=1e-3
    )


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (base(y=1), "only one class"),
        (base(y=[0, 1, 2, 0, 1, 2, 0, 1]), "3 values: 0, 1, 2"),
        (base(y=np.linspace(0, 1, 8)), "two classes"),
        (base().iloc[:0], "no rows"),
        (base(y=np.nan), "no rows"),
        (base(y=[0, 1, np.inf, 0, 1, 1, 0, 1]), "inf"),
    ],
)
def test_outcomes_that_are_not_binary(frame, message):
    with pytest.raises(BlogitError, match=message):
        blogit("y ~ x", frame)
    with pytest.raises(BlogitError, match=message):
        fit_matrix(frame[["x"]].to_numpy(), frame.y.to_numpy())


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_a_computed_outcome_is_missing_when_its_variable_is(missing):
    frame = COMPLETE.assign(age=COMPLETE.age.mask(COMPLETE.index < 5))
    training = build("I(age > 65) ~ chol", frame, missing=missing)
    assert training.attrition.missing == {"age": 5}
    assert_array_equal(training.sample.y, COMPLETE.age[5:] > 65)


def test_the_outcome_is_never_a_predictor():
    frame = base().rename(columns={"y": "low.bw"})
    for formula in "I(`low.bw` > 0) ~ .", "I(low.bw > 0) ~ .", "low.bw > 0 ~ .":
        assert build(formula, frame).design.columns == ("Intercept", "x")
    for formula in "y ~ y + x", "y ~ x:y", "y ~ log(y + 1)", "y ~ x + offset(y)":
        with pytest.raises(BlogitError, match="'y' is on both sides"):
            blogit(formula, base())


def test_cbind_is_one_row_for_each_patient():
    rng = np.random.default_rng(0)
    groups = pd.DataFrame({"dose": rng.gamma(3, size=30), "arm": list("abc") * 10})
    groups["n"] = rng.integers(0, 9, 30)
    groups["k"] = rng.binomial(groups.n, 1 / (1 + np.exp(3 - groups.dose)))
    patients = groups.loc[groups.index.repeat(groups.n)]
    patients = patients.assign(y=patients.groupby(level=0).cumcount() < patients.k)
    right = "ns(dose, 3) + arm + scale(log(dose))"
    grouped = blogit(f"cbind(k, n - k) ~ {right}", groups)
    single = blogit(f"y ~ {right}", patients)
    assert_allclose(grouped.params, single.params, atol=1e-5)
    assert grouped.nobs == single.nobs
    assert len(grouped.predict()) == 30
    design = build("cbind(k, n - k) ~ .", groups).design
    assert design.columns == ("Intercept", "dose", "arm[T.b]", "arm[T.c]")
    y, weights, rows = design.response(groups)
    assert_array_equal(np.bincount(rows, y * weights, 30), groups.k)
    for left in "cbind(k, k - n)", "cbind(k / 7, n)":
        with pytest.raises(BlogitError, match="whole numbers and not negative"):
            blogit(f"{left} ~ dose", groups)
    with pytest.raises(BlogitError, match="Remove event="):
        blogit("cbind(k, n - k) ~ dose", groups, event=0)
