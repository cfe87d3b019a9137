"""The figures. Each kind draws on an Axes and returns the size that suits it."""

import inspect
from collections.abc import Callable
from typing import Any

from ...errors import BlogitError, check_choice, listing
from ...model import Model
from ...runtime import require
from ..labels import checked
from .canvas import Axes, Size
from .effect import effect
from .forest import forest
from .imputation import imputation
from .nomogram import nomogram
from .penalty import path, prior
from .performance import calibration, decision, roc
from .reduction import reduction
from .stability import stability

KINDS: dict[str, Callable[..., Size]] = {
    "forest": forest,
    "path": path,
    "prior": prior,
    "roc": roc,
    "calibration": calibration,
    "decision": decision,
    "stability": stability,
    "effect": effect,
    "nomogram": nomogram,
    "imputation": imputation,
    "reduction": reduction,
}


def draw(kind: str, model: Model, ax: Axes = None, **options: Any) -> Axes:
    """Draw on `ax`, or on a new pyplot figure, and return the Axes."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plot")
        page = pyplot.figure(layout="constrained")
        try:
            return _fill(page, kind, model, options)
        except BaseException:
            pyplot.close(page)
            raise
    if not isinstance(ax, require("matplotlib.axes", "plot").Axes):
        raise BlogitError(
            f"ax= is a {type(ax).__name__}, not one matplotlib Axes. Pass one, as in "
            "plt.subplots()[1], and give a figure's other options by name."
        )
    _paint(ax, kind, model, options)
    return ax


def figure(kind: str, model: Model, **options: Any) -> Any:
    """A Figure sized to its content, which pyplot knows nothing of."""
    page = require("matplotlib.figure", "plot").Figure(layout="constrained")
    _fill(page, kind, model, options)
    return page


def _fill(page: Any, kind: str, model: Model, options: dict[str, Any]) -> Axes:
    ax = page.add_subplot()
    page.set_size_inches(_paint(ax, kind, model, options))
    return ax


def _paint(ax: Axes, kind: str, model: Model, options: dict[str, Any]) -> Size:
    check_choice("kind", kind, KINDS)
    known = list(inspect.signature(KINDS[kind]).parameters)[2:]
    # Every kind takes labels=, so that one mapping serves a whole set of figures.
    if unknown := sorted(options.keys() - {*known, "labels"}):
        remedy = f"It takes {listing(known)}." if known else "It takes none."
        raise BlogitError(f'plot("{kind}") has no option {listing(unknown)}. {remedy}')
    if options.get("labels") is not None:
        options = options | {"labels": checked(options["labels"])}
    return KINDS[kind](model, ax, **{k: options[k] for k in known if k in options})
