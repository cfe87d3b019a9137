"""What each further term buys, on the way to a short model."""

import numpy as np

from ...analysis.projection import BEYOND
from ...analysis.reduction import projection
from ...model import Model
from ..labels import label
from . import canvas
from .canvas import DASHES, GREY, INK, Axes, Labels, Size

MOST_STEPS = 40


def reduction(model: Model, ax: Axes, *, labels: Labels = None) -> Size:
    """The share of the full model's gain that the terms so far have reached."""
    path = model.reduction or projection(model, None, 'plot("reduction")', BEYOND).path
    if len(path.losses) < 2 or path.losses[0] <= 0:
        return canvas.message(ax, "There is no term to add.")
    shares = 100 * (1 - np.array(path.losses[:MOST_STEPS]) / path.losses[0])
    names = {term.name: label(term, labels or {}) for term in model.design.terms}
    rows = ["Forced-in terms" if path.terms[0] else "No term"]
    for added in path.added[1:MOST_STEPS]:
        name, _, part = (added, "", "") if added in names else added.rpartition(": ")
        rows.append(canvas.wrapped(f"+ {names[name]}" + f": {part}" * bool(part)))
    canvas.frame(ax, "Share of the full model's gain in log-loss (%)")
    places, kept = canvas.name_rows(ax, rows), np.arange(shares.size) <= path.chosen
    ax.plot(shares, places, color=GREY, lw=0.8)
    ax.plot(
        shares[kept], places[kept], "o", color=INK, ms=5, label="In the short model"
    )
    ax.plot(
        shares[~kept],
        places[~kept],
        "o",
        color=INK,
        mfc="white",
        ms=5,
        label="Left out",
    )
    if (enough := 100 * (1 - path.tolerance / path.losses[0])) > 0:
        ax.axvline(enough, color=GREY, lw=0.8, ls=DASHES[1], label="Close enough")
    ax.set_xlim(-3, 103)
    canvas.legend(ax, "lower left")
    return 4.4 + canvas.inches(rows), max(1.0 + 0.22 * ax.get_ylim()[0], 2.4)
