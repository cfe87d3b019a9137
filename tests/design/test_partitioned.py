"""A design learned from partitions is the one learned from their rows together."""

import pickle
from collections import Counter

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayeslasso_logit import BlogitError, BlogitWarning
from bayeslasso_logit.design import build, build_partitioned

from .helpers import HEART

FRAME = HEART.sort_values(["disease", "cp"], ignore_index=True)
FRAME["w"] = np.arange(303) % 4
FRAME["status"] = FRAME.disease.map({0: "No", 1: "Yes"})
FRAME.loc[:20, "sex"] = FRAME.sex[:21].str.upper()
FRAME.loc[:1, "chol"] = np.nan
# One is all missing in chol, one empty, one a single row; most lack a level or class.
PARTS = [
    FRAME[a:b] for a, b in [(0, 2), (2, 2), (2, 3), (3, 30), (30, 200), (200, 303)]
]
READS = Counter()


def read_part(place):
    READS[place] += 1
    return PARTS[place]


def spread_out(parts=None):
    READS.clear()
    if parts is None:
        return dd.from_map(read_part, range(len(PARTS)), meta=FRAME[:0])
    return dd.from_delayed(
        list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False
    )


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize(
    ("formula", "options", "passes"),
    [
        ("status ~ . - disease", {"weights": "w", "force": "cp"}, 2),
        ("disease ~ cp * scale(chol) + factor(ca) + poly(age, 4)", {"weights": "w"}, 2),
        ("I(age > 55) ~ ns(chol, knots=c(220, 260)) + offset(center(oldpeak))", {}, 2),
        (
            "cbind(w, disease) ~ cut(age, c(0, 50, 99)) + rcs(chol, c(1, 230, 300))",
            {},
            2,
        ),
        ("disease ~ poly(center(age), 2) + I(chol / sd(chol))", {}, 3),
    ],
)
def test_partitions_give_the_design_of_the_whole(formula, options, passes):
    expected = build(formula, FRAME, **options)
    training = build_partitioned(formula, spread_out(), **options)
    assert 0 < max(READS.values()) <= passes
    assert training.design.terms == expected.design.terms
    assert training.design.notes == expected.design.notes
    assert training.design.event == expected.design.event
    assert (training.attrition, training.forced) == (
        expected.attrition,
        expected.forced,
    )
    encode = pickle.loads(pickle.dumps(training.data.encode))
    parts = [encode(part[training.data.frame.columns]) for part in PARTS]
    for place, whole in enumerate(
        [
            expected.sample.X,
            expected.sample.y,
            expected.sample.weights,
            expected.sample.offset,
        ]
    ):
        if whole is not None:
            joined = np.concatenate([part[place] for part in parts if len(part[1])])
            assert_allclose(joined, whole, atol=1e-9)
    assert_array_equal(training.used(FRAME), expected.rows)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("disease ~ ns(age, 3)", {}, "Give knots="),
        ("disease ~ rcs(age)", {}, "List the knots"),
        ("disease ~ I(age > median(age))", {}, "only sums"),
        ("disease ~ ca", {"missing": "impute"}, "in memory"),
        ("disease ~ ca", {"missing": "raise"}, r"ca \(4\)"),
        ("disease ~ ca", {"weights": np.ones(303)}, "name of a column"),
        ("cp ~ age", {}, "4 values"),
        ("disease ~ agee", {}, "Did you mean 'age'"),
    ],
)
def test_what_cannot_be_learned_is_an_error(formula, options, message):
    with pytest.raises(BlogitError, match=message):
        build_partitioned(formula, spread_out(), **options)


def test_the_checks_see_all_partitions_together():
    def halves(**columns):
        frame = pd.DataFrame({"y": np.arange(60) % 2} | columns)
        return spread_out([frame[i : i + 15] for i in range(0, 60, 15)])

    with pytest.raises(BlogitError, match=r"\. - id"):
        build_partitioned("y ~ .", halves(id=np.arange(60)))
    with pytest.raises(BlogitError, match=r"looks numeric.*'<5'"):
        build_partitioned("y ~ x", halves(x=[*map(str, range(59)), "<5"]))
    with pytest.raises(BlogitError, match="no rows"):
        build_partitioned("y ~ x", spread_out([FRAME[:0].assign(y=0, x=0)]))
    with pytest.warns(BlogitWarning, match="15 of 60"):
        training = build_partitioned(
            "y ~ .", halves(x=[np.nan] * 15 + [1] * 45, z=np.nan)
        )
    assert training.design.columns == ("Intercept", "x")


def test_categories_keep_their_order_or_are_sorted_when_partitions_differ():
    frame = FRAME[["disease", "slope"]]
    ordered = frame.astype(
        {"slope": pd.CategoricalDtype(["up", "none", "flat", "down"])}
    )
    own = [part.astype({"slope": "category"}) for _, part in frame.groupby("slope")][
        ::-1
    ]
    for parts, reference in ([ordered[:9], ordered[9:]], "up"), (own, "down"):
        design = build_partitioned("disease ~ slope", spread_out(parts)).design
        assert design.terms[0].reference == reference
        assert len(design.columns) == 3
