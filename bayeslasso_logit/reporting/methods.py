"""The methods section of a report, true to the options of the fit."""

from collections.abc import Mapping
from importlib.metadata import version

from ..analysis.inclusion import chances
from ..errors import listing
from ..estimators.unpenalised import WEAK_SD
from ..model import Model
from .labels import label
from .notes import term_names
from .numbers import counted, significant


def methods(model: Model, labels: Mapping[str, str]) -> list[str]:
    """Paragraphs on the data, the estimator, and the assessment of the model."""
    parts = (
        _data(model, labels),
        _estimator(model, labels) + _derivation(model),
        _assessment(model),
    )
    return [" ".join(sentences) for sentences in parts]


def _data(model: Model, labels: Mapping[str, str]) -> list[str]:
    design, attrition = model.design, model.attrition
    outcome = labels.get(design.outcome, design.outcome)
    names = [label(term, labels) for term in design.terms]
    candidates = counted(len(names), "candidate term")
    if names:
        candidates += f" in {counted(len(design.columns) - 1, 'column')}"
        candidates += f": {'; '.join(names)}" * (len(names) <= 30)
    sentences = [
        f"The outcome was {outcome}, and the event was {design.outcome} = "
        f"{design.event} (against {design.non_event}).",
        f"Its risk was modelled by logistic regression on {candidates}.",
    ]
    if design.formula and len(design.formula) <= 400:
        sentences.append(f"The formula was “{design.formula}”.")
    if not design.intercept:
        sentences.append("The model had no intercept.")
    if design.offset_expression is not None:
        sentences.append(
            f"An offset, {design.offset_expression}, entered with its coefficient "
            "fixed at 1."
        )
    if attrition.imputations > 1:
        sentences += _imputation(model)
    elif attrition.imputed:
        sentences.append(
            "Missing predictors were filled with the median or, for categories, the "
            "most frequent value (single imputation, whose uncertainty the intervals "
            "leave out). The outcome was never imputed."
        )
    if attrition.dropped:
        kind = "" if attrition.imputed else " (complete-case analysis)"
        sentences.append(
            f"Of {attrition.given:,} rows, {attrition.dropped:,} had missing values "
            f"and were excluded{kind}."
        )
    elif not attrition.imputed:
        sentences.append("No value of these variables was missing.")
    if attrition.weighted:
        sentences.append("Each row was counted as often as its frequency says.")
    return sentences


def _imputation(model: Model) -> list[str]:
    attrition = model.attrition
    lacking = f"At least one predictor was missing in {attrition.incomplete:,} rows."
    how = (
        f"They were imputed {attrition.imputations} times (seed {attrition.seed}) by "
        "chained equations that were compatible with the outcome's model (Bartlett and "
        "others, 2015), assuming that values were missing at random. The outcome "
        "informed the imputations, and was never imputed."
    )
    if attrition.seed is None:
        how = f"The {attrition.imputations} imputations were made beforehand."
    return [
        lacking,
        how,
        "The model was estimated once on the stacked imputations, and its posterior "
        "was the mixture of theirs. Performance was measured with each patient's risk "
        "averaged over the missing values, without the outcome.",
    ]


def _estimator(model: Model, labels: Mapping[str, str]) -> list[str]:
    solution, settings, kind = (
        model.solution,
        model.solution.settings,
        model.solution.prior_kind,
    )
    if kind == "flat":
        return ["No coefficient was penalised: the fit is by maximum likelihood."]
    if solution.by_criterion:
        sentences = [
            "The coefficients had a Laplace (lasso) prior. Its penalty, "
            f"λ = {significant(solution.lam)}, minimised the negative log-likelihood "
            "plus the smoothed number of nonzero coefficients."
        ]
    elif settings.lam is not None:
        sentences = [
            "The coefficients had a Laplace (lasso) prior, with the penalty on the "
            f"summed log-likelihood fixed at λ = {solution.lam:g}.".replace("inf", "∞")
        ]
    else:
        sentences = [settings.estimator.prose.format(sigma=significant(solution.sigma))]
    sentences.append(
        "Columns were scaled to unit variance for the prior, and coefficients are "
        "reported in the original units."
        if settings.standardize
        else "Columns were not standardised, so the prior acts in their original units."
    )
    if solution.by_term:
        sentences.append(
            "Each factor, curve and interaction was selected whole (a group lasso), on "
            "a basis that does not depend on its coding, and a spline's straight line "
            "apart from its curve."
        )
    if solution.gross and settings.standardize:
        sentences.append(
            f"The unit of {term_names(model, solution.gross)} was three times the SD "
            "after winsorising 2.5% in each tail, as a few values set the plain SD."
        )
    if solution.stretch > 1:
        sentences.append(
            f"The log odds were then stretched by a factor of {solution.stretch:.2f}, "
            "chosen by the approximate leave-one-out likelihood."
        )
    forced = set(settings.forced)
    names = [label(t, labels) for t in model.design.terms if forced & set(t.columns)]
    if names:
        sentences.append(
            f"Forced into the model without penalty: {listing(names, 30)}."
        )
    if solution.weak:
        sentences.append(
            f"As {term_names(model, solution.weak)} separated the outcome, its log "
            f"odds ratios had a weak normal prior with an SD of {WEAK_SD}."
        )
    if model.design.intercept:
        sentences.append("The intercept was not penalised.")
    sentences.append(
        "Columns whose estimate was exactly zero were left out of the model."
    )
    return sentences


def _derivation(model: Model) -> list[str]:
    sentences = []
    if (path := model.reduction) is not None:
        rule = (
            "a size fixed beforehand"
            if path.size is not None
            else "the fewest whose added loss was small beside the posterior's own"
        )
        sentences.append(
            "The model was then reduced to "
            f"{counted(path.terms[path.chosen], 'term')}, {rule}, by projecting the "
            "posterior mean risks onto terms added one at a time (Piironen and "
            "Vehtari, 2017)."
        )
    if (moved := model.recalibration) is not None:
        sentences.append(
            f"It was recalibrated on {counted(moved.patients, 'new patient')}, with an "
            f"intercept of {moved.intercept:z.3f} and a slope of {moved.slope:.3f}."
        )
    return sentences


def _prior_of_intervals(model: Model) -> str:
    return (chances(model) is not None) * (
        "Uncertainty was assessed under a spike-and-slab prior, in which each term is "
        "either zero or has a Laplace-type effect, with the share of real effects and "
        "their scale integrated out. P(effect) is a term's posterior probability of "
        "not being zero. "
    )


def _assessment(model: Model) -> list[str]:
    posterior, validation = model.posterior, model.validation
    return [
        f"No intervals are given. {posterior}"
        if isinstance(posterior, str)
        else _prior_of_intervals(model) + posterior.description,
        "The model was not validated: its performance is apparent, and optimistic."
        if validation is None
        else validation.description,
        f"The software was bayeslasso_logit {version('bayeslasso-logit')} for Python.",
    ]
