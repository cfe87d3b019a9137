"""Plain matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from bayeslasso_logit import BlogitError, blogit, fit_matrix
from bayeslasso_logit.design import from_arrays

from .helpers import HEART, dense

FRAME = HEART[["age", "oldpeak", "ca", "thalach"]]
X, Y = FRAME.to_numpy(), HEART.disease.to_numpy()
FORMULA = "disease ~ age + oldpeak + ca + thalach"
KINDS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "masked": lambda X: np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
    "list": np.ndarray.tolist,
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X, columns=list("abcd")).convert_dtypes(),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_a_matrix_gives_the_fit_of_its_formula(kind, missing):
    options = {"missing": missing, "weights": np.arange(303) % 3}
    expected = blogit(FORMULA, HEART, force="age", **options)
    res = fit_matrix(matrix := KINDS[kind](X), Y, force=[0], **options)
    assert_allclose(res.params, expected.params, atol=1e-5)
    assert_allclose(res.predict(matrix), expected.predict(HEART), atol=1e-5)
    assert_allclose(res.predict(), expected.predict(), atol=1e-5)


@pytest.mark.parametrize("kind", ["C", "F", "csr", "csc"])
def test_float64_is_not_copied_or_changed(kind):
    matrix = KINDS[kind](X)
    training = from_arrays(matrix, Y)
    assert training.sample.X is matrix
    assert "terms" not in vars(training.design)
    fit_matrix(matrix, Y, missing="impute").predict(matrix)
    assert training.design.matrix(matrix, [1, 2, 3, 4]).complete.sum() == 299
    assert_array_equal(dense(matrix), FRAME.to_numpy())


def test_named_columns_are_matched_by_name():
    res = fit_matrix(FRAME, HEART.disease, force=["age"])
    assert list(res.params.index) == ["Intercept", *FRAME]
    assert_allclose(res.predict(HEART.iloc[:, ::-1]), res.predict())
    assert_allclose(res.predict(X[3]), res.predict()[3])
    assert_allclose(res.predict(FRAME.iloc[3][::-1]), res.predict()[3])
    with pytest.raises(BlogitError, match="no column 'age'"):
        res.predict(FRAME.drop(columns="age"))
    with pytest.raises(BlogitError, match="3 columns, but the fit had 4"):
        res.predict(X[:, :3])


def test_an_offset_is_used_and_required():
    res = fit_matrix(X[:, 0], Y, offset=X[:, 2], lam=0)
    expected = blogit("disease ~ age + offset(ca)", HEART, lam=0).predict()
    assert_allclose(res.predict((X[:, :1], X[:, 2])), expected, atol=1e-6)
    with pytest.raises(BlogitError, match=r"\(X, offset\)"):
        res.predict(X[:, :1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.where(np.isnan(X), np.inf, X)}, "'x3' holds inf"),
        ({"X": sparse.csr_matrix(np.where(np.isnan(X), np.inf, X))}, "'x3' holds inf"),
        ({"missing": "raise"}, r"x3 \(4\)"),
        ({"X": HEART[["age", "sex"]]}, "'sex' must hold numbers"),
        ({"X": HEART.to_numpy()}, "matrix of numbers"),
        ({"X": X * 1j}, "matrix of numbers"),
        ({"y": Y[1:]}, "303 rows"),
        ({"X": FRAME, "y": HEART.disease[::-1]}, "another order"),
        ({"force": [4]}, "from 0 to 3"),
        ({"force": [True, False]}, "not a column"),
        ({"force": "age"}, "not a column"),
        ({"weights": -Y}, "not negative"),
        ({"weights": Y}, "only one class"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(BlogitError, match=message):
        fit_matrix(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array, sparse.csc_matrix])
def test_a_link_needs_only_the_columns_with_a_coefficient(kind):
    rows = np.arange(12.0).reshape(4, 3)
    design = from_arrays(rows, np.array([0, 1, 0, 1])).design
    coef = np.array([1.0, 2.0, 0.0, -1.0])
    assert design.link(kind(rows), coef)[0].tolist() == [-1, 2, 5, 8]
    rows[0, 1] = rows[2, 0] = np.nan
    np.testing.assert_array_equal(design.link(kind(rows), coef)[0], [-1, 2, np.nan, 8])
    rows[3, 2] = np.inf
    with pytest.raises(BlogitError, match="x3"):
        design.link(kind(rows), coef)
