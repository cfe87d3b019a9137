"""Predictions against outcomes: the ROC, calibration and decision curves."""

from typing import Any, NamedTuple

import numpy as np

from ...errors import BlogitError
from ...matrices import Floats, risk_of
from ...model import Model
from ...validation.external import score
from ...validation.kernels import recalibrate
from ...validation.measures import Z, auc_interval
from ...validation.ranking import ranks, tally
from ...weighted_stats import quantile
from ..numbers import counted
from . import canvas
from .canvas import DASHES, GREY, INK, PALE, Axes, Size

MOST_POINTS = 2000  # on a curve; more would only make the file larger


class _Risks(NamedTuple):
    """The distinct predictions in ascending order, and the outcomes at each."""

    link: Floats
    events: Floats
    others: Floats

    @property
    def patients(self) -> Floats:
        return self.events + self.others

    def quantile(self, share: float) -> float:
        return float(risk_of(quantile(self.link, self.patients, share)))

    def grouped(self, count: int) -> tuple[Floats, Floats, Floats]:
        """Mean risk, observed share and size, in about `count` equal groups."""
        patients = self.patients
        middle = (patients.cumsum() - patients / 2) / patients.sum()
        group = (middle * count).astype(np.intp)
        size = np.bincount(group, patients).astype(float)
        risk = np.bincount(group, patients * risk_of(self.link))[size > 0]
        events = np.bincount(group, self.events)[size > 0]
        return risk / size[size > 0], events / size[size > 0], size[size > 0]


def roc(model: Model, ax: Axes, *, new: Any = None) -> Size:
    """Sensitivity against one minus specificity."""
    risks = _risks(model, ax, "roc", new)
    x, y = (np.append(0, c[::-1].cumsum()) / c.sum() for c in (risks[2], risks[1]))
    kept = np.diff(np.floor((x + y) * MOST_POINTS / 2), prepend=-1) > 0
    kept[:-1] |= kept[1:]  # both ends of a long step
    kept[-1] = True
    area, _, low, high = auc_interval(risks.events, risks.others)
    text = f"Apparent AUC {area:.3f}{_corrected(model, 'auc', 3)}"
    if new is not None:
        text = f"AUC {area:.3f}"
        text += "" if np.isnan(low) else f" (95% CI {low:.3f} to {high:.3f})"
    ax.plot(x[kept], y[kept], color=INK, lw=1.6, label=text, clip_on=False, zorder=3)
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls=DASHES[1], label="Chance")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    canvas.frame(ax, "1 − specificity", "Sensitivity")
    canvas.legend(ax, "lower right")
    return canvas.SQUARE


def calibration(model: Model, ax: Axes, *, new: Any = None) -> Size:
    """Observed against predicted risk, in groups and smoothed, over their spread."""
    risks = _risks(model, ax, "calibration", new)
    groups = int(np.clip(risks.patients.sum() // 20, 3, 10))
    predicted, observed, size = risks.grouped(groups)
    middle = (observed + Z**2 / (2 * size)) / (1 + Z**2 / size)  # Wilson's interval
    half = Z * np.sqrt(observed * (1 - observed) / size + (Z / (2 * size)) ** 2)
    half /= 1 + Z**2 / size
    top = 1.05 * max(risks.quantile(0.99), (middle + half).max())
    top = 1.0 if top > 0.8 else top
    ax.plot([0, top], [0, top], color=GREY, lw=0.8, ls=DASHES[1], label="Ideal")
    if len(risks.link) >= 20 and risks.patients.sum() >= 50:
        ax.plot(*_smooth(risks), color=INK, lw=1.6, label="Smoothed")
    ax.vlines(predicted, middle - half, middle + half, color="black", lw=0.8)
    dots = {"color": "black", "mfc": "white", "ms": 4.5, "clip_on": False}
    ax.plot(predicted, observed, "o", label="Groups, with 95% CI", **dots)
    _spread(ax, risks, top)
    ax.set(xlim=(0, top), ylim=(-0.14 * top, top), aspect="equal")
    ax.set_yticks([tick for tick in ax.get_xticks() if 0 <= tick <= top])
    ax.spines["left"].set_bounds(0, top)
    canvas.frame(ax, "Predicted risk", "Observed proportion")
    canvas.legend(ax, "upper left")
    text = _calibration_text(model, risks, new is None)
    ax.text(top, 0.03 * top, text, ha="right", va="bottom", fontsize=canvas.SMALL)
    return 4.6, 5.0


def decision(model: Model, ax: Axes, *, new: Any = None) -> Size:
    """The net benefit of treating those above each threshold (Vickers and Elkin)."""
    risks = _risks(model, ax, "decision", new)
    n = risks.patients.sum()
    rate = risks.events.sum() / n
    last = min(max(1.1 * risks.quantile(0.99), 2 * rate), max(0.9, (1 + rate) / 2))
    threshold = np.linspace(0, last, 201)
    odds = threshold / (1 - threshold)
    first = risk_of(risks.link).searchsorted(threshold)
    true, false = (np.append(c[::-1].cumsum()[::-1], 0)[first] for c in risks[1:])
    name = "Model" if new is not None else "Model (apparent)"
    benefit = (true - odds * false) / n
    ax.plot(threshold, benefit, color=INK, lw=1.6, label=name, zorder=3)
    everyone = rate - (1 - rate) * odds
    ax.plot(threshold, everyone, color=GREY, lw=1.1, ls=DASHES[1], label="Treat all")
    ax.axhline(0, color="black", lw=0.9, ls=DASHES[2], label="Treat none")
    ax.set(xlim=(0, last), ylim=(-0.15 * rate, 1.25 * rate))
    canvas.frame(ax, "Threshold risk", "Net benefit")
    canvas.legend(ax, "upper right", ncols=3)
    return canvas.WIDE


def _risks(model: Model, ax: Axes, kind: str, new: Any) -> _Risks:
    if new is None:
        sample = model.require_rows(f'plot("{kind}") without new=').sample
        link, y, weights = model.link, sample.y, sample.weights
    else:
        link, y, weights, *_ = score(model.risk_model, new)
    rank = ranks(link)
    events, others = tally(rank, y, weights)
    if not (events.any() and others.any()):
        raise BlogitError(
            f'plot("{kind}") needs both outcomes, and {model.design.outcome!r} has '
            "one value in the new rows. Give more rows."
        )
    distinct = np.empty(len(events))
    distinct[rank] = link
    source = "Training data" if new is None else "New data"
    patients, cases = events.sum() + others.sum(), events.sum()
    canvas.heading(
        ax, f"{source}: {counted(patients, 'row')}, {counted(cases, 'event')}"
    )
    return _Risks(distinct, events, others)


def _corrected(model: Model, measure: str, digits: int) -> str:
    if model.validation is None:
        return ""
    value = model.validation.table.loc[measure, "corrected"]
    return "" if np.isnan(value) else f", corrected {value:z.{digits}f}"


def _calibration_text(model: Model, risks: _Risks, apparent: bool) -> str:
    link, y = np.tile(risks.link, 2), np.repeat([1.0, 0.0], len(risks.link))
    weights = np.append(risks.events, risks.others)
    lines = []
    for name in ("slope", "intercept"):
        value = recalibrate(link, y, weights, name == "slope")[0]
        text = f"{name} " + ("not defined" if np.isnan(value) else f"{value:z.2f}")
        if apparent:
            text = f"apparent {text}{_corrected(model, f'calibration_{name}', 2)}"
        lines.append(text.capitalize())
    return "\n".join(lines)


def _smooth(risks: _Risks) -> tuple[Floats, Floats]:
    """Local straight lines under tricube weights, on 200 fine groups of patients."""
    x, y, size = risks.grouped(200)
    grid = np.linspace(x[0], x[-1], 100)
    span = np.clip(2.2 * size.sum() ** -0.2, 0.1, 0.75)
    gap = x - grid[:, None]
    nearest = np.abs(gap).argsort(axis=1)
    last = (size[nearest].cumsum(axis=1) < span * size.sum()).sum(axis=1).clip(3)
    reach = np.sort(np.abs(gap), axis=1)[range(len(grid)), last.clip(max=len(x) - 1)]
    closeness = 1 - (np.abs(gap) / (1.001 * reach[:, None] + 1e-300)) ** 3
    weight = size * closeness.clip(0) ** 3
    weight /= weight.sum(axis=1, keepdims=True)
    mean = (weight * gap).sum(axis=1)
    gap -= mean[:, None]
    slope = (weight * gap) @ y / ((weight * gap**2).sum(axis=1) + 1e-30)
    return grid, (weight @ y - slope * mean).clip(0, 1)


def _spread(ax: Axes, risks: _Risks, top: float) -> None:
    """Under the plot, a histogram of the risks: events up, non-events down."""
    edges, base = np.linspace(0, top, 51), -0.08 * top
    risk = risk_of(risks.link)
    for counts, sign, colour in ((risks.events, 1, INK), (risks.others, -1, PALE)):
        heights = np.histogram(risk, edges, weights=counts)[0]
        heights *= sign * 0.052 * top / (heights.max() or 1)
        name = "Events" if sign > 0 else "Non-events"
        ax.stairs(base + heights, edges, baseline=base, fill=True, color=colour)
        ax.annotate(
            name,
            (0, base + sign * 0.026 * top),
            (-3, 0),
            textcoords="offset points",
            ha="right",
            va="center",
            fontsize=canvas.SMALL - 1,
            color=GREY,
        )
