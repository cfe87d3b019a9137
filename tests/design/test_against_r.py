"""Design matrices against those of R's model.matrix, splines and rms."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayeslasso_logit.design import build

from .helpers import COMPLETE, by_hand, every_column, reloaded, replayed

R = json.loads((Path(__file__).parents[1] / "reference" / "design.json").read_text())


@pytest.mark.parametrize("right", R["matrices"])
def test_fit_prediction_file_and_equation_all_give_r_matrix(right):
    training = build(f"disease ~ {right}", COMPLETE)
    expected, new = np.array(R["matrices"][right]), COMPLETE.iloc[R["rows"]]
    design = reloaded(training.design)
    printed = [
        [by_hand(text, patient) for text in design.expressions(every_column(design))]
        for patient in new.to_dict("records")
    ]
    for X in (training.sample.X[R["rows"]], replayed(design, new), printed):
        assert_allclose(X, expected, rtol=1e-9, atol=1e-10)
    assert design.terms == training.design.terms
    assert design.columns == training.design.columns


@pytest.mark.parametrize("case", R["knots"])
@pytest.mark.parametrize("count", [3, 4, 5])
def test_rcs_places_its_knots_as_rms_does(case, count):
    x = np.array(R["knots"][case]["x"])
    design = build(f"y ~ rcs(x, {count})", {"y": np.arange(len(x)) % 2, "x": x}).design
    knots = design.blocks[0][0].basis.knots
    assert_allclose(knots, R["knots"][case]["knots"][count - 3])


@pytest.mark.parametrize("case", R["tails"], ids=lambda case: case["formula"])
def test_extrapolation_is_that_of_r(case):
    training = build(f"disease ~ {case['formula']}", COMPLETE)
    design = training.design
    ones = np.ones(len(training.sample.y))
    coef = np.linalg.lstsq(
        np.c_[ones, training.sample.X], training.sample.y, rcond=None
    )[0]
    X = design.matrix({"chol": R["far"]}, range(len(coef))).X
    assert_allclose(X @ coef, case["predicted"], rtol=1e-8)
    texts = design.expressions(range(len(coef)))
    printed = [[by_hand(text, {"chol": x}) for text in texts] for x in R["far"]]
    assert_allclose(printed, X, rtol=1e-7)
