"""The result of a fit. Each method delegates, and nothing is computed until asked."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from .analysis import coefficients, prediction
from .analysis.inclusion import inclusion
from .analysis.statistics import statistics, whole
from .console import for_stdout
from .estimators import DEFAULT
from .model import Model
from .reporting.numbers import counted, significant
from .reporting.prior import Prior, prior_of
from .reporting.selection import Selected
from .solvers import Step

if TYPE_CHECKING:
    from .reporting.comparison import Comparison
    from .reporting.summary import Summary
    from .validation import Validation


class BlogitResults:
    """A fitted sparse Bayesian logistic regression, from `blogit` or `fit_matrix`.

    Examples
    --------
    >>> from bayeslasso_logit import blogit, dataset
    >>> res = blogit("died ~ .", dataset("heart_failure"))
    >>> res
    <BlogitResults: died ~ .; 299 rows, 96 events; ... of 11 columns nonzero; λ = ...>
    >>> "ejection_fraction" in res.selected
    True
    """

    __slots__ = ("_model",)

    def __init__(self, model: Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        design, solution = self._model.design, self._model.solution
        formula = " ".join((design.formula or "matrix").split())
        slopes = solution.coef[1:]
        parts = [
            formula if len(formula) <= 40 else f"{formula[:37]}...",
            f"{counted(self.nobs, 'row')}, {counted(solution.scaling.events, 'event')}",
            f"{(slopes != 0).sum():,} of {counted(len(slopes), 'column')} nonzero",
        ]
        if self._model.solution.prior_kind != "adaptive":
            parts.append(f"λ = {significant(self.lam)}")
        if solution.settings.method != DEFAULT:
            parts.append(solution.settings.method)
        if not self.converged:
            parts.append("NOT CONVERGED")
        return for_stdout(f"<BlogitResults: {'; '.join(parts)}>")

    @property
    def params(self) -> pd.Series:
        """Log odds for every column, in the data's own units, with exact zeros."""
        return coefficients.by_column(self._model, self._model.solution.coef, "params")

    @property
    def params_std(self) -> pd.Series:
        """The coefficients per unit of each standardised column: its SD, as a rule."""
        coef = self._model.solution.coef_std
        return coefficients.by_column(self._model, coef, "params_std")

    @property
    def selected(self) -> Selected:
        """A list of the nonzero columns' names, without the intercept.

        Its `terms` groups them, and printing it also names reference levels.
        """
        return Selected(self._model)

    @property
    def lam(self) -> float:
        """The penalty λ; infinite when the data support no predictor."""
        return float(self._model.solution.lam)

    @property
    def n_hat(self) -> float:
        """N̂ = Σ (1 − exp(−w²/2σ²)), the effective number of penalised weights."""
        return self._model.solution.n_hat

    @property
    def n_nonzero(self) -> int:
        """N, the number of nonzero penalised coefficients."""
        return self._model.solution.n_nonzero

    @property
    def sigma(self) -> float:
        """σ, the size below which a weight hardly counts towards N̂."""
        return self._model.solution.sigma

    @property
    def criterion(self) -> float:
        """The smoothed criterion Q̂ = L + N̂·log R at the estimate."""
        return self._model.solution.criterion

    @property
    def llf(self) -> float:
        """The log-likelihood at the estimate."""
        return -self._model.solution.loss

    @property
    def llnull(self) -> float:
        """The log-likelihood with only the intercept and the offset."""
        return -self._model.solution.null_loss

    @property
    def nobs(self) -> float:
        """The number of rows used, each counted as often as its weight says."""
        return whole(self._model.solution.scaling.nobs)

    @property
    def event(self) -> Any:
        """The value of the outcome whose risk is modelled."""
        return self._model.design.event

    @property
    def converged(self) -> bool:
        """Whether the optimality conditions were checked and hold."""
        return self._model.solution.converged

    @property
    def n_iter(self) -> int:
        """The number of steps that the solver took."""
        return self._model.solution.n_iter

    @property
    def history(self) -> pd.DataFrame:
        """A row for each step, with λ, L, N̂, N, R and the violation of optimality."""
        steps = list(self._model.solution.history)
        index = pd.RangeIndex(len(steps), name="step")
        return pd.DataFrame(steps, index=index, columns=list(Step._fields))

    @property
    def prior(self) -> Prior:
        """The implied prior. It prints its formula, and has `logpdf` and `lam`."""
        return prior_of(self._model)

    @property
    def inclusion(self) -> pd.Series:
        """P(effect), the probability that a term has any effect, highest first.

        A spline has one for its straight line and one for its curve.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> res = blogit("died ~ rcs(age, 4) + smoking", dataset("heart_failure"))
        >>> res.inclusion.index[0], bool(res.inclusion["smoking"] < 0.7)
        ('rcs(age, 4): line', True)
        """
        return inclusion(self._model)

    @property
    def bse(self) -> pd.Series:
        """The posterior standard deviations, indexed like `params`."""
        sd = self._model.require_posterior().sd
        return coefficients.by_column(self._model, sd, "bse")

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Credible limits for every coefficient, given that its term has an effect.

        Parameters
        ----------
        alpha : float
            The posterior probability outside the interval.

        Returns
        -------
        DataFrame
            `conf_low` and `conf_high`, indexed like `params`.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> res = blogit("died ~ age", dataset("heart_failure"))
        >>> res.conf_int().loc["age"].round(2).tolist()
        [0.02, 0.07]
        """
        return coefficients.conf_int(self._model, alpha)

    def summary(self, *, all: bool = False, level: float = 0.95) -> Summary:
        """The data, the odds ratios, the prior, diagnostics and notes.

        Parameters
        ----------
        all : bool
            Also give a row to each coefficient that was set to zero.
        level : float
            The probability inside the credible intervals.

        Returns
        -------
        Summary
            Prints as text and renders in notebooks. It has `as_text()`, `as_html()`
            and `as_latex()`.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> print(blogit("died ~ age", dataset("heart_failure")).summary())
        Sparse Bayesian logistic regression
        ...
        """
        from .reporting.summary import summarise

        return summarise(self._model, all, level)

    def tidy(
        self, *, exponentiate: bool = False, all: bool = False, level: float = 0.95
    ) -> pd.DataFrame:
        """A row for the intercept and each nonzero coefficient, as in R's broom.

        Parameters
        ----------
        exponentiate : bool
            Give exp of the estimate and its limits. `std_error` stays on the log scale.
        all : bool
            Include the coefficients that were set to zero.
        level : float
            The probability inside the credible intervals.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> list(blogit("died ~ age", dataset("heart_failure")).tidy())
        ['term', 'estimate', 'std_error', 'conf_low', 'conf_high', 'prob_positive',
         'prob_effect']
        """
        return coefficients.tidy(self._model, exponentiate, all, level)

    def glance(self) -> pd.DataFrame:
        """One row of fit statistics. Its `auc` and `brier` are apparent.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> blogit("died ~ age", dataset("heart_failure")).glance()[["nobs", "events"]]
           nobs  events
        0   299      96
        """
        return pd.DataFrame([statistics(self._model)])

    def predict(
        self,
        new: Any = None,
        *,
        kind: str = "risk",
        interval: bool = False,
        level: float = 0.95,
    ) -> Any:
        """One prediction for each row, under the row's own index.

        Parameters
        ----------
        new : frame, dict or matrix, optional
            The training data by default. Variables are matched by name, and those
            that the model set to zero are not needed. A Dask frame gives a lazy result.
        kind : {"risk", "link", "class"}
            The probability of the event, its log odds, or the likelier outcome.
        interval : bool
            Add credible limits, as the columns `conf_low` and `conf_high`.
        level : float
            The probability inside those limits.

        Returns
        -------
        Series or DataFrame
            Missing for a row that the fit dropped, or that lacks a needed value. If the
            fit imputed, such a row's risk is averaged over what the value may be.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> res = blogit("died ~ age", dataset("heart_failure"))
        >>> res.predict({"age": [50, None, 80]}).round(1).tolist()
        [0.2, nan, 0.5]
        """
        return prediction.predict(self._model, new, kind, level if interval else None)

    def compare(self) -> Comparison:
        """This fit beside statsmodels' unpenalised `Logit` on the same design.

        Returns
        -------
        Comparison
            Prints both fits. `table` has the coefficients, `fit` the size and fit of
            each model, and `failure` says why `Logit` failed, if it did.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> both = blogit("died ~ age", dataset("heart_failure")).compare()
        >>> both.table.loc["age", ["estimate", "logit_estimate"]].round(3).tolist()
        [0.044, 0.047]
        """
        from .reporting.comparison import compare

        return compare(self._model)

    def posterior(self, draws: int = 4000, *, seed: int = 0) -> pd.DataFrame:
        """Draws from the posterior behind the intervals, with its exact zeros.

        Parameters
        ----------
        draws : int
            The number of draws.
        seed : int
            The same seed gives the same draws.

        Returns
        -------
        DataFrame
            The columns of `params`, indexed by `chain` and `draw`. ArviZ reads its
            `to_xarray()`.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> draws = blogit("died ~ age", dataset("heart_failure")).posterior(40)
        >>> list(draws.index.names), list(draws)
        (['chain', 'draw'], ['Intercept', 'age'])
        """
        return coefficients.draws(self._model, draws, seed)

    def validate(
        self,
        method: str = "bootstrap",
        *,
        n: int = 200,
        seed: int = 0,
        groups: Any = None,
        n_jobs: int = 1,
    ) -> Validation:
        """Estimate performance on new patients by repeating the whole fit.

        `report` and `save` include the latest result.

        Parameters
        ----------
        method : {"bootstrap", "cv", "loo"}
            The bootstrap, repeated stratified cross-validation, or leave-one-out.
            The bootstrap gives way to cross-validation where it would flatter.
        n : int
            The number of refits. Leave-one-out takes one for each row or group.
        seed : int
            The same seed gives the same result for any `n_jobs`.
        groups : str or array, optional
            A column, such as a patient's or a centre's id, whose rows stay together.
        n_jobs : int
            The number of joblib workers.

        Returns
        -------
        Validation
            `table` has the measures, and `selection` how often each term was kept.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> res = blogit("died ~ .", dataset("heart_failure"))
        >>> auc = res.validate(n=20).table.loc["auc"]
        >>> bool(auc["corrected"] < auc["apparent"])
        True
        """
        from .validation import validate

        training = self._model.require_rows("validate()")
        self._model.validation = validate(
            training,
            self._model.solution,
            self._model.link,
            method=method,
            n=n,
            seed=seed,
            groups=groups,
            n_jobs=n_jobs,
        )
        return self._model.validation

    def evaluate(self, new: Any, *, by: Any = None) -> pd.DataFrame:
        """Discrimination and calibration, with intervals, on data with outcomes.

        Parameters
        ----------
        new : frame
            Patients that the model has not seen.
        by : str, optional
            A column whose values define subgroups.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> patients = dataset("heart_failure")
        >>> res = blogit("died ~ .", patients[::2])
        >>> "auc" in res.evaluate(patients[1::2]).index
        True
        """
        from .validation import evaluate

        return evaluate(self._model.risk_model, new, by)

    def plot(self, kind: str, ax: Any = None, **options: Any) -> Any:
        """Draw a figure with matplotlib, and return its Axes.

        Parameters
        ----------
        kind : str
            "forest", "path", "prior", "roc", "calibration", "decision", "stability",
            "effect", "nomogram" or "imputation".
        ax : Axes, optional
            Where to draw. A new figure by default.
        **options
            `labels` for any kind; `all`, `level`, `top` for "forest"; `term`, `by`,
            `level` for "effect"; `new` for "roc", "calibration" and "decision";
            `top` for "imputation".

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> ax = blogit("died ~ .", dataset("heart_failure")).plot("roc")
        """
        from .reporting.plots import draw

        return draw(kind, self._model, ax, **options)

    def equation(self) -> str:
        """The risk equation, as arithmetic that can be done by hand or run as Python.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> print(blogit("died ~ age", dataset("heart_failure")).equation())
        link = (
            -3.4...
            + 0.04... * age
        )
        risk = 1 / (1 + exp(-link))
        """
        from .reporting.equation import equation

        return equation(self._model)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        labels: Mapping[str, str] | None = None,
        title: str | None = None,
    ) -> None:
        """Write what a journal asks of a prediction model to one file.

        It holds the methods, the participants, the odds ratios, the prior, the latest
        result of `validate()`, figures and the equation.

        Parameters
        ----------
        path : path
            Ends in ".html" for a self-contained page, or in ".docx" for Word.
        labels : mapping, optional
            What to call variables, as in ``{"age": "Age, years"}``.
        title : str, optional
            The document's title.

        Examples
        --------
        >>> from bayeslasso_logit import blogit, dataset
        >>> res = blogit("died ~ .", dataset("heart_failure"))
        >>> res.report("model.docx", labels={"age": "Age, years"})  # doctest: +SKIP
        """
        from .reporting.report import write_report

        write_report(self._model, path, labels or {}, title)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON that holds no patient's row. `load` reads it back.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from bayeslasso_logit import blogit, dataset, load
        >>> res = blogit("died ~ age", dataset("heart_failure"))
        >>> with TemporaryDirectory() as folder:
        ...     res.save(f"{folder}/model.json")
        ...     load(f"{folder}/model.json").params.equals(res.params)
        True
        """
        from .storage import write

        write(self._model, path)
