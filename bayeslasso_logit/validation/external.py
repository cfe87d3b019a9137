"""A fitted model on new patients, as a whole or by subgroup."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..design import Design
from ..design.frames import Table, check_aligned, vector
from ..errors import BlogitError, warn
from ..imputation import RiskModel
from ..matrices import Floats, Indices
from .grouping import grouping
from .measures import LABELS, with_intervals

COLUMNS = ["estimate", "std_error", "conf_low", "conf_high", "n", "events"]
MOST_SUBGROUPS = 10_000
MISSING = "(missing)"


class Scored(NamedTuple):
    """Predictions beside outcomes. `rows` are positions among the `given` rows."""

    link: Floats
    y: Floats
    weights: Floats
    rows: Indices
    given: int


def score(model: RiskModel, new: Any, quiet: bool = False) -> Scored:
    """The rows of `new` that have an outcome and all that the model needs."""
    design, outcomes = model.design, new
    if design.formula is None and not hasattr(new, "columns"):
        new, outcomes = _arrays(design, new)
    y, weights, rows = design.response(outcomes)
    link, _ = model.link(new)
    weights = np.ones(len(y)) if weights is None else weights
    usable = ~np.isnan(link[rows]) & (weights > 0)
    if not usable.any():
        raise BlogitError(
            f"None of the {len(link):,} new rows has both {design.outcome!r} and every "
            "variable that the model uses. Give rows that are complete in those."
        )
    lost = len(link) - np.count_nonzero(np.bincount(rows[usable]))
    if lost > len(link) / 10 and not quiet:
        warn(
            f"{lost:,} of the {len(link):,} new rows were left out: they lack "
            f"{design.outcome!r} or a variable that the model uses. The measures "
            "describe the other rows."
        )
    rows = rows[usable]
    return Scored(link[rows], y[usable], weights[usable], rows, len(link))


def evaluate(model: RiskModel, new: Any, by: Any = None) -> pd.DataFrame:
    """The five measures with 95% limits, for everyone or for each value of `by`."""
    scored = score(model, new)
    measures = pd.Index(list(LABELS), name="measure")
    if by is None:
        return pd.DataFrame(_table(scored, slice(None)), measures, COLUMNS)
    name, codes, levels = _subgroups(new, by, scored)
    members = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    index = pd.MultiIndex(
        [levels, measures],
        np.indices((len(levels), len(measures))).reshape(2, -1),
        names=[name, "measure"],
    )
    table = np.concatenate([_table(scored, rows) for rows in members])
    return pd.DataFrame(table, index, COLUMNS)


def _arrays(design: Design, new: Any) -> tuple[Any, Any]:
    """The predictors and the outcomes that a model from `fit_matrix` was given."""
    if isinstance(new, Mapping):
        return new, new
    form = "(X, y)" if design.offset_expression is None else "(X, y, offset)"
    if not isinstance(new, tuple) or len(new) != form.count(",") + 1:
        raise BlogitError(
            f"The new data need outcomes. Give the tuple {form}, or a frame with the "
            f"column {design.outcome!r}."
        )
    X, y, *offset = new
    if isinstance(X, pd.DataFrame):
        check_aligned("y", y, X)
    outcomes = {design.outcome: vector("y", y, np.shape(X)[0])}
    return (X, *offset) if offset else X, outcomes


def _subgroups(new: Any, by: Any, scored: Scored) -> tuple[str, Indices, pd.Index]:
    """The name of the grouping, each scored row's number in it, and the labels."""
    if isinstance(new, tuple):
        new = new[0]
    if isinstance(by, str):
        name, values = by, Table(new).array(by)
    else:
        name = str(getattr(by, "name", None) or "group")
        if isinstance(new, pd.DataFrame):
            check_aligned("by", by, new)
        values = vector("by", by, scored.given)
    labels = grouping(name, values[scored.rows])
    levels, unknown = list(labels.levels), labels.codes < 0
    if len(levels) > MOST_SUBGROUPS:
        raise BlogitError(
            f"by={name!r} makes {len(levels):,} subgroups, and the limit is "
            f"{MOST_SUBGROUPS:,}. Put a measurement into bands with pandas.cut."
        )
    codes = np.where(unknown, len(levels), labels.codes)
    return name, codes, pd.Index(levels + [MISSING] * bool(unknown.any()))


def _table(scored: Scored, rows: Indices | slice) -> Floats:
    y, weights = scored.y[rows], scored.weights[rows]
    counts = np.tile([weights.sum(), weights @ y], (len(LABELS), 1))
    return np.hstack([with_intervals(scored.link[rows], y, weights), counts])
