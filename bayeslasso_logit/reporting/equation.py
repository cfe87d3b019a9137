"""The fitted model as arithmetic."""

import math
import re
from itertools import pairwise

import numpy as np

from ..analysis.projection import kept_terms
from ..design.spelling import blank
from ..model import Model
from .formats.elements import printable


class Equation(str):
    """Text that a notebook or a prompt shows on its own lines, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def equation(model: Model, error: float = 1e-10) -> str:
    """The equation, with the digits that keep a patient's log odds within `error`."""
    design, solution = model.design, model.solution
    columns = np.flatnonzero(solution.coef[1:]) + 1
    coef, scaling = solution.coef[columns], solution.scaling
    # Large terms that cancel, as with a calendar year, need more digits.
    reach = np.abs(scaling.center[columns]) + 4 * scaling.scale[columns]
    size = abs(solution.coef[0]) + np.abs(coef) @ reach
    digits = min(max(math.ceil(math.log10(5 * max(size, 1) / error)), 4), 17)
    parts = [f"{solution.coef[0]:.{digits}g}"]
    for value, expression in zip(coef, design.expressions(columns), strict=True):
        sign = "+" if value > 0 else "-"
        parts += _lines(
            f"{sign} {abs(value):.{digits}g} * "
            f"{_shortened(expression, min(digits + 3, 17))}"
        )
    if design.offset_expression is not None:
        parts.append(f"+ {design.offset_expression}")
    link = ["link = (", *(f"    {part}" for part in parts), ")"]
    return Equation("\n".join([*link, "risk = 1 / (1 + exp(-link))", *_gaps(model)]))


def _gaps(model: Model) -> list[str]:
    """Comments on what `predict` does where a value is missing."""
    if (imputer := model.imputer) is None:
        return []
    if imputer.equations.supports:
        return ["# If a value is missing, predict() averages the risk over it."]
    level, typical = model.design.level, imputer.typical
    return [
        printable(f"# If {name} is missing, use {level(name, typical[name])!r}.")
        for name in variables(model)
        if name in typical
    ]


def variables(model: Model) -> list[str]:
    """The variables of the terms that the model kept."""
    terms = kept_terms(model.design, model.solution)
    return list(dict.fromkeys(name for term in terms for name in term.variables))


def _lines(part: str) -> list[str]:
    """A long sum, such as a spline's, with one of its own terms on each line."""
    if len(part) <= 84:
        return [part]
    breaks = re.finditer(r" (?=[+-] \d[\d.e+-]*\*)|(?<=\)) (?=\* )", blank(part))
    ends = [-1, *(found.start() for found in breaks), len(part)]
    first, *rest = (part[start + 1 : stop] for start, stop in pairwise(ends))
    return [first, *(f"    {piece}" for piece in rest)]


def _shortened(expression: str, digits: int) -> str:
    """A spline's multipliers to fewer digits. Knots and cuts stay exact."""
    for found in reversed(
        list(re.finditer(r"(?<![\w.])\d\.\d{12,}(e-\d+)?(?=\*[^*])", blank(expression)))
    ):
        number = f"{float(found[0]):.{digits}g}"
        expression = expression[: found.start()] + number + expression[found.end() :]
    return expression
