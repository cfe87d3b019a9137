import numpy as np
import pandas as pd
import pytest

from bayeslasso_logit import BlogitError, BlogitWarning, blogit, dataset, fit_matrix

HEART = dataset("heart").dropna()
OLD, NEW = HEART[::2], HEART[1::2]


@pytest.fixture(scope="module")
def result():
    return blogit("disease ~ cp + thalach + ca + offset(age / 50)", OLD)


def test_it_scores_the_models_own_predictions(result):
    import statsmodels.api as sm
    from sklearn.metrics import roc_auc_score

    table, link = result.evaluate(NEW), result.predict(NEW, kind="link")
    assert table.loc["auc", "estimate"] == pytest.approx(
        roc_auc_score(NEW["disease"], link)
    )
    refit = sm.Logit(NEW["disease"], sm.add_constant(link)).fit(disp=0)
    slope = table.loc["calibration_slope", ["conf_low", "conf_high"]]
    assert slope.tolist() == pytest.approx(refit.conf_int().iloc[1].tolist(), rel=1e-4)
    assert table.loc["auc", ["n", "events"]].tolist() == [148, NEW["disease"].sum()]


def test_subgroups_equal_their_rows_alone(result):
    site = np.resize(["north", "south", "South ", None, "south"], len(NEW))
    new = NEW.assign(site=site).set_axis([0] * len(NEW))
    new.iloc[3:6, new.columns.get_loc("thalach")] = np.nan
    table = result.evaluate(new, by="site")
    cleaned = new["site"].str.strip().str.lower().fillna("(missing)")
    assert table.index.unique("site").tolist() == ["north", "south", "(missing)"]
    for name, rows in new.groupby(cleaned.to_numpy()):
        pd.testing.assert_frame_equal(table.loc[name], result.evaluate(rows))


def test_bands_keep_their_order(result):
    bands = pd.cut(NEW["age"], [0, 50, 60, 100], labels=["young", "middle", "old"])
    assert result.evaluate(NEW, by=bands).index.unique("age").tolist() == [
        *("young", "middle", "old")
    ]


def test_a_subgroup_with_one_outcome_has_no_auc(result):
    estimates = result.evaluate(NEW, by="disease")["estimate"].loc[1]
    assert estimates.dropna().index.tolist() == [
        "brier",
        "log_loss",
        "observed_expected",
    ]


def test_counts_are_patients():
    table = pd.DataFrame({"x": range(3), "a": [2, 5, 9], "b": [8, 6, 0]})
    long = pd.DataFrame({"x": [0, 1, 2] * 2, "y": [1, 1, 1, 0, 0, 0]})
    long = long.loc[long.index.repeat(np.r_[table["a"], table["b"]])]
    pd.testing.assert_frame_equal(
        blogit("cbind(a, b) ~ x", table).evaluate(table),
        blogit("y ~ x", long).evaluate(long),
        atol=1e-5,
    )


def test_a_matrix_model_takes_a_pair():
    names = ["age", "thalach"]
    expected = blogit("disease ~ age + thalach", OLD).evaluate(NEW, by="sex")
    result = fit_matrix(OLD[names].to_numpy(), OLD["disease"])
    table = result.evaluate((NEW[names].to_numpy(), NEW["disease"]), by=NEW["sex"])
    pd.testing.assert_frame_equal(table, expected, atol=1e-5)


def test_lost_rows_are_reported(result):
    with pytest.warns(BlogitWarning, match="of the 148 new rows"):
        result.evaluate(NEW.assign(ca=NEW["ca"].where(NEW["age"] > 50)))
    with pytest.raises(BlogitError, match="None of the 148"):
        result.evaluate(NEW.assign(ca=np.nan))
    with pytest.raises(BlogitError, match="disease"):
        result.evaluate(NEW.drop(columns="disease"))
    with pytest.raises(BlogitError, match="'sex'"):
        result.evaluate(NEW, by="Sex")
