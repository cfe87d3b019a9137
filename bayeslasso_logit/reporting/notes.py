"""What a reader must know about this fit before relying on it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..analysis.inclusion import chances
from ..analysis.projection import kept_terms
from ..design import Design
from ..diagnostics import Separation
from ..errors import listing
from ..estimators.unpenalised import WEAK_SD
from ..model import Model
from .numbers import counted

MOST = 8  # names in one note
LIKELY = 0.75
MUCH_LOST = 0.2  # of the information on a term


def notes(model: Model) -> list[str]:
    """The notes that apply, the gravest first."""
    return [
        *_convergence(model),
        *_empty(model),
        *_separation(model),
        *_aliased(model),
        *_repairs(model),
        *model.solution.notes,
        *_left_out(model),
        *_determined(model),
        *_overlooked(model),
        *_passengers(model),
        *_near_copies(model),
        *_imputation(model),
        *model.design.notes,
    ]


def _names(model: Model, columns: Iterable[int]) -> str:
    return listing([model.design.columns[column] for column in columns], MOST)


def _convergence(model: Model) -> Iterable[str]:
    if not model.solution.converged:
        yield (
            f"The fit did not converge in {counted(model.solution.n_iter, 'step')}: do "
            "not rely on these numbers."
        ) + " Raise max_iter, or look at history." * (not model.solution.notes)


def _empty(model: Model) -> Iterable[str]:
    solution, kind = model.solution, model.solution.prior_kind
    asked = model.reduction is not None and model.reduction.size is not None
    if solution.n_nonzero or kind == "flat" or not solution.converged or asked:
        return
    kept = ["the intercept"] * model.design.intercept
    kept += ["the forced-in terms"] * bool(solution.free[1:].any())
    kept += ["the offset"] * (model.design.offset_expression is not None)
    reason = (
        "The penalty that lam= fixed sets every penalised coefficient to zero."
        if solution.settings.lam is not None
        else "The data support no penalised predictor: none improves the fit by enough "
        "to offset its prior. That is a lack of evidence, not proof of no effect."
    )
    rest = (
        f"holds only {' and '.join(kept)}" if kept else "gives everyone a risk of 0.5"
    )
    yield f"Empty model. {reason} The model {rest}."


def separation_causes(design: Design, found: Separation) -> list[str]:
    """The columns and levels that separate the outcome, in words."""

    def names(columns: Iterable[int]) -> str:
        return listing([design.columns[column] for column in columns], MOST)

    causes = []
    if found.columns:
        causes.append("each of " * (len(found.columns) > 1) + names(found.columns))
    if found.references:
        terms = [design.factors[place] for place in found.references]
        levels = [f"{term.name} = {term.reference}" for term in terms]
        causes.append(listing(levels, MOST))
    if found.cells:
        cells = (dict(zip(*cell, strict=True)) for cell in found.cells)
        causes.append(listing([f"[{design.cell(cell)}]" for cell in cells], MOST))
    if found.together:
        causes.append(f"a combination of {names(found.together)}")
    return causes


def _separation(model: Model) -> Iterable[str]:
    found, sentences = model.separation, []
    every = Separation(columns=found.whole, together=found.together * found.complete)
    some = replace(
        found,
        columns=tuple(j for j in found.columns if j not in found.whole),
        together=found.together * (not found.complete),
    )
    for kind, rows, part in (
        ("Complete", "every row", every),
        ("Partial", "some rows", some),
    ):
        if causes := separation_causes(model.design, part):
            sentences.append(
                f"{kind} separation: the outcome of {rows} follows without error from "
                f"{', and from '.join(causes)}."
            )
    if sentences:
        yield (
            f"{' '.join(sentences)} The data cannot bound such an effect, so the prior "
            "sets its size. Check that it is not a consequence of the outcome."
        )


def _overlooked(model: Model) -> Iterable[str]:
    """The sparse estimate and the posterior are separate, and can disagree."""
    solution, found = model.solution, chances(model)
    if found is not None and model.reduction is None:
        likely = (
            solution.penalised & (solution.coef == 0) & (found > LIKELY)
        ).nonzero()[0]
        if likely.size:
            yield (
                f"Set to zero, although P(effect) is over {LIKELY}: "
                f"{term_names(model, likely.tolist())}. See inclusion."
            )


def _passengers(model: Model) -> Iterable[str]:
    found, solution = chances(model), model.solution
    if found is None or model.reduction is not None or model.recalibration is not None:
        return
    terms = kept_terms(model.design, solution)
    best = [
        max(found[j] for j in t.columns)
        for t in terms
        if not solution.free[t.columns[0]]
    ]
    if (weak := sum(chance < 0.5 for chance in best)) > max(len(best) / 2, 2):
        yield (
            f"Most selected terms have little evidence: {weak:,} of {len(best):,} have "
            "a P(effect) under 0.5. They are kept because they may help prediction a "
            "little. reduce() gives a shorter model that predicts about as well."
        )


def _repairs(model: Model) -> Iterable[str]:
    solution = model.solution
    if solution.weak:
        yield (
            f"Forced in, but separating the outcome: {term_names(model, solution.weak)}"
            ". The data alone give no finite estimate, so it has a weak normal prior, "
            f"with an SD of {WEAK_SD} on a log odds ratio."
        )
    if solution.gross:
        yield (
            f"A few rows set the spread of {term_names(model, solution.gross)}. Check "
            "for typing errors and codes such as 999, or take a logarithm. The prior "
            "uses the spread of the other rows, but every value is fitted as it is."
        )
    if solution.by_criterion:
        yield (
            "The usual rule, λ = N̂/R, has no solution here and would select nothing. "
            "λ was chosen to minimise the negative log-likelihood plus N̂, which beats "
            "the empty model by more than 2. The evidence is weak."
        )
    if solution.stretch > 1 and model.reduction is None:
        yield (
            "With more columns than patients the lasso's risks are too near the "
            f"average, so its log odds were stretched by c = {solution.stretch:.2f}, "
            "chosen by approximate leave-one-out. The selection, λ and N̂ are from "
            "before the stretch."
        )


def term_names(model: Model, columns: Iterable[int]) -> str:
    """The terms that hold these columns."""
    chosen = set(columns)
    terms = [term for term in model.design.terms if not chosen.isdisjoint(term.columns)]
    return listing([term.name for term in terms], MOST)


def _aliased(model: Model) -> Iterable[str]:
    if columns := model.separation.aliased:
        yield (
            "Not penalised, and exact combinations of one another: "
            f"{_names(model, columns)}. Their separate effects cannot be estimated, "
            "though the risks stand. Take one of them out."
        )


def _left_out(model: Model) -> Iterable[str]:
    scaling, names = model.solution.scaling, model.design.columns
    if scaling.copies:
        pairs = [
            f"{names[a]} (of {names[b]})" for a, b in sorted(scaling.copies.items())
        ]
        yield f"Exact copies, up to scale, and so left out: {listing(pairs, MOST)}."
    if len(constant := np.flatnonzero(scaling.constant)):
        yield f"Constant in the rows used, and so left out: {_names(model, constant)}."


def _determined(model: Model) -> Iterable[str]:
    cases = [
        f"{model.design.columns[column]} (from {_names(model, sources)})"
        for column, sources in model.collinearity.determined
        if not model.solution.coef[column]
    ]
    if cases:
        yield (
            "Set to zero, but an exact combination of selected columns, which carry "
            f"its effect: {listing(cases, 4)}. Read those effects together."
        )


def _near_copies(model: Model) -> Iterable[str]:
    names, near = model.design.columns, model.collinearity.near_copies
    if not near:
        return
    involved = {column for pair in near for column in pair[:2]}
    variables = {
        column: set(term.variables)
        for term in model.design.terms
        for column in term.columns
        if column in involved
    }
    # Columns made from one variable, such as x and its square, are alike by design.
    pairs = [
        f"{names[a]} and {names[b]} (r = {r:.{3 if abs(r) > 0.99 else 2}f})"
        for a, b, r in near
        if variables[a].isdisjoint(variables[b])
    ]
    if pairs:
        yield (
            "Near-copies share credit, so which one was selected is partly chance: "
            f"{listing(pairs, 4)}."
        )


def _imputation(model: Model) -> Iterable[str]:
    attrition, posterior = model.attrition, model.posterior
    if attrition.fills:
        parts = [
            f"{name} ({attrition.imputed[name]:,} with {fill(model, name)})"
            for name in sorted(attrition.fills, key=lambda v: -attrition.imputed[v])
        ]
        yield (
            "Missing values were filled with medians and modes, which biases the "
            f"estimates: {listing(parts, MOST)}. The intervals treat them as observed. "
            "Fit the model again for multiple imputation."
        )
    if isinstance(posterior, str) or posterior.missing_information is None:
        return
    lost, solution = np.nan_to_num(posterior.missing_information), model.solution
    lost *= (solution.coef != 0) | solution.free
    shares = {
        term.name: share
        for term in model.design.terms
        if (share := max(lost[j] for j in term.columns)) >= MUCH_LOST
    }
    if shares:
        worst = sorted(shares, key=lambda name: -shares[name])
        parts = [f"{name} ({round(shares[name] * 20) * 5}%)" for name in worst]
        yield (
            "The gaps cost about this share of the information on "
            f"{listing(parts, MOST)}. The intervals allow for that, if the values are "
            "missing for reasons that the other variables and the outcome explain."
        )


def fill(model: Model, variable: str) -> str:
    """The value that stood in for a variable in a version 1 file."""
    value = model.attrition.fills[variable]
    return f"{value:g}" if isinstance(value, float) else str(value)
