"""Every model that version 1 could save still loads, whole."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayeslasso_logit import load

from .make_version_1 import FOLDER, FUNCTIONS, answers

NAMES = sorted(path.name.split(".")[0] for path in FOLDER.glob("*.expected.json"))


def stored(name):
    record = json.loads((FOLDER / f"{name}.expected.json").read_text())
    res = load(FOLDER / f"{name}.json", functions=FUNCTIONS)
    return res, pd.DataFrame(record["new"]), record["expected"]


@pytest.mark.parametrize("name", NAMES)
def test_it_answers_as_before_also_when_saved_again(name, tmp_path):
    res, new, expected = stored(name)
    res.save(tmp_path / "again.json")
    again = load(tmp_path / "again.json", functions=FUNCTIONS)
    for found in answers(res, new), answers(again, new):
        for call, value in expected.items():
            if call in ("columns", "selected", "event") or value == "error":
                assert found[call] == value, call
            else:
                assert_allclose(found[call], value, rtol=1e-8, err_msg=call)
    assert str(res.summary(all=True)) == str(again.summary(all=True))


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"functions"}))
def test_its_equation_gives_its_risks(name):
    res, new, expected = stored(name)
    code = re.sub(r"`([^`]*)`", lambda m: f"patient[{m[1]!r}]", res.equation())
    complete = new.dropna()
    for row, patient in zip(complete.index, complete.to_dict("records"), strict=True):
        if "text" in patient:  # as the fit read them
            patient |= {"text": float(patient["text"])}
            patient |= {"spelt": patient["spelt"].title()}
        names = patient | vars(math) | {"patient": patient}
        exec(code, names)
        assert np.isclose(names["risk"], expected["risks"][row], rtol=1e-7)
