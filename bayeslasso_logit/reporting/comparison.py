"""The fit beside statsmodels' unpenalised Logit on the same design."""

import warnings
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..analysis.coefficients import coefficients, visible
from ..diagnostics import Fitted, separation
from ..errors import listing
from ..matrices import Floats, Mask, Sample, gram, null_space, standardised
from ..model import Model
from ..runtime import progress
from ..validation import apparent_of
from .effects import groups, step
from .formats.document import Document
from .formats.elements import Block, Paragraph, Row, Table
from .numbers import exponentials, significant

MAX_CELLS = 200_000_000  # of the dense matrix that statsmodels needs
MAX_COLUMNS = 2_000
MOST_STEPS = 35
FIGURES = {
    "n_nonzero": ("Nonzero columns", ",.0f"),
    "llf": ("Log-likelihood", ",.2f"),
    "pseudo_r2": ("McFadden's pseudo-R²", "z.3f"),
    "auc": ("Apparent AUC", ".3f"),
    "brier": ("Apparent Brier score", ".4f"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Document):
    """Two fits of one design. It prints as text, and renders in notebooks.

    Attributes
    ----------
    table : DataFrame
        For each coefficient its `estimate`, `odds_ratio`, `conf_low` and `conf_high`
        (of the estimate), and the same of Logit under names that start with `logit_`.
        These odds ratios are for one unit, whatever step is printed.
    fit : DataFrame
        The size and the apparent fit of each model.
    failure : str or None
        Why Logit has no fit of this design.
    """

    table: pd.DataFrame
    fit: pd.DataFrame
    failure: str | None


class _Logit(NamedTuple):
    coef: Floats
    sd: Floats
    loss: float = np.nan
    failure: str | None = None


def compare(model: Model) -> Comparison:
    """Fit Logit, and set its coefficients, size and fit beside ours."""
    sample = model.require_rows("compare()").sample
    logit, ours = _pooled_logit(model, sample), coefficients(model, True)
    shown = visible(model)
    estimate, margin = logit.coef[shown], NormalDist().inv_cdf(0.975) * logit.sd[shown]
    has_ratio = np.zeros(len(logit.coef), bool)
    per = np.ones(len(logit.coef))
    sizes = np.zeros(len(logit.coef))  # as in the summary, so that the steps agree
    numbers = np.abs([ours.estimate, ours.low, ours.high])
    sizes[shown] = numbers.max(axis=0, initial=0, where=np.isfinite(numbers))
    for group in groups(model, ours.columns):
        has_ratio[group.columns] = group.has_ratio
        if group.has_ratio and group.term.kind != "factor":
            per[group.columns] = [step(model, j, sizes[j]) for j in group.columns]
    if logit.failure:  # under separation, the prior alone would set these
        has_ratio[list(model.separation.unbounded)] = False
    columns: dict[str, Floats] = {}
    for prefix, (value, low, high) in {
        "": (ours.estimate, ours.low, ours.high),
        "logit_": (estimate, estimate - margin, estimate + margin),
    }.items():
        with np.errstate(over="ignore"):
            ratio = np.where(has_ratio[shown], np.exp(value), np.nan)
        columns |= {f"{prefix}estimate": value, f"{prefix}odds_ratio": ratio}
        columns |= {f"{prefix}conf_low": low, f"{prefix}conf_high": high}
    table = pd.DataFrame(columns, index=model.design.columns[shown])
    fit = _fit_table(model, sample, logit)
    blocks = _blocks(table.assign(per=per[shown]), fit, logit.failure)
    title = "Sparse Bayesian fit beside statsmodels' Logit"
    return Comparison(title, blocks, table, fit, logit.failure)


def _pooled_logit(model: Model, sample: Sample) -> _Logit:
    """Logit's fit or, after imputation, its fits pooled by Rubin's rules."""
    if model.stack is None or (m := model.stack.count) == 1:
        return _fit_logit(model, sample)
    fits = []
    for one in progress(model.stack.sets(), "Fitting Logit", m, delay=2):
        fits.append(logit := _fit_logit(model, one))
        if np.isnan(logit.loss):
            return logit
    coef, sd, loss, failures = zip(*fits, strict=True)
    variance = np.mean(np.square(sd), axis=0) + (1 + 1 / m) * np.var(
        coef, axis=0, ddof=1
    )
    failure = next(filter(None, failures), None)
    return _Logit(np.mean(coef, axis=0), np.sqrt(variance), np.mean(loss), failure)


def _fit_logit(model: Model, sample: Sample) -> _Logit:
    solution, names = model.solution, model.design.columns
    columns = np.arange(len(names))[visible(model)]
    n, absent = len(sample.y), np.full(len(names), np.nan)

    def failed(reason: str) -> _Logit:
        return _Logit(absent, absent, failure=reason)

    if len(columns) >= n:
        return failed(
            f"Logit fails: the design is singular, with {len(columns):,} columns for "
            f"{n:,} rows."
        )
    if len(columns) > MAX_COLUMNS or n * len(columns) > MAX_CELLS:
        return failed(
            f"Logit was not tried: it needs the design as a dense {n:,} × "
            f"{len(columns):,} matrix, and the limits are {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells."
        )
    # Standardising leaves the maximum-likelihood fit as it is, and spares Logit the
    # failures that come only from the columns' units.
    Z = standardised(sample, solution.scaling, columns)
    independent = ~null_space(gram(sample, solution.scaling, columns))[0]
    independent &= ~solution.scaling.constant[columns]
    kept, scaling, used = (
        columns[independent],
        solution.scaling,
        np.zeros(len(names), bool),
    )
    used[kept] = True
    separated = separation(
        sample, Fitted(scaling, used, used, solution.coef_std * used)
    )
    if separated.found:
        return failed(
            "Logit fails: the predictors separate the outcome, wholly or in part, so "
            "the likelihood has no maximum and some of its estimates are infinite."
        )
    if (result := _maximum_likelihood(sample, Z[:, independent])) is None:
        return failed("Logit fails: its search for the maximum did not converge.")
    to_units = scaling.to_data_units(np.eye(len(names))[kept])[:, kept].T
    coef, sd = absent.copy(), absent.copy()
    coef[kept] = to_units @ result.params
    sd[kept] = np.sqrt(((to_units @ result.cov_params()) * to_units).sum(axis=1))
    redundant = [names[column] for column in columns[~independent]]
    failure = (
        "Logit fails on the full design, which is singular. It is shown without these "
        f"columns, which the others determine: {listing(redundant)}."
    )
    return _Logit(coef, sd, -result.llf, failure if redundant else None)


def _maximum_likelihood(sample: Sample, Z: Floats) -> Any:
    """statsmodels' result, or None if it did not reach the maximum."""
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        if sample.weights is None:
            likelihood = Logit(sample.y, Z, offset=sample.offset, check_rank=False)
        else:  # Logit takes no weights; the binomial GLM is the same model
            likelihood = GLM(
                sample.y, Z, Binomial(), sample.offset, freq_weights=sample.weights
            )
        try:
            result = likelihood.fit(method="newton", maxiter=MOST_STEPS, disp=False)
            # At a maximum the next step is nil.
            step = result.cov_params() @ likelihood.score(result.params)
        except (np.linalg.LinAlgError, ValueError):
            return None
        return result if np.abs(Z @ step).max() < 1e-3 else None


def _fit_table(model: Model, sample: Sample, logit: _Logit) -> pd.DataFrame:
    solution = model.solution

    def figures(coef: Floats, loss: float, auc: float, brier: float) -> list[float]:
        size = int(np.count_nonzero(coef[1:]))
        return [size, -loss, 1 - loss / solution.null_loss, auc, brier]

    table = {"blogit": figures(solution.coef, solution.loss, *model.apparent)}
    table["Logit"] = [np.nan] * len(FIGURES)
    if not np.isnan(logit.loss):
        coef = np.nan_to_num(logit.coef)
        measures = apparent_of(sample, model.link_at(coef))
        table["Logit"] = figures(coef, logit.loss, *measures)
    return pd.DataFrame(table, index=list(FIGURES))


def _blocks(table: pd.DataFrame, fit: pd.DataFrame, failure: str | None) -> list[Block]:
    fitted = fit["Logit"].notna().all()
    shown = table if fitted else table[table["estimate"] != 0]
    numbers = shown[["estimate", "logit_estimate"]].to_numpy()
    ratios = shown[["odds_ratio", "logit_odds_ratio"]].notna().to_numpy()
    steps = shown["per"].to_numpy()
    stepped = bool((steps != 1).any())
    rows = [
        Row(
            name,
            [
                *map(significant, estimates),
                *["" if per == 1 else significant(per, 1)] * stepped,
                *_ratios(per * estimates, known),
            ],
        )
        for name, estimates, per, known in zip(
            shown.index, numbers, steps, ratios, strict=True
        )
    ]
    header = ["Column", "Estimate", "Logit estimate", *["Per"] * stepped]
    header += ["Odds ratio", "Logit odds ratio"]
    key = ["Per: the number of units that the odds ratios are for, if not 1."] * stepped
    measures = [
        Row(title, ["–" if np.isnan(x) else format(x, form) for x in fit.loc[name]])
        for name, (title, form) in FIGURES.items()
    ]
    caution = (
        "Logit maximises the likelihood of these rows, so its apparent fit flatters "
        "it more. Compare the two on other patients."
    )
    return [
        *([Paragraph(failure)] if failure else []),
        Table(header, rows, key),
        Table(["", "blogit", "Logit"], measures, [caution] if fitted else []),
    ]


def _ratios(estimates: Floats, known: Mask) -> list[str]:
    printed = exponentials(estimates.tolist())
    return [text if has else "–" for text, has in zip(printed, known, strict=True)]
