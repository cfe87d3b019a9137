"""The fitted model as arithmetic."""

import math

import numpy as np

from .model import Model

RISK = "risk = 1 / (1 + exp(-link))"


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
        parts.append(f"{'-+'[int(value > 0)]} {abs(value):.{digits}g} * {expression}")
    if design.offset_expression is not None:
        parts.append(f"+ {design.offset_expression}")
    return "\n".join(["link = (", *(f"    {part}" for part in parts), ")", RISK])
