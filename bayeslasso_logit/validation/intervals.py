"""Limits for a corrected measure, to cover the fitted model's true performance."""

import math

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, stdtrit

from ..matrices import Floats
from .measures import AUC, BRIER, LOG_LOSS, TAIL, measure, with_intervals
from .patients import Clusters
from .ranking import ranks
from .refits import Study

# A standard error that takes the predictions as given is too small where the model is
# unstable (Bates, Hastie and Tibshirani). These were fitted to simulated studies.
GROWTH, MOST_INFLATION = 0.35, 2.4
GROUP_DRAWS = 200


def errors(link: Floats, y: Floats, weights: Floats) -> Floats:
    """The measures' standard errors, each on the scale of its limits."""
    value, error, low, high = with_intervals(link, y, weights).T
    if math.isnan(error[AUC]):  # all pairs are ordered alike, which gives one limit
        error[AUC] = (high[AUC] - low[AUC]) / 2
        value[AUC] = (high[AUC] + low[AUC]) / 2
    return _scaled(error, value)


def _scaled(error: Floats, value: Floats) -> Floats:
    with np.errstate(all="ignore"):
        error[AUC] /= value[AUC] * (1 - value[AUC])
        error[[BRIER, LOG_LOSS]] /= value[[BRIER, LOG_LOSS]]
    return error


def limits(study: Study, corrected: Floats, error: Floats, candidates: int) -> Floats:
    """95% limits: on the logit scale for the AUC, and on the log scale for losses."""
    patients, y = study.patients, study.sample.y
    rarer = float(min(patients.weights @ y, patients.weights @ (1 - y)))
    error = error * min(1 + GROWTH * math.log1p(4 * candidates / rarer), MOST_INFLATION)
    total, losses = patients.weights.sum(), [BRIER, LOG_LOSS]
    # Where the risks hardly vary, what remains is the χ² error of the coefficients.
    size = min(1 + study.solution.n_nonzero, rarer / 4)
    chance = (
        np.array([2 * rarer / total * (1 - rarer / total), 1])
        * math.sqrt(2 * size)
        / total
    )
    error[losses] = np.hypot(error[losses], chance / corrected[losses].clip(1e-300))
    freedom = total - 1
    if isinstance(patients, Clusters):
        error, freedom = error * _design_effect(study), len(patients) - 1
    reach = np.outer(error, [1, -1]) * stdtrit(max(freedom, 1), TAIL)
    found = corrected[:, None] + reach
    edge = 0.5 / (rarer + 1)  # an AUC of 1 still has a lower limit
    found[AUC] = expit(logit(np.clip(corrected[AUC], edge, 1 - edge)) + reach[AUC])
    found[AUC] = min(found[AUC, 0], corrected[AUC]), max(found[AUC, 1], corrected[AUC])
    found[losses] = corrected[losses, None] * np.exp(reach[losses].clip(-50, 50))
    found[BRIER] = found[BRIER].clip(max=1)
    return np.asarray(found)


def _design_effect(study: Study) -> Floats:
    """How much more the measures vary when groups are drawn than when patients are."""
    link, y, weights = study.link, study.sample.y, study.patients.weights
    rank, random = ranks(link), np.random.default_rng(study.seed)
    draws = (study.patients.draw(random)[0] for _ in range(GROUP_DRAWS))
    values = pd.DataFrame(measure(link, y, drawn, rank) for drawn in draws)
    # Quantiles, since the slope of a draw that is nearly separated has no bound.
    low, high = values.quantile([ndtr(-1), ndtr(1)]).to_numpy()
    with np.errstate(all="ignore"):
        ratio = (high - low) / 2 / with_intervals(link, y, weights)[:, 1]
    return np.fmax(np.where(np.isfinite(ratio), ratio, 1), 1)
