"""The heart data saved as people save it, and read back by pandas' own readers."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose

from bayeslasso_logit import BlogitError, blogit

from .helpers import HEART

TEXT = ["sex", "cp", "fbs", "restecg", "exang", "slope", "thal"]
CSV = HEART.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CSV.splitlines()


def check(frame):
    risks = blogit("disease ~ .", frame).predict(frame).dropna()
    assert_allclose(risks, blogit("disease ~ .", HEART).predict().dropna(), atol=1e-6)


def text(header=HEADER, lines=LINES):
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    "saved",
    [
        text(lines=[*LINES[:9], "," * 13, *LINES[9:], *["," * 13] * 500]),
        text(HEADER + ",,", [line + ",," for line in LINES]),
        text(lines=[v.upper() if i % 3 else v for i, v in enumerate(LINES)]),
        text(lines=[v.title() for v in LINES]),
        CSV.replace(",", " , "),
        CSV.replace(",", "\xa0,"),
        *[HEART.to_csv(index=False, na_rep=gap) for gap in ("?", ".", " ", "NA")],
        HEART.assign(disease=HEART.disease.map({0: "No", 1: "YES"})).to_csv(
            index=False
        ),
    ],
    ids=lambda saved: "",
)
def test_exports_that_give_the_clean_fit(saved):
    check(pd.read_csv(io.StringIO(saved)))


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (HEART.to_csv(index=False, sep=";"), "sep="),
        (HEART.to_csv(index=False, sep="\t"), "sep="),
        (HEART.to_csv(index=False, decimal=","), "'oldpeak'.*decimal=','"),
        (HEART.to_csv(), "`. - `Unnamed: 0``"),
        (HEART.to_csv(index=False, na_rep="-"), "'ca' looks numeric.*'-'"),
        ("Heart study" + "," * 13 + "\n" + CSV, "header="),
        (text(HEADER.upper()), "Did you mean 'DISEASE'"),
        (text(lines=[*LINES[:99], HEADER, *LINES[99:]]), "header"),
        (text(lines=[*LINES, "Total,16495" + "," * 12]), None),
    ],
    ids=lambda saved: "",
)
def test_exports_whose_fault_is_named(saved, cause):
    frame = pd.read_csv(io.StringIO(saved))
    if cause is None:  # a totals row is incomplete, so it is dropped and counted
        assert blogit("disease ~ .", frame).nobs == 297
        return
    with pytest.raises(BlogitError, match=cause):
        blogit("disease ~ .", frame)


def test_excel(tmp_path):
    frame = HEART.astype({"age": object})
    frame.loc[::5, "age"] = HEART.age[::5].map("{} ".format)  # numbers typed as text
    frame.reindex(range(320)).to_excel(tmp_path / "heart.xlsx", index=False)
    check(pd.read_excel(tmp_path / "heart.xlsx", dtype=object))


@pytest.mark.parametrize("labelled", [False, True])
def test_stata(tmp_path, labelled):
    frame = HEART.astype({"age": "int8", "oldpeak": "float32", "disease": "int8"})
    frame = frame.astype(dict.fromkeys(TEXT, "category" if labelled else object))
    labels = {"disease": {0: "No", 1: "Yes"}} if labelled else None
    frame.to_stata(tmp_path / "heart.dta", write_index=False, value_labels=labels)
    check(pd.read_stata(tmp_path / "heart.dta"))


def test_a_quantity_with_a_few_value_labels_is_no_factor(tmp_path):
    frame = HEART[["disease", "age"]]
    labels = {"age": {77: "77 or older"}}
    frame.to_stata(tmp_path / "heart.dta", write_index=False, value_labels=labels)
    frame = pd.read_stata(tmp_path / "heart.dta")
    with pytest.raises(BlogitError, match=r"'age' looks numeric.*'77 or older'"):
        blogit("disease ~ .", frame)


@pytest.mark.parametrize("labelled", [False, True])
def test_spss(tmp_path, labelled):
    frame, labels = HEART.fillna({"thal": ""}), {}
    for name in TEXT * labelled:
        codes, levels = pd.factorize(HEART[name])
        frame[name] = np.where(codes < 0, np.nan, codes + 1)
        labels[name] = dict(enumerate(levels, 1))
    pyreadstat.write_sav(frame, tmp_path / "heart.sav", variable_value_labels=labels)
    check(pd.read_spss(tmp_path / "heart.sav"))
