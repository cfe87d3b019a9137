"""A file with a wrong value and a fresh checksum is refused, or else it works."""

import contextlib
import hashlib
import json
import warnings
from pathlib import Path

import numpy as np
import pytest

from bayeslasso_logit import BlogitError, blogit, dataset, fit_matrix, load

WRONG = [None, "x", [], {}, -1, 0, 10**12, 1.5, True, [10**12], [[]], {"$float": "nan"}]
HEART = dataset("heart")
NUMBERS = HEART[["age", "chol", "oldpeak"]]
EDITS = 250  # for each file, drawn from all that are possible


def formula_model(path):
    frame = HEART.assign(
        lone=HEART.index == 3, ill=HEART.disease * (HEART.index % 5 == 0)
    )
    formula = "disease ~ rcs(age, 3) + sex * cp + ca + lone + ill + I(age + chol / 99)"
    result = blogit(formula, frame, missing="impute", imputations=2)
    result.validate(n=2)
    result.save(path)
    return frame[:5]


def short_model(path):
    fit_matrix(NUMBERS, HEART.disease).reduce().save(path)
    return NUMBERS[:5]


def version_1(path):
    path.write_bytes(Path(__file__).with_name("first_release.json").read_bytes())
    return HEART.loc[[0, 1, 87]]


def places(value):
    """Each container in some JSON, with each of its first keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield value, key
            yield from places(value[key])


def use(path, new):
    loaded = load(path)
    with warnings.catch_warnings(action="ignore"):
        return str(loaded.summary()), loaded.predict(new, interval=True), loaded.tidy()


@pytest.mark.parametrize("make", [formula_model, short_model, version_1])
def test_wrong_types_and_sizes_give_our_error(make, tmp_path):
    new = make(path := tmp_path / "model.json")
    use(path, new)
    file, failures = json.loads(path.read_text()), []
    edits = [(*place, value) for place in places(file["model"]) for value in WRONG]
    for number in np.random.default_rng(0).permutation(len(edits))[:EDITS]:
        container, key, value = edits[number]
        old, container[key] = container[key], value
        body = json.dumps(file["model"], separators=(",", ":"))
        file["sha256"] = hashlib.sha256(body.encode()).hexdigest()
        path.write_text(json.dumps(file))
        container[key] = old
        try:
            with contextlib.suppress(BlogitError):
                use(path, new)
        except Exception as error:
            failures.append(f"{key}: {old!r:.30} to {value!r}: {error!r:.90}")
    assert not failures, "\n".join(failures)
