"""Columns as clinics keep them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeslasso_logit import BlogitError, blogit
from bayeslasso_logit.design import build

from .helpers import COMPLETE, HEART, base, by_hand, reloaded, replayed

CLEAN = build("disease ~ .", HEART)
TEXT = ["sex", "cp", "fbs", "restecg", "exang", "slope", "thal"]
FRAMES = {
    "string": lambda: HEART.astype(dict.fromkeys(TEXT, "string")),
    "object": lambda: HEART.astype(object),
    "category": lambda: HEART.astype(dict.fromkeys(TEXT, "category")),
    "nullable": HEART.convert_dtypes,
    "arrow": lambda: HEART.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionary": lambda: pa.table(FRAMES["category"]()).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "decimal": lambda: HEART.assign(
        ca=HEART.ca.map(Decimal), age=HEART.age.map(Decimal)
    ),
    "arrow decimal": lambda: HEART.astype(
        {"oldpeak": pd.ArrowDtype(pa.decimal128(9, 1))}
    ),
    "sparse": lambda: HEART.astype({"oldpeak": pd.SparseDtype(float, 0)}),
    "polars null": lambda: pl.from_pandas(HEART),
    "polars nan": lambda: pl.from_pandas(HEART).with_columns(
        pl.col("ca").fill_null(np.nan)
    ),
    "polars kinds": lambda: pl.from_pandas(HEART).cast(
        {
            "cp": pl.Categorical,
            "oldpeak": pl.Decimal(9, 1),
            "ca": pl.Int8,
            "disease": bool,
        }
        | {"thal": pl.Enum(["spare", "fixed", "normal", "reversible"])}
    ),
    "pyarrow": lambda: pa.table(HEART),
    "pyarrow dictionary": lambda: pa.table(FRAMES["category"]()),
    "dict": lambda: HEART.to_dict("list"),
    "records": lambda: HEART.to_dict("records"),
}


def text(*values):
    """The heart data with a column g that cycles through the values."""
    return COMPLETE.assign(g=np.resize(np.array(values, dtype=object), len(COMPLETE)))


def levels(frame, right="g"):
    (term,) = build(f"disease ~ {right}", frame).design.terms
    return [term.reference, *term.labels]


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_gives_the_same_matrix(kind):
    frame = FRAMES[kind]()
    training = build("disease ~ .", frame)
    assert training.design.columns == CLEAN.design.columns
    assert training.attrition == CLEAN.attrition
    assert_allclose(training.sample.X, CLEAN.sample.X)
    assert_array_equal(training.sample.y, CLEAN.sample.y)
    assert_allclose(replayed(CLEAN.design, frame)[CLEAN.rows], CLEAN.sample.X)


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_a_boolean_is_one_column(dtype):
    frame = COMPLETE.assign(old=(COMPLETE.age > 60).astype(dtype))
    assert_array_equal(build("disease ~ old", frame).sample.X[:, 0], COMPLETE.age > 60)
    assert levels(frame, "C(old)") == [False, "True"]


def test_the_callers_frame_is_not_changed_or_followed():
    frame = HEART.assign(sex=HEART.sex + " ", w=1.0)
    before = frame.copy()
    res = blogit("disease ~ . + offset(oldpeak)", frame, missing="impute", weights="w")
    risks = res.predict()
    pd.testing.assert_frame_equal(frame, before)
    frame.loc[:, ["age", "oldpeak", "w", "disease"]] = 0
    frame.index += 1
    pd.testing.assert_series_equal(res.predict(), risks)
    assert res.nobs == 303


def test_small_integers_do_not_overflow():
    training = build("y ~ I(x**2) + x:z", base(x=np.int8([70] * 8), z=np.int8([3] * 8)))
    assert training.sample.X[0].tolist() == [4900, 210]


def test_long_codes_stay_distinct():
    codes = 10**17 + np.arange(len(COMPLETE)) % 3
    training = build("disease ~ factor(g)", COMPLETE.assign(g=codes))
    assert training.design.terms[0].labels == (str(10**17 + 1), str(10**17 + 2))
    assert replayed(reloaded(training.design), {"g": 10**17 + 2}).tolist() == [[0, 1]]


@pytest.mark.parametrize("bad", ["1,5", "<5", "n/a", "12 mg", "haemolysed", "chol"])
@pytest.mark.parametrize("right", [".", "chol"])
def test_spoilt_numbers_are_shown(bad, right):
    chol = COMPLETE.chol.astype(str).mask(COMPLETE.index == 7, bad)
    with pytest.raises(BlogitError, match=f"'chol' looks numeric.*{bad}"):
        blogit(f"disease ~ {right}", COMPLETE.assign(chol=chol))


@pytest.mark.parametrize(
    "values", [("0", "1", "2", "n/a"), ("0,5", "1,0"), (0, 1, "-")]
)
def test_few_spoilt_numbers_are_no_factor_unless_asked(values):
    with pytest.raises(BlogitError, match=r"'g' looks numeric.*C\(g\)"):
        blogit("disease ~ g", text(*values))
    assert len(levels(text(*values), "C(g)")) == len(values)


@pytest.mark.parametrize("gap", ["", " ", "?", ".", "nan"])
def test_numbers_in_text_are_numbers(gap):
    frame = HEART.assign(
        chol=HEART.chol.map(str), ca=HEART.ca.map("{:.0f}".format).replace("nan", gap)
    )
    training = build("disease ~ .", frame)
    assert_array_equal(training.sample.X, CLEAN.sample.X)
    assert "chol holds numbers as text" in " ".join(training.design.notes)
    assert_array_equal(replayed(training.design, frame)[CLEAN.rows], CLEAN.sample.X)


@pytest.mark.parametrize(
    "values",
    [("1", "2", "3"), ("0", "1", "2+"), ("+", "++", "-"), ("40-49", "50-59", "<40")],
)
def test_codes_in_text_are_categories(values):
    assert levels(text(*values)) == list(values)


N = len(COMPLETE)
DATES = pd.date_range("2020-01-01", periods=N)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("id", [f"P{i}" for i in range(N)]),
        ("id", np.arange(N)),
        ("PatientID", np.arange(N) // 3 + 1000.0),
        ("name", pd.Categorical([f"Mx {chr(0x400 + i)}" for i in range(N)])),
        ("patient", [f"P{i // 3}" for i in range(N)]),
        ("code", [f"{i:05}" for i in range(N)]),
        ("seen", DATES),
        ("seen", DATES.tz_localize("UTC")),
        ("seen", DATES.date),
        ("seen", DATES - DATES[0]),
        ("seen", pd.Categorical(DATES)),
        ("seen", np.resize(DATES.strftime("%d/%m/%Y")[:30], N)),
        ("seen", DATES.strftime("%d.%m.%Y")),
    ],
)
def test_an_id_or_a_date_is_refused_until_it_is_left_out(name, column):
    frame = COMPLETE.assign(**{name: column})
    with pytest.raises(BlogitError, match=rf"'{name}'.*`\. - {name}`"):
        blogit("disease ~ .", frame)
    assert_array_equal(build(f"disease ~ . - {name}", frame).sample.X, CLEAN.sample.X)


def test_a_small_table_has_ids_too_but_distinct_measurements_are_none():
    with pytest.raises(BlogitError, match=r"\. - who"):
        blogit("y ~ .", base(who=list("abcdefgh")))
    frame = base(lipid=np.arange(8), ID1=np.arange(8), id=np.linspace(0, 1, 8))
    assert build("y ~ .", frame).sample.X.shape == (8, 4)


def test_spaces_are_stripped_and_blank_is_missing():
    frame = text(*["male", "male ", "\xa0female", "female"] * 5, "", None)
    for right in "g", "C(g)":
        training = build(f"disease ~ {right}", frame)
        assert training.design.terms[0].labels == ("male",)
        assert training.attrition.missing == {"g": 26}


@pytest.mark.parametrize(
    ("values", "merged"),
    [
        (("male", "Male", "male", "MALE", "female"), ["female", "male"]),
        (("No", "No", "no", "Yes"), ["No", "Yes"]),
        (("M", "M", "m", "F", "F", "f"), ["F", "M"]),
        (("I", "II", "II", "ii", "III"), ["I", "II", "III"]),
        (("male", "male", "male.", "ｍａｌｅ", "ma\nle", "f"), ["f", "male"]),
        (("да", "да", "Да", "нет"), ["да", "нет"]),
    ],
)
def test_spellings_become_one_level_with_a_note(values, merged):
    frame = text(*values)
    assert levels(frame) == merged
    assert "merged" in str(blogit("disease ~ g + age", frame).summary())
    assert len(levels(frame, "C(g)")) == len(set(values))
    assert len(levels(frame.astype({"g": "category"}))) == len(set(values))


@pytest.mark.parametrize(
    "values",
    [
        *[
            ("AA", "Aa", "aa"),
            ("AA", "aa", "unknown"),
            ("A/A", "A/a", "a/a"),
            ("A", "a"),
        ],
        *[("AABB", "AaBb", "aabb"), ("CcDEe", "CCDee", "ccDee")],
    ],
)
def test_genotypes_are_never_merged(values):
    assert sorted(levels(text(*values))) == sorted(values)


def test_an_unseen_genotype_is_not_taken_for_a_spelling():
    design = build("disease ~ g", text("AA", "BB")).design
    with pytest.raises(BlogitError, match="never saw: 'Aa'"):
        replayed(design, {"g": "Aa"})


def test_the_reference_is_the_first_level_in_the_rows_used():
    g = pd.Categorical(text("low", "high").g, ["none", "low", "mid", "high"])
    assert levels(COMPLETE.assign(g=g)) == ["low", "high"]
    frame = text("b", "c")
    frame.loc[0, ["g", "disease"]] = "a", np.nan
    assert levels(frame) == ["b", "c"]


@pytest.mark.parametrize(
    ("right", "value", "message"),
    [
        ("x", np.inf, "'x' holds inf, at the row positions 0"),
        ("x", 1e200, "'x' holds 1e"),
        ("log(x)", 0, r"log\(x\) is infinite or undefined.*x is 0"),
        ("log(x)", -1, "x is -1"),
        ("I(log(x) > 1)", -1, "x is -1"),
        ("ifelse(x > 9, NA, log(x))", -1, "x is -1"),
        ("ns(1 / x, 2)", 0, "x is 0"),
        ("cut(x, c(0, 4, 8))", 9, "x is 9"),
        ("offset(log(x))", 0, "x is 0"),
    ],
)
def test_what_is_not_finite_is_an_error(right, value, message):
    frame = base(x=[value, *range(2, 9)])
    with pytest.raises(BlogitError, match=message):
        blogit(f"y ~ {right}", frame)
    with pytest.raises(BlogitError, match=message):
        replayed(build(f"y ~ {right}", base()).design, frame)


def test_rows_are_handled_by_position():
    frame = HEART.set_axis(np.arange(303) // 2)
    assert_array_equal(build("disease ~ .", frame).sample.X, CLEAN.sample.X)
    risks = blogit("disease ~ .", frame).predict()
    assert risks.index.equals(frame.index)
    assert_array_equal(risks.isna(), HEART.isna().any(axis=1))


def test_transforms_learn_from_the_complete_rows():
    formula = "disease ~ scale(ca) + ns(chol, 3) + poly(age, 2) + thal"
    assert_array_equal(
        build(formula, HEART).sample.X, build(formula, COMPLETE).sample.X
    )


@pytest.mark.parametrize(
    "name",
    [
        *["blood pressure", "low.bw", "возраст", "µ", "dose_µg", "as", "in", "crp-hs"],
        *["C", "I", "c", "T", "log", "scale", "Intercept", "np", "it's (a~b)", 7, "2h"],
    ],
)
def test_awkward_names_work(name):
    frame = COMPLETE[["disease", "sex", "chol"]].copy()
    frame[name] = COMPLETE.age
    bare = str(name).replace(".", "").isidentifier()
    formula = "disease ~ {0} + log({0}):C(sex) + I({0}^2) + scale({0})"
    plain = build(formula.format("age"), COMPLETE)
    for spelling in [f"`{name}`", name][: 1 + bare]:
        training = build(formula.format(spelling), frame, force=[name])
        assert_array_equal(training.sample.X, plain.sample.X)
        assert training.forced == (1,)
    design = reloaded(training.design)
    patient = {str(key): value for key, value in frame.iloc[0].items()}
    printed = [by_hand(e, patient) for e in design.expressions(range(1, 6))]
    assert_allclose(printed, replayed(design, frame)[0])
    params = blogit("disease ~ .", frame).params
    assert_allclose(params, blogit("disease ~ sex + chol + age", COMPLETE).params)
    assert params.index.is_unique


def test_duplicate_names_are_an_error():
    for names in ["y", "x", "x"], ["y", "x", "x "]:
        with pytest.raises(BlogitError, match="duplicate column names: 'x'"):
            blogit("y ~ x", base(z=0).set_axis(names, axis=1))


@pytest.mark.parametrize(
    ("formula", "extra", "note"),
    [
        ("disease ~ age + z", COMPLETE.age, "cop"),
        ("disease ~ age + z", 5, "The same in every patient"),
        ("disease ~ age + z", "same", "The same in every patient"),
        ("disease ~ age + scale(z)", 0.1, "The same in every patient"),
        ("disease ~ .", np.nan, "Empty columns were left out: z"),
    ],
)
def test_copies_and_constants_give_a_fit_and_a_note(formula, extra, note):
    frame = COMPLETE[["disease", "age"]]
    res = blogit(formula, frame.assign(z=extra))
    assert res.selected == ["age"]
    assert_allclose(res.predict(), blogit("disease ~ age", frame).predict())
    assert note in str(res.summary())


def test_the_empty_model_predicts_the_share_of_events():
    frame = base(y=[0, 0, 0, 1, 0, 0, 0, 0])
    for formula in "y ~ 1", "y ~ x":
        res = blogit(formula, frame)
        assert_allclose(res.predict(frame), [0.125] * 8)
        assert "Intercept" in str(res.summary())


@pytest.mark.parametrize(
    ("frame", "name"),
    [(base(y=np.arange(8) > 3), "x"), (base(z=[0, 0, 0, 0, 0, 0, 1, 1]), "z")],
)
def test_separation_is_named(frame, name):
    res = blogit("y ~ .", frame)
    assert np.isfinite(res.params).all()
    notes = " ".join(str(res.summary()).split())
    assert any(
        "separat" in sentence and name in sentence.replace(",", " ").split()
        for sentence in notes.split(".")
    )
    with pytest.raises(BlogitError, match=f"separated by .*{name},"):
        blogit("y ~ .", frame, lam=0)


def test_units_do_not_change_the_risks():
    formula = (
        "disease ~ age + ns(chol, 3) + poly(thalach, 2) + rcs(trestbps, 3) + oldpeak"
    )
    other = COMPLETE.assign(
        age=COMPLETE.age + 1e9,
        oldpeak=COMPLETE.oldpeak * 1e6,
        chol=COMPLETE.chol + 1e9,
        thalach=COMPLETE.thalach + 1e9,
        trestbps=COMPLETE.trestbps * 1e6,
    )
    risks = [blogit(formula, frame).predict(frame) for frame in (COMPLETE, other)]
    assert_allclose(*risks, atol=1e-5)


def test_a_column_that_counts_the_rows_is_an_id_under_any_name():
    heart = HEART.sort_values("disease").assign(Nummer=range(1, len(HEART) + 1))
    with pytest.raises(BlogitError, match=r"\. - Nummer"):
        blogit("disease ~ .", heart)
    assert "Nummer" in blogit("disease ~ age + Nummer", heart).params
