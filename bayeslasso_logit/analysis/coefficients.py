"""The one table of numbers behind `tidy`, the summary, the report and the figures."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import check_share, listing, warn
from ..matrices import Floats, Indices
from ..model import Model
from ..posterior import gibbs


@dataclass(frozen=True, slots=True)
class Coefficients:
    """Log odds in the data's units, with an entry for each of `columns`.

    All but `estimate` are NaN where there is no posterior, or the column was left out.
    """

    columns: Indices
    estimate: Floats
    low: Floats
    high: Floats
    sd: Floats
    prob_positive: Floats


def visible(model: Model) -> slice:
    """The column numbers that users see: a model without an intercept hides slot 0."""
    return slice(0 if model.design.intercept else 1, None)


def by_column(model: Model, values: Floats, name: str) -> pd.Series:
    """One value a coefficient, under the columns' names."""
    shown = visible(model)
    return pd.Series(values[shown], model.design.columns[shown], name=name, copy=True)


def coefficients(model: Model, all: bool = False, level: float = 0.95) -> Coefficients:
    """The intercept, forced-in and nonzero coefficients, or `all` of them."""
    check_share("level", level, 0.95)
    solution, posterior = model.solution, model.posterior
    shown = (solution.coef != 0) | solution.free | bool(all)
    shown[0] = model.design.intercept
    columns = np.flatnonzero(shown)
    estimate = solution.coef[columns]
    if isinstance(posterior, str):
        absent = np.full(len(columns), np.nan)
        return Coefficients(columns, estimate, absent, absent, absent, absent)
    low, high = posterior.limits(level, columns)
    if model.solution.prior_kind == "adaptive":
        # The nulls that it keeps are the extreme ones, which plain limits miss.
        chosen = solution.penalised[columns] & (estimate != 0)
        adjusted = 1 - (1 - level) * solution.n_nonzero / solution.penalised.sum()
        low[chosen], high[chosen] = posterior.limits(adjusted, columns[chosen])
    sd, prob_positive = posterior.sd[columns], posterior.prob_positive[columns]
    return Coefficients(columns, estimate, low, high, sd, prob_positive)


def opened(model: Model, table: Coefficients) -> Coefficients:
    """The table with an infinite limit wherever only the prior sets one."""
    found = model.separation
    if not (found.no_lower or found.no_upper):
        return table
    return replace(
        table,
        low=np.where(np.isin(table.columns, found.no_lower), -np.inf, table.low),
        high=np.where(np.isin(table.columns, found.no_upper), np.inf, table.high),
    )


def tidy(model: Model, exponentiate: bool, all: bool, level: float) -> pd.DataFrame:
    """The coefficients in the columns of R's broom."""
    table = coefficients(model, all, level)
    found = model.separation
    if unbounded := sorted({*found.no_lower, *found.no_upper} & {*table.columns}):
        names = listing([model.design.columns[column] for column in unbounded])
        warn(
            f"The data cannot bound {names}: the size and one limit come from the "
            "prior alone. Report the other limit only, as summary() does."
        )
    values = np.array([table.estimate, table.low, table.high])
    with np.errstate(over="ignore"):
        estimate, low, high = np.exp(values) if exponentiate else values
    return pd.DataFrame(
        {
            "term": [model.design.columns[column] for column in table.columns],
            "estimate": estimate,
            "std_error": table.sd,
            "conf_low": low,
            "conf_high": high,
            "prob_positive": table.prob_positive,
        }
    )


def conf_int(model: Model, alpha: float) -> pd.DataFrame:
    """The credible limits of every coefficient."""
    check_share("alpha", alpha, 0.05)
    model.require_posterior()
    table = coefficients(model, True, 1 - alpha)
    return pd.DataFrame(
        {"conf_low": table.low, "conf_high": table.high},
        index=model.design.columns[visible(model)],
    )


def draws(model: Model, number: int, seed: int) -> pd.DataFrame:
    """Gibbs draws of every coefficient, by chain and draw."""
    sample = model.require_rows("posterior()").sample
    shown = visible(model)
    values = gibbs(sample, model.solution, number, seed)[:, :, shown]
    chains, length, size = values.shape
    index = pd.MultiIndex.from_product(
        [range(chains), range(length)], names=["chain", "draw"]
    )
    return pd.DataFrame(values.reshape(-1, size), index, model.design.columns[shown])
