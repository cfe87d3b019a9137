"""The summary of a fit, in the order that a clinician reads it."""

import textwrap

from ..analysis.statistics import rows_used, statistics
from ..errors import listing
from ..estimators import DEFAULT
from ..model import Model
from .formats.document import Document
from .formats.elements import Block, Bullets, Facts, Heading, Paragraph
from .labels import event_words
from .notes import notes
from .numbers import count, counted, percent, significant
from .odds_table import coefficient_table, odds_table, zeroed
from .prior import prior_of

TITLE = "Sparse Bayesian logistic regression"


class Summary(Document):
    """The summary of a fit. It prints as text, and renders in notebooks.

    Examples
    --------
    >>> from bayeslasso_logit import blogit, dataset
    >>> summary = blogit("died ~ age", dataset("heart_failure")).summary()
    >>> "<table" in summary.as_html(), "{tabular}" in summary.as_latex()
    (True, True)
    """


def summarise(model: Model, all: bool, level: float) -> Summary:
    """The data, the odds ratios, the prior, the diagnostics and any notes."""
    blocks: list[Block] = [Facts(_data(model))]
    if (table := odds_table(model, level)).rows:
        blocks.append(table)
    if names := zeroed(model, 54):
        blocks.append(Paragraph(f"Set to zero: {', '.join(names)}"))
    if all:
        blocks += [Heading("Coefficients"), coefficient_table(model, True, level)]
    whose = " of the model as first fitted" * bool(
        model.reduction or model.recalibration
    )
    blocks += [Heading(f"Implied prior{whose}"), Facts(prior_of(model).facts(level))]
    blocks += [Heading("Diagnostics"), Facts(diagnostics(model))]
    if remarks := notes(model):
        blocks += [Heading("Notes"), Bullets(remarks)]
    return Summary(TITLE, blocks)


def diagnostics(model: Model) -> list[tuple[str, str]]:
    """The size of the model, its fit, and how the solver ended."""
    figures, solution = statistics(model), model.solution
    size = f"N = {solution.n_nonzero:,} nonzero of " + counted(
        solution.penalised.sum(),
        "column" if solution.settings.lam == 0 else "penalised column",
    )
    if forced := solution.free[1:].sum():
        size += f", plus {forced:,} forced in"
    lines = [
        ("Size", size),
        (
            "Effective size",
            f"N̂ = {solution.n_hat:,.2f}, with σ = {significant(solution.sigma)}",
        ),
        ("Criterion", f"Q̂ = {solution.criterion:,.2f}"),
        (
            "Log-likelihood",
            f"{figures['llf']:,.2f} (null {figures['llnull']:,.2f}); "
            f"McFadden's pseudo-R² {figures['pseudo_r2']:z.3f}",
        ),
        (
            "Apparent fit",
            f"AUC {figures['auc']:.3f}, Brier score {significant(figures['brier'])} "
            "(on the rows fitted: optimistic)",
        ),
    ]
    if model.reduction or model.recalibration:
        del lines[1:3]  # they describe the penalised fit
    elif solution.stretch > 1:
        lines.insert(3, ("Stretch", f"c = {solution.stretch:.2f}"))
    if figures["n_candidates"]:
        rarer = "events" if 2 * figures["events"] <= figures["nobs"] else "non-events"
        lines.append(
            (
                "Sample size",
                f"{significant(figures['events_per_candidate'])} {rarer} per candidate "
                f"column ({counted(figures['n_candidates'], 'candidate')})",
            )
        )
    steps = counted(solution.n_iter, "step")
    ending = f"converged in {steps}" if solution.converged else f"FAILED after {steps}"
    return [*lines, ("Convergence", ending)]


def _data(model: Model) -> list[tuple[str, str]]:
    design, attrition, solution = model.design, model.attrition, model.solution
    nobs, events = solution.scaling.nobs, solution.scaling.events
    formula = design.formula or f"none: a matrix of {len(solution.coef) - 1:,} columns"
    used, event = rows_used(model), event_words(design, {})
    event += f" (against {design.non_event})" * event.endswith(f" = {design.event}")
    rows = f"{used:,} used" + f" of {attrition.given:,}" * (used < attrition.given)
    if attrition.weighted:
        rows += f", standing for {count(nobs)} observations"
    lines = [
        ("Formula", formula if len(formula) < 300 else _shortened(formula)),
        ("Event", event),
        ("Rows", f"{rows}; {counted(events, 'event')} ({percent(events / nobs)})"),
    ]
    if attrition.dropped:
        dropped = counted(attrition.dropped, "row")
        lines.append(("Dropped", dropped + _causes(attrition.missing)))
    if attrition.imputations > 1:
        given = " given" * (attrition.seed is None)
        rows = counted(attrition.incomplete, "row") + _causes(attrition.imputed)
        lines.append(
            ("Imputed", f"{attrition.imputations} imputations{given} of {rows}")
        )
    if attrition.weightless:
        lines.append(
            ("Left out", f"{counted(attrition.weightless, 'row')} of weight 0")
        )
    if solution.settings.method != DEFAULT:
        lines.append(("Method", solution.settings.estimator.title))
    if (path := model.reduction) is not None:
        size = counted(path.terms[path.chosen], "term")
        lines.append(("Reduced", f"to {size}, from the full model's {path.full:,}"))
    if (moved := model.recalibration) is not None:
        text = (
            f"on {counted(moved.patients, 'patient')} with "
            f"{counted(moved.events, 'event')}: log odds × {moved.slope:.3f} "
            f"{moved.intercept:+z.3f}. The fit below is theirs"
        )
        lines.append(("Recalibrated", text))
    return lines


def _causes(counts: dict[str, int]) -> str:
    """The variables that rows lacked, the worst first."""
    missing = sorted(counts.items(), key=lambda item: -item[1])
    causes = listing([f"{name} ({rows:,})" for name, rows in missing], 8)
    return f" with missing values: {causes}" * bool(causes)


def _shortened(formula: str) -> str:
    return textwrap.shorten(formula[:300], 220, placeholder="") + " ..."
