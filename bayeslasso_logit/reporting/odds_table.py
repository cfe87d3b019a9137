"""The table of odds ratios, in words and printed numbers."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..analysis.coefficients import coefficients, opened
from ..analysis.inclusion import chances, parts_of
from ..design import Term
from ..errors import listing
from ..model import Model
from .effects import Group, groups, label, step
from .formats.elements import Row, Table
from .numbers import exponentials, level_name, probability, significant

MOST_ZERO_LEVELS = 20  # that a report lists under their factor
MOST_ZERO_TERMS = 60  # that are all named
MANY_TERMS = 200  # from here the rows go by P(effect)
NONE = "–"
FORMS = {"nothing": "", "line": ": a straight line", "curve": ": a curve"}


class _Entry(NamedTuple):
    estimate: float
    low: float
    high: float
    prob_positive: float


class _Cells(NamedTuple):
    estimate: str = ""
    per: str = ""
    ratio: str = ""
    interval: str = ""
    sign: str = ""
    effect: str = ""


_Line = tuple[str, _Cells, bool]


def odds_table(
    model: Model,
    all: bool = False,
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
) -> Table:
    """A row for each coefficient shown.

    With `labels`, even none, it is the report's table, where each level of a factor
    has a row of its own.
    """
    table = opened(model, coefficients(model, all, level))
    numbers = np.array([table.estimate, table.low, table.high, table.prob_positive])
    entries = dict(
        zip(table.columns.tolist(), map(_Entry._make, numbers.T.tolist()), strict=True)
    )
    shown = groups(model, table.columns, labels)
    lines: list[_Line] = []
    effect = chances(model)
    if effect is not None and len(model.design.terms) >= MANY_TERMS:
        shown.sort(
            key=lambda group: -np.nanmax(effect[list(group.term.columns)], initial=0)
        )
    if model.design.intercept:
        lines.append(("Intercept", _log_odds(entries[0]), False))
    for group in shown:
        lines += _lines(model, group, entries, full=labels is not None)
    limits = f"{level_name(level)} {'' if labels is None else 'credible '}interval"
    header = _Cells("Estimate", "Per", "Odds ratio", limits, "P(sign)", "P(effect)")
    columns = list(zip(header, *(cells for _, cells, _ in lines), strict=True))
    used = [i for i, column in enumerate(columns) if set(column[1:]) - {"", NONE}]
    if effect is not None:  # P(sign) would count zero as a sign
        used = [i for i in used if header[i] != "P(sign)"]
    return Table(
        ["Term", *(header[i] for i in used)],
        [Row(name, [cells[i] for i in used], level) for name, cells, level in lines],
        _footnotes(model, shown, [cells for _, cells, _ in lines], effect is not None),
    )


def zeroed(model: Model, labels: Mapping[str, str], width: int) -> list[str]:
    """The terms, or parts of terms, set to zero; if many, what fits in `width`."""
    solution = model.solution
    zero = set(np.flatnonzero(solution.penalised & (solution.coef == 0)).tolist())
    terms = [term for term in model.design.terms if not zero.isdisjoint(term.columns)]
    names: list[str] = []
    for term in terms:
        name = label(term, labels)
        parts = [n for c, n in zip(term.columns, term.labels, strict=True) if c in zero]
        if term.kind == "basis" and solution.by_term and len(parts) < len(term.columns):
            continue  # its rows say that it is a straight line
        if len(parts) < len(term.columns):
            name += f" [{listing(parts, 4)}]"
        width -= len(name) + 2
        if names and width < 0 and len(terms) > MOST_ZERO_TERMS:
            return [
                *names[:-1],
                f"{names[-1]} and {len(terms) - len(names):,} more terms",
            ]
        names.append(name)
    return names


def _lines(
    model: Model, group: Group, entries: dict[int, _Entry], full: bool
) -> list[_Line]:
    term, solution = group.term, model.solution
    marks = " *" * group.forced + " †" * (group.interacts and group.has_ratio)

    effects = part_chances(model, term)

    by_column = dict(zip(term.columns, term.labels, strict=True))

    def cells(column: int) -> _Cells:
        own = "" if solution.by_term else effects.get(by_column[column], "")
        return numbers(column)._replace(effect=own)

    def numbers(column: int) -> _Cells:
        if not (solution.free[column] or solution.penalised[column]):
            return _Cells("0", ratio="left out")
        entry = entries.get(column)
        if entry is None:
            return _Cells("0", "", "1" if group.has_ratio else NONE, "set to zero")
        if not group.has_ratio:
            return _log_odds(entry)
        sizes = [abs(value) for value in entry[:3] if math.isfinite(value)]
        per = 1.0 if term.kind == "factor" else step(model, column, max(sizes))
        return _odds_ratio(entry, per)

    if len(term.columns) == 1 and not (full and term.kind == "factor"):
        name = group.name
        if term.reference is not None:
            name += f": {term.labels[0]} vs {term.reference}"
        elif term.kind != "basis" and term.labels[0] != term.name:
            name += f" [{term.labels[0]}]"
        row = numbers(term.columns[0])._replace(effect=effects.get("", ""))
        return [(name + marks, row, False)]
    name = group.name
    if term.kind == "basis":
        name += FORMS[model.design.form(term, solution.coef)]
    lines = [(name + marks, _Cells(effect=effects.get("", "")), False)]
    if solution.by_term and "curve" in effects:
        lines += [(part, _Cells(effect=text), True) for part, text in effects.items()]
    if term.reference is not None:
        lines.append((str(term.reference), _Cells(ratio="reference"), True))
    every = (
        full
        and term.kind != "basis"
        and len(term.columns) - len(group.columns) <= MOST_ZERO_LEVELS
    )
    return lines + [
        ("basis " * (term.kind == "basis") + name, cells(column), True)
        for column, name in zip(term.columns, term.labels, strict=True)
        if every or column in entries
    ]


def part_chances(model: Model, term: Term) -> dict[str, str]:
    """The printed P(effect) of each part of a term that could have been zero."""
    found, penalised = chances(model), model.solution.penalised
    if found is None:
        return {}
    parts = (part for part in parts_of(model, term) if penalised[part.column])
    return {part.name: probability(found[part.column]) for part in parts}


def _log_odds(entry: _Entry) -> _Cells:
    """The cells of a coefficient whose exponential would mislead."""
    limits = _interval(entry, significant(entry.low), significant(entry.high))
    limits = limits and f"[{limits}]"
    return _Cells(significant(entry.estimate), "", NONE, limits, _sign(entry))


def _odds_ratio(entry: _Entry, per: float) -> _Cells:
    ratio, interval = ratio_words(*(per * value for value in entry[:3]))
    return _Cells(
        significant(entry.estimate),
        "" if per == 1 else significant(per, 1),
        ratio,
        interval,
        _sign(entry),
    )


def ratio_words(estimate: float, low: float, high: float) -> tuple[str, str]:
    """An odds ratio and its interval, from their logarithms."""
    ratio, *limits = exponentials([estimate, low, high])
    if estimate and math.isinf(high if estimate > 0 else low):
        ratio = "unbounded"
    return ratio, _interval(_Entry(estimate, low, high, math.nan), *limits)


def _interval(entry: _Entry, low: str, high: str) -> str:
    if math.isinf(entry.low) and math.isinf(entry.high):
        return "no limits"
    if math.isinf(entry.low):
        return "no lower limit" if math.isnan(entry.high) else f"below {high}"
    if math.isinf(entry.high):
        return "no upper limit" if math.isnan(entry.low) else f"above {low}"
    return "" if math.isnan(entry.low) else f"{low} to {high}"


def _sign(entry: _Entry) -> str:
    if math.isnan(entry.prob_positive):
        return ""
    if entry.estimate == 0:
        return NONE
    chance = entry.prob_positive if entry.estimate > 0 else 1 - entry.prob_positive
    return ">0.999" if chance > 0.999 else f"{chance:.3f}"


def _footnotes(
    model: Model, shown: list[Group], cells: list[_Cells], has_zeros: bool
) -> list[str]:
    posterior = model.posterior
    key = ["Estimates are log odds for one unit."]
    if any(cell.per for cell in cells):
        key.append("Per: the number of units that the odds ratio is for, if not 1.")
    if any(cell.effect for cell in cells):
        key.append("P(effect): the probability that the term has any effect.")
    if not has_zeros and any(cell.sign not in ("", NONE) for cell in cells):
        key.append("P(sign): the probability that the effect has the sign shown.")
    if any(cell.interval.startswith("[") for cell in cells):
        key.append("[ ]: limits of an estimate that has no odds ratio.")
    notes = [" ".join(key)]
    if any(not group.has_ratio and group.term.kind != "factor" for group in shown):
        notes.append(
            "Columns made from one variable, as in a curve, cannot change one at a "
            "time, so they have no odds ratios. A plot of the effect shows them "
            "together."
        )
    if any(group.forced for group in shown):
        notes.append("* Forced in: not penalised, and not subject to selection.")
    if any(group.interacts and group.has_ratio for group in shown):
        notes.append(
            "† In an interaction. A main effect holds where the other variable is 0 or "
            "at its reference level; the interaction's row multiplies that odds ratio."
        )
    if any(cell.ratio == "unbounded" for cell in cells):
        notes.append("Unbounded: the data set no limit to this effect. See the notes.")
    if isinstance(posterior, str):
        return [*notes, f"There are no intervals. {posterior}"]
    return [*notes, posterior.description]
