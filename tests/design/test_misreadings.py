"""Input that could be given another meaning without a word."""

import io
import math
import pickle
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from bayeslasso_logit import BlogitError, blogit, fit_matrix, load
from bayeslasso_logit.design import build

from .helpers import COMPLETE, HEART, Y, base, reloaded, replayed

pytestmark = pytest.mark.filterwarnings("ignore:.*missing values")
LAB = np.array([1, np.nan, 7, 2, np.nan, 9, 3, 4])


def event(y, left="y", **options):
    res = blogit(f"{left} ~ x", base(y=y), lam=0, **options)
    return res.event, round(res.params["x"], 3)


def column(right, frame, **options):
    return build(f"y ~ {right}", frame, **options).sample.X[:, 0]


@pytest.mark.parametrize(
    "pair",
    [
        *[("alive", "dead"), ("Absent", "Present"), ("no relapse", "relapse")],
        *[("non-responder", "Responder"), ("without AKI", "with AKI"), ("No_MI", "MI")],
    ],
)
def test_common_pairs_are_recognised_in_any_order(pair):
    y = np.take(pair, Y)
    for column in y, pd.Categorical(y, pair), pd.Categorical(y, pair[::-1]):
        assert event(column) == (pair[1], 0.594)
    with pytest.raises(BlogitError, match="event="):
        event(pd.Categorical(y, pair[::-1], ordered=True))


def test_an_spss_outcome(tmp_path):
    labels = {"y": {0: "no relapse", 1: "relapse"}}
    pyreadstat.write_sav(base(), tmp_path / "a.sav", variable_value_labels=labels)
    assert event(pd.read_spss(tmp_path / "a.sav").y) == ("relapse", 0.594)


def test_only_a_chosen_order_picks_the_event():
    y = np.take(["well", "ill"], Y)
    for column, left in (pd.Categorical(y, ["well", "ill"]), "y"), (y, "factor(y)"):
        with pytest.raises(BlogitError, match="event='ill'"):
            event(column, left)
    assert event(pd.Categorical(y, ["x", "well", "ill"], True)) == ("ill", 0.594)
    assert event(y, "relevel(y, 'well')") == ("ill", 0.594)
    frame = pl.from_pandas(base(y=y)).cast({"y": pl.Enum(["well", "ill"])})
    assert blogit("y ~ x", frame).event == "ill"
    assert event(Y, "factor(y, levels=c(1, 0))") == (0, -0.594)
    labelled = "factor(y, labels=c('alive', 'dead'))"
    assert (
        event(Y, labelled, event="dead")
        == event(Y, labelled, event=1)
        == ("dead", 0.594)
    )


@pytest.mark.parametrize(
    "reader",
    [
        pq.read_table,
        pl.read_parquet,
        lambda f: pd.read_parquet(f, dtype_backend="pyarrow"),
    ],
)
def test_the_order_of_a_parquet_files_rows_changes_nothing(reader, tmp_path):
    frame = COMPLETE[["age", "cp"]].assign(
        y=np.take(["alive", "dead"], COMPLETE.disease)
    )
    for rows in frame, frame[::-1]:
        coded = {v: pa.array(rows[v].tolist()).dictionary_encode() for v in ("y", "cp")}
        pq.write_table(pa.table(coded | {"age": rows.age.to_numpy()}), tmp_path / "a")
        res = blogit("y ~ age + cp", reader(tmp_path / "a"))
        pd.testing.assert_series_equal(res.params, blogit("y ~ age + cp", frame).params)


@pytest.mark.parametrize(
    ("right", "remedies"),
    [
        ("relevel(factor(ca), ref=2)", "'2' or '1'"),
        ("C(ca + 1, contr.treatment(4))", "'4' or '1'"),
        (
            "cut(age, c(0, 50, 99), c('a', 'b'), FALSE)",
            "include.lowest=False or right=False",
        ),
        ("I(~ca > 0)", r"~\(x > 0\).*!x > 0"),
        ("(exang | fbs)", r"factor\(fbs\).*I\(exang \| fbs\)"),
        ("I(slope > 'flat')", "no order.*%in%"),
        ("cut(age, quantile(age))", "include.lowest=TRUE"),
        ("max(age, 50)", "pmax"),
        ("I(age == NA)", r"is\.na"),
    ],
)
def test_what_could_mean_two_things_shows_both(right, remedies):
    with pytest.raises(BlogitError, match=remedies):
        blogit(f"disease ~ {right}", COMPLETE)


def test_patsys_treatment_counts_from_zero():
    design = build(
        "disease ~ C(slope, Treatment(1)) + C(ca, Treatment(2))", COMPLETE
    ).design
    assert [term.reference for term in design.terms] == ["flat", 2]


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_single_precision_is_the_decimal_that_was_typed(dtype):
    typed = pd.Series([5.6, 5.7, 5.8, 0.1, 123456.7, 0, -5.7, 6.5])
    frame = base(h=typed.astype(dtype))
    for right in "I(h >= 5.7)", "I(h <= 0.1)", "I(h == 6.5)", "cut(h, c(-9, 0.1, Inf))":
        training = build(f"y ~ {right}", frame)
        assert_array_equal(training.sample.X[:, 0], column(right, base(h=typed)))
        assert_array_equal(replayed(training.design, frame), training.sample.X)


@pytest.mark.parametrize(
    "function",
    [
        lambda s: s.astype("category").cat.codes,
        lambda s: s > s.median(),
        lambda s: s.clip(upper=s.quantile(0.9)),
        lambda s: s.rank(),
        pd.get_dummies,
    ],
)
def test_a_function_of_the_other_rows_is_refused(function):
    with pytest.raises(BlogitError, match="depends on the other rows"):
        build("disease ~ f(ca)", COMPLETE, context={"f": function})


def test_it_is_also_refused_when_only_new_data_show_it():
    context = {"f": lambda s: s.where(s < 100, s.median())}
    design = build("y ~ f(x)", base(), context=context).design
    with pytest.raises(BlogitError, match="depends on the other rows"):
        replayed(design, {"x": [1, 2, 999, 4]})


def test_a_repeated_transform_is_frozen_each_time():
    training = build("y ~ I(scale(x) * scale(x))", base())
    assert_allclose(replayed(training.design, base()[:3]), training.sample.X[:3])


def test_a_users_own_standardize_is_theirs():
    assert_allclose(
        column("standardize(x)", base(), context={"standardize": np.sqrt}) ** 2,
        base().x,
    )
    own = {"standardize": lambda s: s / 10}
    assert_allclose(column("standardize(x)", base(), context=own), base().x / 10)


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        *[
            (right, np.isnan(LAB))
            for right in ("is.na(lab)", "np.isnan(lab)", "lab.isna()")
        ],
        ("lab.fillna(0)", np.nan_to_num(LAB)),
        ("lab.fillna(lab.median())", np.nan_to_num(LAB, nan=3.5)),
        ("ifelse(treated, lab, 0)", np.nan_to_num(LAB)),
        ("center(np.where(treated, lab, 0))", np.nan_to_num(LAB) - 26 / 8),
        ("I(treated & lab > 2)", LAB > 2),
        ("g.fillna('unknown')", np.isnan(LAB)),
    ],
)
@pytest.mark.parametrize("missing", ["drop", "raise", "impute"])
def test_a_formula_can_handle_its_own_gaps(right, expected, missing):
    frame = base(lab=LAB, treated=~np.isnan(LAB), g=np.where(np.isnan(LAB), None, "a"))
    training = build(f"y ~ {right}", frame, missing=missing)
    assert_allclose(training.sample.X[:, 0], expected)
    assert_allclose(replayed(reloaded(training.design), frame), training.sample.X)
    assert not training.attrition.imputed


def test_a_term_that_is_missing_loses_its_row_and_is_counted():
    frame = base(lab=LAB)
    training = build(
        "y ~ ifelse(x > 3, lab, 0) + x.replace(8, np.nan) + center(x)", frame
    )
    assert training.rows.tolist() == [0, 1, 2, 3, 5, 6]
    assert training.attrition.missing == {"lab": 1, "x.replace(8, np.nan)": 1}
    assert training.sample.X[:, 2].mean() == pytest.approx(0)
    for right in "I(lab %in% c(1, 2))", "f(lab)", "I(lab ** 0)":
        found = build(
            f"y ~ {right}", frame, context={"f": lambda s: np.where(s > 2, 1, 0)}
        )
        assert found.attrition.missing == {"lab": 2}


def test_true_or_unknown_is_true_in_memory_and_in_partitions():
    died = COMPLETE.disease
    frame = COMPLETE.assign(
        died=died, again=(COMPLETE.ca > 0).astype(float).mask(died == 1)
    )
    frame.loc[frame.index[died == 0][:3], "again"] = np.nan
    formula = (
        "I(died == 1 | again == 1) ~ age + scale(ifelse(chol > mean(chol), ca, 0))"
    )
    res = blogit(formula, frame)
    assert res.nobs == 294
    assert res.predict().mean() == pytest.approx((died.sum() + frame.again.sum()) / 294)
    assert_allclose(
        blogit(formula, dd.from_pandas(frame, 3)).params, res.params, atol=1e-6
    )
    assert res.evaluate(frame).loc["auc", "estimate"] == pytest.approx(
        res.glance().auc[0]
    )


def test_gaps_and_dates_that_a_formula_handles_reach_the_report(tmp_path):
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(HEART.age, "D")
    frame = HEART.assign(start=start, end=start + pd.to_timedelta(HEART.thalach, "D"))
    right = (
        "ca.fillna(0) + is.na(thal) + I((end - start).dt.days) + ns(age, 2) + cp.str[0]"
    )
    res = blogit(f"disease ~ {right}", frame, lam=0.1)
    res.validate(n=5)
    res.report(tmp_path / "report.html")
    assert "nan" not in (tmp_path / "report.html").read_text().split("<img")[0].split()
    assert np.isfinite(res.plot("effect", term="age").lines[0].get_ydata()).all()
    res.save(tmp_path / "model.json")
    assert (
        "2020" not in (tmp_path / "model.json").read_text().split('"solution"')[0][120:]
    )
    patient = frame.iloc[0].to_dict()
    assert_allclose(load(tmp_path / "model.json").predict(patient), res.predict()[0])


def test_a_parquet_index_is_an_id(tmp_path):
    COMPLETE.sample(frac=0.5, random_state=0).to_parquet(tmp_path / "a")
    with pytest.raises(BlogitError, match=r"\. - __index_level_0__"):
        blogit("disease ~ .", pl.read_parquet(tmp_path / "a"))


@pytest.mark.parametrize(
    "reader", [partial(pl.read_csv, infer_schema_length=None), pyarrow.csv.read_csv]
)
@pytest.mark.parametrize("right", [".", "factor(thal) + age"])
def test_rs_na_is_missing(reader, right):
    saved = io.BytesIO(HEART.to_csv(index=False, na_rep="NA").encode())
    res = blogit(f"disease ~ {right}", reader(saved))
    pd.testing.assert_series_equal(
        res.params, blogit(f"disease ~ {right}", HEART).params
    )


def test_a_mistyped_level_is_named_with_its_twin():
    frame = COMPLETE.assign(g=["*high", *np.resize(["high", "low"], 296)])
    (note,) = build("disease ~ g", frame).design.notes
    assert "'*high' (is it 'high'?)" in note


@pytest.mark.parametrize(
    ("formula", "options", "advice"),
    [
        ("I(k / n) ~ x", {"weights": "n"}, r"cbind\(events, total - events\)"),
        ("k + n ~ x", {}, r"cbind\(k, n\)"),
        ("y ~ x + (1 | n)", {}, r"factor\(n\).*pools"),
        ("y ~ x", {"weights": np.full(8, 1 / 8)}, "frequencies"),
        ("y ~ x", {"weights": np.full(8, 1e-300)}, "frequencies"),
    ],
)
def test_the_advice_applies(formula, options, advice):
    with pytest.raises(BlogitError, match=advice):
        blogit(formula, base(k=np.arange(8), n=9), **options)


def test_weights_are_frequencies_in_every_interface():
    frame = base(w=1 / 8)
    with pytest.raises(BlogitError, match="frequencies"):
        fit_matrix(frame[["x"]].to_numpy(), frame.y.to_numpy(), weights=frame.w)
    with pytest.raises(BlogitError, match="frequencies"):
        blogit("y ~ x", dd.from_pandas(frame, 2), weights="w")


def test_predict_takes_a_named_series_and_records_of_bands():
    res = blogit("y ~ x", base(), lam=0)
    assert_allclose(res.predict(base().x), res.predict())
    frame = base(band=pd.cut(base().x, [0, 4, 8]))
    res = blogit("y ~ band", frame, lam=0)
    records = [*frame[["band"]].to_dict("records"), {"band": np.nan}]
    assert_allclose(res.predict(records), [*res.predict(), np.nan])


def test_force_may_be_an_iterator():
    X = COMPLETE[["age", "chol"]].mask(COMPLETE[["age", "chol"]] == 233)
    assert (
        "chol"
        in fit_matrix(X, COMPLETE.disease, force=iter(["chol"]), lam=1e3).selected
    )


def test_dask_reads_objects_that_are_integers_as_pandas_does():
    frame = COMPLETE[["disease", "age"]].assign(
        ca=COMPLETE.ca.astype(int).astype(object)
    )
    res, expected = (
        blogit("disease ~ .", f) for f in (dd.from_pandas(frame, 2), frame)
    )
    pd.testing.assert_series_equal(res.params, expected.params, atol=1e-6)
    assert_allclose(
        res.predict(dd.from_pandas(frame, 2)).compute(), expected.predict(), 1e-5
    )


def test_deep_and_vast_input_is_quick():
    nested = "scale(" * 40 + "x" + ")" * 40
    assert_allclose(column(nested, base()), column("scale(x)", base()))
    assert_allclose(column(f"I({'+'.join('x' * 199)})", base()), 199 * base().x)
    for X in np.broadcast_to(np.int8(1), (10**6, 10**4)), sparse.csr_matrix((8, 10**9)):
        with pytest.raises(BlogitError, match="too large"):
            fit_matrix(X, np.arange(X.shape[0]) % 2)


def test_the_equation_reads_as_written_and_rounds_as_predict_does():
    frame = COMPLETE.assign(x=COMPLETE.oldpeak + 0.1)
    right = "rcs(age, c(37, 50, 65)) + cut(chol, c(0, 200, 300, Inf)) + round(x / 2, 1)"
    res = blogit(f"disease ~ {right}", frame, lam=0)
    for text in "* age\n", "* (200 < chol <= 300)\n", "* (chol > 300)\n":
        assert text in res.equation()
    for patient, risk in zip(frame.to_dict("records"), res.predict(), strict=True):
        exec(res.equation(), names := vars(math) | patient)
        assert names["risk"] == pytest.approx(risk, rel=1e-8)


def test_code_with_no_translation_is_handed_to_load(tmp_path):
    res = blogit("disease ~ age.apply(np.sqrt) + sex", COMPLETE)
    assert_allclose(pickle.loads(pickle.dumps(res)).predict(COMPLETE), res.predict())
    res.save(tmp_path / "model.json")
    with pytest.raises(BlogitError, match=r"functions=\{'age.apply\(np.sqrt\)'"):
        load(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json", functions={"age.apply(np.sqrt)": np.sqrt})
    assert_allclose(loaded.predict(COMPLETE), res.predict())
