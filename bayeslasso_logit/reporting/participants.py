"""Who was studied: the table of participants, their flow, and what was missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..design import Predictors
from ..disclosure import too_few, withheld
from ..errors import BlogitError
from ..matrices import Floats
from ..model import Model
from ..validation.external import MISSING, Scored
from ..validation.grouping import grouping
from ..weighted_stats import quantile
from .formats.document import Document
from .formats.elements import Row, Table
from .labels import Labels, event_words
from .notes import fill
from .numbers import count, percent, significant

MOST_VARIABLES, MOST_LEVELS, MOST_GROUPS = 40, 20, 20
HIDDEN = "‡"
WITHHELD = f"{HIDDEN} Withheld, so that no group of under five patients is described."


@dataclass(frozen=True, repr=False, eq=False)
class Description(Document):
    """The table of participants. It prints as text, and renders in notebooks.

    Attributes
    ----------
    table : DataFrame
        The printed cells, by characteristic and level, with a column a group.
    """

    table: pd.DataFrame


class Cohort(NamedTuple):
    """A column of the table: the patients of a data set that have these `weights`."""

    title: str
    predictors: Predictors
    weights: Floats
    events: Floats  # their weights among the events


def describe(model: Model, by: Any, labels: Labels) -> Description:
    """The fitted patients, overall and by outcome or by another column."""
    table = characteristics(model, by, labels)
    head, names = "", []
    for row in table.rows:
        head = head if row.indented else row.name
        names.append((head, row.name * row.indented))
    index = pd.MultiIndex.from_tuples(names, names=["characteristic", "level"])
    frame = pd.DataFrame([row.cells for row in table.rows], index, table.header[1:])
    return Description("Characteristics of the participants", [table], frame)


def everyone(model: Model, title: str) -> Cohort:
    """The fitted patients."""
    training = model.require_rows("describe()")
    weights = training.sample.frequencies
    return Cohort(title, training.predictors, weights, weights * training.sample.y)


def external_cohort(model: Model, title: str, new: Any, scored: Scored) -> Cohort:
    """The patients of new data who were scored."""
    if isinstance(new, tuple):
        new = new[0] if len(new) == 2 else new[::2]
    predictors, _ = model.design.predictors(new, model.risk_model.columns.tolist())
    weights, events = (
        np.bincount(scored.rows, w, scored.given).astype(float)
        for w in (scored.weights, scored.weights * scored.y)
    )
    return Cohort(title, predictors, weights, events)


def characteristics(model: Model, by: Any, labels: Labels) -> Table:
    """The predictors' observed values, overall and in groups."""
    whole, training = everyone(model, "All"), model.require_rows("describe()")
    if by is None:
        titles, codes = ["Event", "No event"], 1 - training.sample.y.astype(np.intp)
    else:
        groups = grouping("by", training.column(by))
        titles = [*map(str, groups.levels), *[MISSING] * bool((groups.codes < 0).any())]
        codes = groups.codes % len(titles)
    if len(titles) > MOST_GROUPS:
        raise BlogitError(
            f"by= makes {len(titles):,} groups, and a table has room for "
            f"{MOST_GROUPS}. Put a measurement into bands with pandas.cut."
        )
    parts = [
        Cohort(title, whole.predictors, whole.weights * own, whole.events * own)
        for k, title in enumerate(titles)
        if (own := codes == k).any()
    ]
    hidden = withheld(np.array([part.weights.sum() for part in parts]))
    skipped = by if isinstance(by, str) else None
    return compared(
        model, [whole, *parts], labels, [False, *hidden], by is not None, skipped
    )


def compared(
    model: Model, cohorts: Sequence[Cohort], labels: Labels, hidden: Sequence[bool],
    outcome: bool = True, skipped: str | None = None,
) -> Table:  # fmt: skip
    """Cohorts side by side. Those that are `hidden` give only their size."""
    design, sizes = model.design, [cohort.weights.sum() for cohort in cohorts]
    names, footnotes = _variables(model)
    rows = []
    if outcome:
        rows.append(
            Row(
                "Event",
                [
                    _share(c.events.sum(), n)
                    for c, n in zip(cohorts, sizes, strict=True)
                ],
            )
        )
    for name in (name for name in names if name != skipped):
        known = {id(c.predictors): c.predictors for c in cohorts}
        values = {key: predictors.values(name) for key, predictors in known.items()}
        columns = [(values[id(c.predictors)], c.weights) for c in cohorts]
        rows += _rows(model, name, labels.get(name, name), columns, len(known) == 1)
    rows = [
        row._replace(
            cells=[
                HIDDEN if hide and cell else cell
                for cell, hide in zip(row.cells, hidden, strict=True)
            ]
        )
        for row in rows
    ]
    footnotes.append(f"The event was {event_words(design, labels)}.")
    if any(HIDDEN in row.cells for row in rows):
        footnotes.append(WITHHELD)
    header = ["Characteristic", *(cohort.title for cohort in cohorts)]
    return Table(
        header, [Row("Patients", [*map(count, sizes)]), *rows], [" ".join(footnotes)]
    )


def _variables(model: Model) -> tuple[list[str], list[str]]:
    columns = model.design.imputable
    names = list(columns)
    footnotes = [
        "Median (first to third quartile), or number (% of those with a value)."
    ]
    if model.attrition.imputed:
        footnotes.append("Imputed values are not included.")
    if len(names) > MOST_VARIABLES:
        size = np.abs(model.solution.coef_std)
        weight = {name: size[own].max() for name, own in columns.items()}
        kept = set(
            sorted(filter(weight.get, names), key=lambda v: -weight[v])[:MOST_VARIABLES]
        )
        footnotes.append(
            f"Of {len(names):,} candidate variables, the {len(kept)} with the largest "
            "standardised coefficients are shown."
        )
        names = [name for name in names if name in kept]
    return names, footnotes


def _rows(
    model: Model,
    name: str,
    title: str,
    columns: list[tuple[Floats, Floats]],
    nested: bool,
) -> Iterator[Row]:
    """If `nested`, the first column is the whole of the others."""
    totals = [weights.sum() for _, weights in columns]
    columns = [(x[kept := ~np.isnan(x) & (w > 0)], w[kept]) for x, w in columns]
    sizes = np.array([weights.sum() for _, weights in columns])
    levels = np.unique(np.concatenate([x for x, _ in columns]))
    flag = name not in model.design.nominal and {*levels[:3]} <= {0, 1}
    hidden = too_few(sizes)
    if nested:
        hidden[1:] = withheld(sizes[1:])
    if flag or name in model.design.nominal:
        levels = np.array([0.0, 1.0]) if flag else levels
        counts: Any = np.array(
            [np.bincount(levels.searchsorted(x), w, levels.size) for x, w in columns]
        ).T
        names = [str(model.design.level(name, value)) for value in levels.tolist()]
        if levels.size > MOST_LEVELS:
            common, rest = np.split(
                np.argsort(-counts[:, 0], kind="stable"), [MOST_LEVELS]
            )
            names = [
                *(names[k] for k in np.sort(common)),
                f"{rest.size:,} other levels",
            ]
            counts = np.vstack([counts[np.sort(common)], counts[rest].sum(axis=0)])
        # How a rare level divides among the groups would tell of its few patients.
        rare = (
            withheld(counts[:, 0])[:, None] & nested & (np.arange(sizes.size) > 0)
        ) | hidden
        cells = np.where(
            rare, HIDDEN, [[*map(_share, n, sizes)] for n in counts]
        ).tolist()
        if flag:
            yield Row(title, cells[1])
        else:
            yield Row(title, [""] * len(columns))
            yield from (
                Row(level, own, True) for level, own in zip(names, cells, strict=True)
            )
    else:
        yield Row(
            title,
            [
                HIDDEN if hide else _quartiles(*c)
                for c, hide in zip(columns, hidden, strict=True)
            ],
        )
    if (lacking := totals - sizes).max() > 1e-9:
        whole, *parts = map(_share, lacking.round(9), totals)
        hide = nested and too_few(lacking[0])
        yield Row(
            "Missing", [whole, *(HIDDEN if hide else cell for cell in parts)], True
        )


def flow(model: Model, externals: dict[str, Scored]) -> Table:
    """From the records that were given to the patients who were analysed."""
    attrition, scaling = model.attrition, model.solution.scaling
    unit = "Records" if attrition.weighted else "Patients"
    steps: dict[str, list[float]] = {
        f"{unit} in the data": [attrition.given],
        "Excluded for a missing value": [attrition.dropped],
        "Excluded as standing for no patient": [attrition.weightless],
        "Patients analysed": [scaling.nobs],
        "With the event": [scaling.events],
    }
    for scored in externals.values():
        lost = scored.given - np.unique(scored.rows).size
        numbers: Any = (
            scored.given,
            lost,
            0,
            scored.weights.sum(),
            scored.weights @ scored.y,
        )
        for cells, number in zip(steps.values(), numbers, strict=True):
            cells.append(number)
    rows = [
        Row(name, [*map(count, cells)], name.startswith(("Excluded", "With")))
        for name, cells in steps.items()
        if any(cells) or "missing" in name
    ]
    return Table(["Stage", "Development", *externals], rows)


def missing_data(model: Model, labels: Labels) -> Table:
    """For each variable that was ever missing, what was done about it."""
    attrition = model.attrition
    names = attrition.missing | attrition.imputed
    worst = sorted(names, key=lambda name: -names[name])[:MOST_VARIABLES]
    columns = {
        title: [_share(counts.get(name, 0), attrition.given) for name in worst]
        for title, counts in (
            ("Excluded", attrition.missing),
            ("Imputed", attrition.imputed),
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
    footnote = "Number (% of all records). One record can lack more than one variable."
    if len(names) > len(rows):
        footnote += (
            f" {len(names) - len(rows):,} more variables had fewer missing values."
        )
    return Table(["Variable", *columns], rows, [footnote])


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
