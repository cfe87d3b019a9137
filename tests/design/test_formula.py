"""What a formula may say, and what it must not be allowed to mean."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayeslasso_logit import BlogitError, blogit
from bayeslasso_logit.design import build

from .helpers import COMPLETE, base, by_hand, dense, every_column, replayed

X = base().x


def names(right, frame=COMPLETE):
    return [term.name for term in build(f"disease ~ {right}", frame).design.terms]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("I(x^2)", X**2),
        ("I(2*x^2 + 1)", 2 * X**2 + 1),
        ("{x ** 0.5}", X**0.5),
        ("exp10(x)", 10**X),
        ("I(x * exp10(2))", 100 * X),
        ("np.log(x)", np.log(X)),
        ("log (x, base = 2)", np.log2(X)),
        ("np.sqrt(Q('x'))", X**0.5),
        ("I((x > 2) & ~(x >= 7))", (X > 2) & (X < 7)),
        ("I(2 < x <= 5)", (X > 2) & (X <= 5)),
        ("I(x not in [1, 3])", ~X.isin([1, 3])),
        ("I(x.isin([1, 3]))", X.isin([1, 3])),
        ("I(x if x > 4 else 0)", X * (X > 4)),
        ("np.clip(x, 2, 5)", X.clip(2, 5)),
        ("round(x / 3, digits = 1)", (X / 3).round(1)),
        ("sign(x - 3)", np.sign(X - 3)),
        ("scale(x, 5, 1)", X - 5),
        ("center(x)", X - 4.5),
        ("I(x - x.mean())", X - 4.5),
        ("I((x - np.mean(x)) / np.std(x))", (X - 4.5) / X.std(ddof=0)),
        ("I(x / (x * 2).std())", X / (2 * X).std()),
        ("I(x / max(x) > 0.5)", X > 4),
        ("I(x > median(x))", X > 4.5),
        ("I(scale(x)^2)", ((X - 4.5) / X.std()) ** 2),
        ("cut(x, quantile(x, c(0, .5, 1)), include.lowest = TRUE)", X > 4.5),
        ("ifelse(x > 4, 'z (high', 'low')", X > 4),
    ],
)
def test_expressions_keep_their_training_meaning(right, expected):
    training = build(f"y ~ {right}", base())
    assert_allclose(training.sample.X[:, 0], expected)
    (printed,) = training.design.expressions([1])
    for row in 0, 7:
        assert_allclose(replayed(training.design, {"x": X[row]})[0], expected[row])
        assert by_hand(printed, {"x": float(X[row])}) == pytest.approx(expected[row])


def test_terms_have_r_meaning_and_statsmodels_names():
    assert names("(age + chol)^2") == ["age", "chol", "age:chol"]
    assert names("age:chol + chol:age + age + age") == ["age", "age:chol"]
    assert names(".^2", COMPLETE.iloc[:, :3]) == ["age", "sex", "age:sex"]
    assert names("(. - age) * age", COMPLETE.iloc[:, :3]) == ["sex", "age", "sex:age"]
    design = build("disease ~ I(age**2) +\n C(slope, Treatment('up'))", COMPLETE).design
    assert design.columns[1:3] == ("I(age ** 2)", "C(slope, Treatment('up'))[T.down]")
    assert design.terms[1].reference == "up"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ log(x)**2", r"I\(log\(x\)\^2\)"),
        ("y ~ x^0.5", r"inside I\(\)"),
        ("y ~ agee", "Did you mean 'age'"),
        ("y ~ log(agee)", "Did you mean 'age'"),
        ("y ~ I(x * agee)", "Did you mean 'age'"),
        ("y ~ pmax(x, agee)", "Did you mean 'age'"),
        ("y ~ . - ID", "Did you mean 'id'"),
        ("Y ~ x", "Did you mean 'y'"),
        ("y ~ x + crp-hs", "write `crp-hs`"),
        ("y ~ log(crp-hs)", "write `crp-hs`"),
        ("y ~ x + heart rate", "write `heart rate`"),
        ("y ~ x age", "Missing operator"),
        ("y ~ x ~ age", "cannot use ~"),
        ("y ~ log(x", "Cannot read"),
        ("y ~ I(x[0])", "other rows"),
        ("y ~ nonsense(x)", "not a known function"),
        ("y ~ I(x.shift(1))", "other rows"),
        ("y ~ np.cumsum(x - 1)", "depends on the other rows"),
        ("y ~ I(x %in% age)", "needs a list"),
        ("y ~ mean(x)", "same in every row"),
        ("y ~ as.numeric(g)", "used as a number"),
        ("y ~ I(3)", "reads no column"),
        ("y ~ 2 * x", r"inside I\(\)"),
        ("y ~ log(ns(x, 2))", "whole term"),
        ("y ~ x:offset(age)", "on its own"),
        ("y ~ ns(x, dof = 3)", "df, knots"),
        ("y ~ ns(x, 2.5)", "whole number"),
        ("y ~ ns(x, knots = 20)", "not inside the range"),
        ("y ~ ns(g, 2)", "used as a number"),
        ("y ~ poly(x, 8)", "only 8 distinct"),
        ("y ~ rcs(x > 3)", "too few distinct"),
        ("y ~ relevel(g, 'c')", "Choose one of 'a', 'b'"),
        ("y ~ I(g == 'c')", "looks for 'c'"),
        ("y ~ I(x == '3')", "used as a number"),
        ("y ~ factor(g, levels = c('a'))", "lacks 'b'"),
        ("y ~ 0", "no term"),
        ("~ x", "must be text such as"),
        (None, "must be text such as"),
    ],
)
def test_mistakes_are_named(formula, message):
    agee = ID = X.to_numpy()  # noqa: F841  the caller's variables must not stand in
    frame = base(age=X, id=X, crp=X, hs=X, g=list("ab") * 4)
    frame["crp-hs"] = frame["heart rate"] = X
    with pytest.raises(BlogitError, match=message):
        blogit(formula, frame)


def test_built_ins_win_and_the_callers_functions_last():
    def fit():
        C, log, cutoff, knots = 3, None, 55, np.array([220, 260])  # noqa: F841

        def decades(age, per=1):
            return age.floordiv(per)

        right = "C(ca) + log(oldpeak + 1) + decades(age, per=10) + I(age > cutoff)"
        return blogit(f"disease ~ {right} + ns(chol, knots=knots)", COMPLETE, lam=0)

    frame = COMPLETE.assign(d=COMPLETE.age // 10)
    right = "C(ca) + log1p(oldpeak) + d + I(age > 55) + ns(chol, knots=c(220, 260))"
    expected = blogit(f"disease ~ {right}", frame, lam=0).predict()
    assert_allclose(fit().predict(COMPLETE[:5]), expected[:5])


def test_a_callers_function_may_give_categories_but_not_learn():
    context = {"pd": pd, "z": lambda x: x - x.mean(), "bad": lambda x: x.nothing}
    training = build("y ~ pd.cut(x, [0, 5, 20])", base(), context=context)
    assert replayed(training.design, {"x": [1, 12]}).tolist() == [[0], [1]]
    for right in "z(x)", "pd.qcut(x, 2)":
        with pytest.raises(BlogitError, match=r"other rows.*center\(x\)"):
            build(f"y ~ {right}", base(), context=context)
    with pytest.raises(BlogitError, match=r"bad\(\) failed.*nothing"):
        build("y ~ bad(x)", base(), context=context)


@pytest.mark.parametrize("right", ["x - 1", "0 + x", "-1 + x", "x + 0", "(x - 1)"])
def test_no_intercept(right):
    res = blogit(f"y ~ {right}", base(), lam=0)
    assert list(res.params.index) == ["x"]
    assert res.predict({"x": 0}).item() == 0.5
    assert (base().y - res.predict()) @ X == pytest.approx(0, abs=1e-4)


def test_force_takes_whole_terms():
    formula = "disease ~ cp + ns(chol, 3) + age * sex"
    for force, columns in [
        ("cp", (1, 2, 3)),
        (["ns(chol,3)"], (4, 5, 6)),
        (["chol", "sex:age"], (4, 5, 6, 9)),
        ("age + sex", (7, 8)),
        (".", tuple(range(1, 10))),
    ]:
        assert build(formula, COMPLETE, force=force).forced == columns
    res = blogit("disease ~ . + ns(age, 3)", COMPLETE, force=["restecg"])
    assert {"restecg[T.normal]", "restecg[T.st_t_abnormal]"} <= set(res.selected)
    assert "lv_hypertrophy" in str(res.summary())
    for force, message in ("thal", "Its terms are"), ("cp[T.typical]", "whole of 'cp'"):
        with pytest.raises(BlogitError, match=message):
            blogit(formula, COMPLETE, force=[force])


def test_tied_knots_are_dropped_with_a_note():
    design = build("disease ~ ns(oldpeak, 4)", COMPLETE).design
    assert len(design.columns) == 4
    assert "lost 1 of its columns" in design.notes[0]


def test_a_spline_of_a_skewed_variable_keeps_its_accuracy():
    from scipy.interpolate import BSpline

    x = np.random.default_rng(0).lognormal(sigma=4, size=500)
    training = build("y ~ bs(x, 12)", {"y": np.arange(500) % 2, "x": x})
    knots = np.pad(np.quantile(x, np.linspace(0, 1, 11)), 3, "edge")
    expected = BSpline.design_matrix(x, knots, 3).toarray()[:, 1:]
    assert_allclose(training.sample.X, expected, atol=1e-12)


@pytest.fixture(scope="module")
def wide():
    values = np.random.default_rng(0).normal(size=(20, 2000))
    return (
        pd.DataFrame(values)
        .add_prefix("g")
        .assign(y=np.arange(20) % 2, s=["a", "b"] * 10)
    )


@pytest.mark.parametrize("form", ["{}", "{} + g0:g1", "s + ({}):s"])
def test_two_thousand_terms_spelt_out(wide, form):
    training = build("y ~ " + form.format(" + ".join(wide.columns[:2000])), wide)
    if "s" in form:
        assert_array_equal(training.sample.X[1::2, 2::2], wide.iloc[1::2, :2000])
    else:
        assert_array_equal(training.sample.X[:, :2000], wide.iloc[:, :2000])


STARS = "*".join(f"g{i}" for i in range(40))


@pytest.mark.parametrize(
    "right", [".^2", ".^3", ".:.", STARS, "a:b:c", "a:b:ns(g0, 9)"]
)
def test_a_vast_design_is_refused_before_it_is_made(wide, right):
    if "a" in right:
        codes = np.arange(1000)
        wide = {"y": codes % 2, "g0": codes} | dict.fromkeys(
            "abc", pd.Categorical(codes)
        )
    tracemalloc.start()
    with pytest.raises(BlogitError, match=r"too large: at least [\d,]+ columns"):
        blogit(f"y ~ {right}", wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


def test_too_many_values_are_refused():
    n = 200_000
    data = {"y": np.arange(n) % 2, "x": np.arange(n) * 1.0}
    with pytest.raises(BlogitError, match=r"10,000 columns .*16\.0 GB"):
        blogit("y ~ ns(x, 100):ns(log1p(x), 100)", data)


PIECES = [
    *"xg.01+-*:/^(),`'= ~",
    "I(",
    "ns(",
    "C(",
    "c(",
    "log(",
    "scale(",
    "mean(",
    ">",
]
PIECES += [
    "cut(",
    "poly(",
    "rcs(",
    "offset(",
    "relevel(",
    "'a'",
    "2",
    "x)",
    "df=",
    "{",
    "}",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7))
def test_any_text_gives_a_design_that_replays_or_a_clear_error(pieces):
    frame = {"y": base().y.to_numpy(), "x": X.to_numpy(), "g": list("ab") * 4}
    right = "".join(pieces)
    right += ")" * (right.count("(") - right.count(")"))
    try:
        training = build(f"y ~ {right}", frame)
    except BlogitError:
        return
    rows = training.design.matrix(frame, every_column(training.design))
    assert_array_equal(dense(rows.X), training.sample.X)
