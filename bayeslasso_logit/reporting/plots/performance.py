"""Predictions against outcomes: the ROC, calibration and decision curves."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...errors import BlogitError
from ...matrices import Floats, risk_of
from ...model import Model
from ...validation.curves import LINKS
from ...validation.external import score
from ...validation.kernels import recalibrate
from ...validation.measures import Z, auc_interval, wilson
from ...validation.ranking import ranks, tally
from ...weighted_stats import quantile
from ..numbers import counted
from . import canvas
from .canvas import DASHES, GREY, INK, MARKERS, PALE, Axes, Size
from .scales import round_values

COLOURS = INK, "#c8641e", "#5a9e8f", "#8c6bb1"  # each lighter than the first
MARK = "model"  # the id of an empty line that each model leaves on its Axes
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

    def grouped(self, count: int, bands: int = 0) -> tuple[Floats, Floats, Floats]:
        """Mean risk, observed share and size, in about `count` equal groups.

        They are also cut at the ends of so many equal `bands` of risk.
        """
        patients = self.patients
        middle = (patients.cumsum() - patients / 2) / patients.sum()
        group = (middle * count).astype(np.intp)
        group += (risk_of(self.link) * bands).astype(np.intp)
        size = np.bincount(group, patients).astype(float)
        risk = np.bincount(group, patients * risk_of(self.link))[size > 0]
        events = np.bincount(group, self.events)[size > 0]
        return risk / size[size > 0], events / size[size > 0], size[size > 0]


class _Look(NamedTuple):
    """How to draw a model, so that it differs from those already on the Axes."""

    number: int
    label: str

    @classmethod
    def on(cls, ax: Axes, label: Any) -> "_Look":
        number = sum(line.get_gid() == MARK for line in ax.lines)
        ax.plot([], [], gid=MARK)
        name = (
            f"Model {number + 1}" * bool(number)
            if label is None
            else canvas.wrapped(label, 30, 1)
        )
        return cls(number, name)

    @property
    def colour(self) -> str:
        return COLOURS[self.number % len(COLOURS)]

    def name(self, text: str) -> str:
        """A leading space keeps a name that starts with an underscore in the legend."""
        if not self.label:
            return text
        return f" {self.label}{': ' if text[:1].isalpha() else ' '}{text}".rstrip()

    def draw(
        self,
        ax: Axes,
        x: Floats,
        y: Floats,
        text: str,
        corrected: bool = False,
        **options: Any,
    ) -> None:
        dashes = DASHES[2] if corrected else DASHES[(0, 3, 4, 1)[self.number % 4]]
        look = {"color": self.colour, "lw": 1.6, "ls": dashes, "zorder": 3}
        ax.plot(x, y, label=self.name(text), **look, **options)


def roc(model: Model, ax: Axes, *, new: Any = None, label: Any = None) -> Size:
    """Sensitivity against one minus specificity."""
    risks, look = _risks(model, ax, "roc", new), _Look.on(ax, label)
    x, y = (np.append(0, c[::-1].cumsum()) / c.sum() for c in (risks[2], risks[1]))
    kept = np.diff(np.floor((x + y) * MOST_POINTS / 2), prepend=-1) > 0
    kept[:-1] |= kept[1:]  # both ends of a long step
    kept[-1] = True
    area, _, low, high = auc_interval(risks.events, risks.others)
    text = f"Apparent AUC {area:.3f}{_corrected(model, 'auc', 3)}"
    if new is not None:
        text = f"AUC {area:.3f}"
        text += "" if np.isnan(low) else f" (95% CI {low:.3f} to {high:.3f})"
    look.draw(ax, x[kept], y[kept], text, clip_on=False)
    if not look.number:
        ax.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls=DASHES[1], label="Chance")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    canvas.frame(ax, "1 − specificity", "Sensitivity")
    canvas.legend(ax, "lower right")
    return canvas.SQUARE


def calibration(model: Model, ax: Axes, *, new: Any = None, label: Any = None) -> Size:
    """Observed against predicted risk, in groups and smoothed, over their spread."""
    risks, look = _risks(model, ax, "calibration", new), _Look.on(ax, label)
    groups = int(np.clip(risks.patients.sum() // 20, 3, 10))
    predicted, observed, size = risks.grouped(groups)
    low, high = wilson(observed, size)
    grid, top = np.linspace(risks.quantile(0), risks.quantile(1), 100), high.max()
    if not look.number:
        ax.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls=DASHES[1], label="Ideal")
    if len(risks.link) >= 20 and risks.patients.sum() >= 50:
        curve, error = _smooth(risks, grid)
        band = (curve + np.outer([-Z, Z], error)).clip(0, 1)
        ax.fill_between(grid, *band, color=look.colour, alpha=0.13, lw=0)
        look.draw(ax, grid, curve.clip(0, 1), "Smoothed, with 95% band")
        top = max(top, curve.max())
        if (
            fixed := _correct(model, new, curve, lambda r: _smooth(r, grid)[0])
        ) is not None:
            look.draw(ax, grid, fixed.clip(0, 1), "Corrected", corrected=True)
    top = max(1.03 * max(top, grid[-1]), ax.get_xlim()[1] * bool(look.number))
    top = 1.0 if top > 0.8 else top
    ax.vlines(predicted, low, high, color=look.colour, lw=0.8)
    dots = {"color": look.colour, "mfc": "white", "ms": 4.5, "clip_on": False, "ls": ""}
    name = look.name("Groups, with 95% CI")
    ax.plot(predicted, observed, marker=MARKERS[look.number % 5], label=name, **dots)
    if not look.number:
        _spread(ax, risks, top)
    ax.set_yticks([tick for tick in round_values(0, top, 6) if tick <= top])
    ax.set(xlim=(0, top), ylim=(-0.14 * top, top), aspect="equal")
    ax.spines["left"].set_bounds(0, top)
    canvas.frame(ax, "Predicted risk", "Observed proportion")
    canvas.legend(ax, "upper left")
    text = _calibration_text(model, risks, new is None)
    place = {
        "ha": "right",
        "va": "bottom",
        "transform": ax.transAxes,
        "color": look.colour,
    }
    ax.text(1, 0.15 + 0.08 * look.number, text, fontsize=canvas.SMALL, **place)
    return 4.6, 5.0


def decision(
    model: Model,
    ax: Axes,
    *,
    new: Any = None,
    label: Any = None,
    thresholds: Any = None,
) -> Size:
    """The net benefit of treating those above each threshold (Vickers and Elkin)."""
    risks, look = _risks(model, ax, "decision", new), _Look.on(ax, label)
    rate = risks.events.sum() / risks.patients.sum()
    if thresholds is None:
        last = min(max(1.1 * risks.quantile(0.99), 2 * rate), max(0.9, (1 + rate) / 2))
        thresholds = ax.get_xlim() if look.number else (0, last)
    threshold = _thresholds(thresholds)
    odds = threshold / (1 - threshold)

    def benefit(risks: _Risks) -> Floats:
        first = risk_of(risks.link).searchsorted(threshold * (1 - 1e-12))
        true, false = (np.append(c[::-1].cumsum()[::-1], 0)[first] for c in risks[1:])
        return np.asarray((true - odds * false) / risks.patients.sum())

    name = "" if label else "Model"
    look.draw(
        ax,
        threshold,
        curve := benefit(risks),
        f"{name}{' (apparent)' * (new is None)}".strip(),
    )
    if (fixed := _correct(model, new, curve, benefit)) is not None:
        look.draw(ax, threshold, fixed, f"{name} (corrected)".strip(), corrected=True)
    if not look.number:
        everyone = rate - (1 - rate) * odds
        ax.plot(
            threshold, everyone, color=GREY, lw=1.1, ls=DASHES[1], label="Treat all"
        )
        ax.axhline(0, color="black", lw=0.6, label="Treat none")
    ax.set(xlim=threshold[[0, -1]], ylim=(-0.15 * rate, 1.25 * rate))
    canvas.frame(ax, "Threshold risk", "Net benefit")
    canvas.legend(ax, "upper right", ncols=2)
    return canvas.WIDE


def _thresholds(asked: Any) -> Floats:
    """Two numbers are the ends of a range."""
    try:
        values = np.unique(np.asarray(asked, float))
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.size < 2 or not 0 <= values[0] <= values[-1] < 1:
        raise BlogitError(
            f"thresholds={asked!r:.60} must be risks from 0 to under 1: the ends of a "
            "range, as in (0.05, 0.3), or a list."
        )
    return np.linspace(values[0], values[1], 201) if values.size == 2 else values


def _correct(
    model: Model, new: Any, apparent: Floats, curve: Callable[[_Risks], Floats]
) -> Floats | None:
    """After validation, a curve on held-out patients, or less its optimism."""
    tallies = model.validation.tallies if model.validation and new is None else None
    if tallies is None:
        return None

    def of(counts: Floats) -> Floats:
        seen = counts.sum(axis=0) > 0
        return curve(_Risks(LINKS[seen], counts[0, seen], counts[1, seen]))

    tested = of(tallies.tested)
    return tested if tallies.own is None else apparent - (of(tallies.own) - tested)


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
    source = "Development data" if new is None else "New data"
    patients, cases = events.sum() + others.sum(), events.sum()
    title = f"{source}: {counted(patients, 'patient')}, {counted(cases, 'event')}"
    if ax.get_title("left") and ax.get_title("left") != title:
        title = ""  # the models on this Axes have different patients
    canvas.heading(ax, title)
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


def _smooth(risks: _Risks, grid: Floats) -> tuple[Floats, Floats]:
    """Local straight lines under tricube weights, and their standard errors.

    They are fitted to fine groups of patients.
    """
    x, y, size = risks.grouped(200, 50)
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
    slopes = weight * gap / ((weight * gap**2).sum(axis=1, keepdims=True) + 1e-30)
    hat = weight - slopes * mean[:, None]
    edge = 2 / (size.sum() * span + 4)  # no stretch of risks is known to be 0 or 1
    near = np.interp(x, grid, curve := hat @ y).clip(edge, 1 - edge)
    return curve, np.sqrt(hat**2 @ (near * (1 - near) / size))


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
