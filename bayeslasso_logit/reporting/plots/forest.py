"""The forest plot: odds ratios and their credible intervals."""

import math
from typing import NamedTuple

import numpy as np

from ...analysis.coefficients import coefficients, opened
from ...analysis.inclusion import chances
from ...matrices import Floats, Indices
from ...model import Model
from ..effects import Group, groups, step
from ..numbers import level_name, significant
from ..odds_table import part_chances, ratio_words
from . import canvas
from .canvas import DASHES, GREY, INK, PLAIN, Axes, Labels, Size

WIDEST = math.log(1000)  # an interval past this ends in an arrow
FEW_ZERO_LEVELS = 5
IN_ROW = PLAIN | {"fontsize": canvas.FONT, "va": "center_baseline"}


class _Row(NamedTuple):
    name: str
    text: str = ""
    log_odds: Floats | None = None  # the estimate and its limits
    style: str = "selected"  # or "forced", "zero", "reference"
    effect: str = ""


def forest(
    model: Model,
    ax: Axes,
    *,
    labels: Labels = None,
    all: bool = False,
    level: float = 0.95,
    top: int = 30,
) -> Size:
    """A row for each of the `top` coefficients by P(effect), or by size."""
    canvas.check_top(top)
    table, solution = opened(model, coefficients(model, all, level)), model.solution
    numbers = np.column_stack([table.estimate, table.low, table.high])
    entries = dict(zip(table.columns.tolist(), numbers, strict=True))
    columns: Indices = table.columns[
        (solution.free | solution.penalised)[table.columns]
    ]
    columns = columns[columns > 0]
    if not len(columns):
        return canvas.message(ax, "No predictor was selected: there is no odds ratio.")
    effect = chances(model)
    size = np.abs(solution.coef_std) if effect is None else effect
    size = np.where(solution.free, np.inf, size)[columns]
    shown = columns[np.argsort(-size, kind="stable")[:top]]
    parts = groups(model, table.columns, labels)
    kept = set(shown.tolist())
    rows = [
        row
        for part in parts
        for row in _with_chances(model, part, _rows(model, part, entries, kept))
    ]
    names, texts = [row.name for row in rows], [row.text for row in rows]
    has_limits = not isinstance(model.posterior, str)
    canvas.frame(ax, "Odds ratio (log scale)")
    places = canvas.name_rows(ax, names)
    _marks(ax, rows, places)
    titled = {f"OR ({level_name(level)} CrI)" if has_limits else "OR": texts}
    if any(row.effect for row in rows):
        titled["P(effect)"] = [row.effect for row in rows]
    width, corner = 0.0, {"xycoords": "axes fraction", "textcoords": "offset points"}
    for title, cells in titled.items():
        left = 8 + 72 * width
        margin = canvas.shifted(ax, ax.get_yaxis_transform(), left)
        for place, text in zip(places, cells, strict=True):
            ax.text(1, place, text, transform=margin, **IN_ROW)
        ax.annotate(
            title, (1, 1), (left, 3), fontsize=canvas.FONT, weight="bold", **corner
        )
        width += canvas.inches([*cells, title]) + 0.15
    key = [f"The {top} strongest of {len(columns):,} effects"] * (len(columns) > top)
    key += ["◆ forced in"] * any(row.style == "forced" for row in rows)
    key += ["○ set to zero"] * any(row.style == "zero" for row in rows)
    key += ["† in an interaction"] * any("†" in name[-1:] for name in names)
    canvas.heading(ax, "   ".join(key))
    return 3.25 + canvas.inches(names) + width, 1.0 + 0.215 * ax.get_ylim()[0]


def _with_chances(model: Model, group: Group, rows: list[_Row]) -> list[_Row]:
    """The rows of a term, with its P(effect), or that of its line and its curve."""
    effects = part_chances(model, group.term)
    if not rows or not ("" in effects or model.solution.by_term):
        return rows
    text = ", ".join(f"{part} {value}".strip() for part, value in effects.items())
    return [rows[0]._replace(effect=text), *rows[1:]]


def _rows(
    model: Model, group: Group, entries: dict[int, Floats], kept: set[int]
) -> list[_Row]:
    term, penalised = group.term, model.solution.penalised
    columns = [column for column in group.columns if column in kept]
    if not columns:
        return []
    if not group.has_ratio:
        why = (
            "no reference level" if term.kind == "factor" else "a curve: no odds ratio"
        )
        if (
            term.kind == "basis"
            and model.design.form(term, model.solution.coef) == "line"
        ):
            why = "a straight line"
        return [_Row(canvas.wrapped(group.name), why)]
    part = dict(zip(term.columns, term.labels, strict=True))
    mark = " †" * group.interacts

    def row(name: str, column: int, indent: str = "") -> _Row:
        entry = entries.get(column, np.array([0, np.nan, np.nan]))
        size = np.abs(entry[np.isfinite(entry)]).max()
        per = 1.0 if term.kind == "factor" else step(model, column, size)
        name = canvas.wrapped(name) + f" (per {significant(per, 1)})" * (per != 1)
        name = indent + name.replace("\n", "\n" + indent) if indent else name + mark
        style = "forced" if group.forced else "selected" if entry[0] else "zero"
        return _Row(name, _text(per * entry), per * entry, style)

    if len(term.columns) == 1:
        name = group.name
        if term.reference is not None:
            name += f": {term.labels[0]} vs {term.reference}"
        elif term.kind in ("factor", "interaction") and term.labels[0] != term.name:
            name += f" [{term.labels[0]}]"
        return [row(name, columns[0])]
    rows = [_Row(canvas.wrapped(group.name) + mark)]
    if term.reference is not None:
        name = "    " + canvas.wrapped(term.reference).replace("\n", "\n    ")
        rows.append(_Row(name, "reference", np.zeros(3), "reference"))
        # A level that is absent would leave the reader guessing.
        zero = [c for c in term.columns if c not in entries and penalised[c]]
        columns = sorted(columns + zero) if len(zero) <= FEW_ZERO_LEVELS else columns
    return rows + [row(part[column], column, "    ") for column in columns]


def _text(log_odds: Floats) -> str:
    ratio, interval = ratio_words(*log_odds.tolist())
    return f"{ratio} ({interval})" if interval else ratio


def _marks(ax: Axes, rows: list[_Row], places: Floats) -> None:
    drawn = [i for i, row in enumerate(rows) if row.log_odds is not None]
    values = np.array([rows[i].log_odds for i in drawn]).reshape(-1, 3)
    y, styles = places[drawn], np.array([rows[i].style for i in drawn])
    seen = np.append(values[np.isfinite(values)], 0).clip(-WIDEST, WIDEST)
    pad = 0.08 * np.ptp(seen) or 0.5
    left, right = seen.min() - pad, seen.max() + pad
    estimate, low, high = np.exp(values.clip(left, right)).T
    ax.set(xscale="log", xlim=np.exp([left, right]))
    canvas.plain_log(ax.xaxis, *ax.get_xlim())
    ax.axvline(1, color=GREY, lw=0.8, ls=DASHES[1])
    ax.hlines(y, low, high, color=INK, lw=1.2)
    ink = {"ls": "", "color": INK, "ms": 5, "clip_on": False, "zorder": 3}
    for arrow, end, cut in (
        ("<", low, values[:, 1] < left),
        (">", high, values[:, 2] > right),
    ):
        if cut.any():
            ax.plot(end[cut], y[cut], marker=arrow, **ink)
    # A coefficient that the data do not bound is set by the prior alone.
    bounded = ~np.isinf(np.where(values[:, 0] > 0, values[:, 2], values[:, 1]))
    inside = (left < values[:, 0]) & (values[:, 0] < right) & bounded
    for style, look in (
        ("selected", {"marker": "s"}),
        ("forced", {"marker": "D"}),
        ("zero", {"marker": "o", "mfc": "white"}),
        ("reference", {"marker": "s", "ms": 3, "color": GREY}),
    ):
        if (chosen := inside & (styles == style)).any():
            ax.plot(estimate[chosen], y[chosen], **ink | look)
