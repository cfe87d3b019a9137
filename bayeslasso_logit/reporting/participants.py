"""Who was studied, and what was missing: the first tables of a report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..design import Training
from ..matrices import Floats
from ..model import Model
from ..weighted_stats import quantile
from .formats.elements import Row, Table
from .notes import fill
from .numbers import count, percent, significant

MOST_VARIABLES, MOST_LEVELS = 40, 20


def characteristics(
    model: Model, training: Training, labels: Mapping[str, str]
) -> Table:
    """The predictors, overall and by outcome."""
    design, frame = model.design, training.frame
    weights, y = training.sample.frequencies, training.sample.y
    groups = np.array([weights, weights * y, weights * (1 - y)])
    footnotes = ["Median (first to third quartile), or number (%)."]
    names = list(dict.fromkeys(v for term in design.terms for v in term.variables))
    if len(names) > MOST_VARIABLES:
        size = np.abs(model.solution.coef_std).tolist()
        weight = {term: max(size[c] for c in term.columns) for term in design.terms}
        terms = sorted(filter(weight.get, design.terms), key=lambda term: -weight[term])
        strongest = list(dict.fromkeys(v for term in terms for v in term.variables))
        kept, total = set(strongest[:MOST_VARIABLES]), len(names)
        names = [name for name in names if name in kept]
        footnotes.append(
            f"Of {total:,} candidate variables, the {len(names)} with the largest "
            "standardised coefficients are shown."
        )
    if model.attrition.imputed:
        footnotes.append("Imputed values are not included.")
    rows = [Row("Number", [count(total) for total in groups.sum(axis=1)])]
    for name in names:
        rows += _describe(labels.get(name, name), frame[name], groups)
    outcome = labels.get(design.outcome, design.outcome)
    footnotes.insert(1, f"Event: {outcome} = {design.event}.")
    header = ["Characteristic", "All", "Event", "No event"]
    return Table(header, rows, [" ".join(footnotes)])


def missing_data(model: Model, labels: Mapping[str, str]) -> Table:
    """For each variable that was ever missing, what was done about it."""
    attrition = model.attrition
    names = attrition.missing | attrition.imputed
    worst = sorted(names, key=lambda name: -names[name])[:MOST_VARIABLES]
    columns = {
        title: [_share(counts.get(name, 0), attrition.given) for name in worst]
        for title, counts in (
            ("Rows excluded", attrition.missing),
            ("Values imputed", attrition.imputed),
        )
        if counts
    }
    if attrition.fills:
        columns["Imputed with"] = [
            fill(model, name) if name in attrition.imputed else "–" for name in worst
        ]
    rows = [
        Row(labels.get(name, name), cells)
        for name, *cells in zip(worst, *columns.values(), strict=True)
    ]
    footnote = "Number (% of all rows). A row can lack more than one variable."
    if len(names) > len(rows):
        footnote += (
            f" {len(names) - len(rows):,} more variables had fewer missing values."
        )
    return Table(["Variable", *columns], rows, [footnote])


def _describe(name: str, values: pd.Series, groups: Floats) -> list[Row]:
    if values.dtype.kind in "mM":
        return []
    if (lacking := values.isna().to_numpy()).any():
        shares = map(_share, groups @ lacking, groups.sum(axis=1))
        known = _describe(name, values[~lacking], groups[:, ~lacking])
        return [*known, Row("Missing", list(shares), True)]
    totals = groups.sum(axis=1)
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels, codes = values.cat.categories, values.cat.codes.to_numpy()
        counts = np.array([np.bincount(codes, w, len(levels)) for w in groups]).T
        order = np.argsort(-counts[:, 0], kind="stable")[
            : np.count_nonzero(counts[:, 0])
        ]
        parts = [(str(levels[i]), counts[i]) for i in np.sort(order[:MOST_LEVELS])]
        if len(rest := order[MOST_LEVELS:]):
            parts.append((f"{len(rest):,} other levels", counts[rest].sum(axis=0)))
        return [
            Row(name, [""] * len(groups)),
            *(Row(level, [*map(_share, n, totals)], True) for level, n in parts),
        ]
    x = values.to_numpy(float)
    if ((x == 0) | (x == 1)).all():
        return [Row(name, [*map(_share, groups @ x, totals)])]
    return [Row(name, [_quartiles(x, weights) for weights in groups])]


def _share(part: float, total: float) -> str:
    return f"{count(part)} ({percent(part / total)})" if total else "–"


def _quartiles(values: Floats, weights: Floats) -> str:
    """The quartiles of the values, each repeated as often as its weight says."""
    if not weights.any():
        return "–"
    low, median, high = map(_measurement, quantile(values, weights, [0.25, 0.5, 0.75]))
    return f"{median} ({low} to {high})"


def _measurement(x: float) -> str:
    """A value with no more decimals than it has, up to three significant digits."""
    text = f"{x:,.0f}" if 1000 <= abs(x) < 1e12 else significant(x)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text
