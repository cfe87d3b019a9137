"""The coefficients as a reader meets them: grouped by term, and as odds ratios."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from ..design import Term
from ..matrices import Indices
from ..model import Model

# Beyond these sizes of log odds, a step of one unit makes an odds ratio unreadable.
SMALL, LARGE = 0.002, math.log(20)


@dataclass(frozen=True, slots=True)
class Group:
    """A term that has coefficients to show, and how to read them."""

    term: Term
    name: str
    columns: list[int]
    forced: bool
    has_ratio: bool  # whether exp(coefficient) compares two patients who can exist
    interacts: bool  # it is an interaction, or one changes its meaning


def groups(
    model: Model, columns: Indices, labels: Mapping[str, str] | None = None
) -> list[Group]:
    """The terms that `columns` belong to, in the formula's order."""
    solution, shown = model.solution, set(columns.tolist()) - {0}
    terms = [term for term in model.design.terms if not shown.isdisjoint(term.columns)]
    active = [term for term in terms if solution.coef[list(term.columns)].any()]
    # One that is set to zero still bears on the intervals of the terms below it.
    every = model.design.terms if solution.by_term else active
    joint = {v for term in every if term.kind == "interaction" for v in term.variables}
    splined = {v for term in terms if _has_basis(term) for v in term.variables}
    # With both x and I(x^2) in the model, neither can change alone.
    uses = Counter(v for t in active if t.kind != "interaction" for v in t.variables)
    curved = splined | {variable for variable, count in uses.items() if count > 1}
    return [
        Group(
            term,
            label(term, labels or {}),
            [column for column in term.columns if column in shown],
            forced=bool(solution.free[list(term.columns)].any()),
            has_ratio=curved.isdisjoint(term.variables)
            and (term.kind != "factor" or term.reference is not None),
            interacts=term.kind == "interaction"
            or not joint.isdisjoint(term.variables),
        )
        for term in terms
    ]


def _has_basis(term: Term) -> bool:
    if term.kind == "interaction":
        return bool(re.search(r"(^|:)(ns|bs|cr|cc|rcs|poly?)\(", term.name))
    return term.kind == "basis"


def label(term: Term, labels: Mapping[str, str]) -> str:
    """The user's label for a term, or one made from the labels of its variables."""
    if term.name in labels:
        return labels[term.name]
    if labels.keys().isdisjoint(term.variables):
        return term.name
    parts = term.name.replace("`", "").split(":")
    if set(parts) <= set(term.variables):
        return " × ".join(labels.get(part, part) for part in parts)
    names = ", ".join(labels.get(variable, variable) for variable in term.variables)
    if term.kind == "basis":
        return f"{names} ({'polynomial' if term.name.startswith('poly') else 'spline'})"
    is_plain = term.name.startswith(("C(", "factor(", "relevel("))
    return names if is_plain and term.kind == "factor" else f"{names}: {term.name}"


def step(model: Model, column: int, size: float) -> float:
    """The change in a numeric column for which to give its odds ratio.

    It is one unit, unless patients differ by hundreds of units or log odds of `size` a
    unit are unreadable. Then it is a power of ten near the standard deviation.
    """
    scaling = model.solution.scaling
    mean, sd = scaling.center[column], scaling.scale[column]
    up, down = math.floor(math.log10(2 * sd)), round(math.log10(sd))
    if up >= 2 or (up == 1 and size < SMALL):
        return 10.0**up
    is_binary = math.isclose(sd**2, mean * (1 - mean), rel_tol=1e-6)
    return 10.0**down if down < 0 and size > LARGE and not is_binary else 1.0
