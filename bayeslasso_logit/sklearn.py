"""The fit as a scikit-learn classifier."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit

from .api import fit_matrix
from .errors import BlogitError, check_choice, listing
from .matrices import Floats, risk_of
from .results import BlogitResults
from .runtime import require

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import type_of_target  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["BlogitClassifier"]


class BlogitClassifier(ClassifierMixin, BaseEstimator):
    """Sparse Bayesian logistic regression for two classes, with nothing to tune.

    Parameters
    ----------
    method, lam, sigma, standardize, tol, max_iter
        As for `bayeslasso_logit.blogit`.
    force : list of str or int
        Names, or positions from 0, of features that stay in, unpenalised.
    groups : list, optional
        A label for each feature. Features with one label are selected together.
    missing : {"raise", "impute"}
        Whether NaN in X is an error, or is handled by multiple imputation.
    imputations, seed
        As for `bayeslasso_logit.blogit`.

    Attributes
    ----------
    classes_ : array of shape (2,)
        The labels, sorted. The second is the event.
    coef_ : array of shape (1, n_features)
        Log odds in the features' own units, with exact zeros.
    coef_std_ : array of shape (1, n_features)
        The same on the standardised scale, where features can be ranked.
    intercept_, n_iter_ : arrays of shape (1,)
    lam_ : float
        The penalty λ that the fit arrived at.
    results_ : BlogitResults
        The summary, intervals, validation and figures. A pickled or copied estimator
        holds no training row, and its results are those of a saved model.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> from bayeslasso_logit import dataset
    >>> patients = dataset("heart_failure")
    >>> X, y = patients[["age", "ejection_fraction"]], patients["died"]
    >>> BlogitClassifier().fit(X, y).coef_.round(2).tolist()
    [[0.05, -0.06]]
    """

    # Without this, SelectFromModel would keep only coefficients above their mean.
    penalty = "l1"

    def __init__(
        self,
        *,
        method: str = "smooth",
        force: Iterable[str | int] = (),
        groups: Any = None,
        missing: str = "raise",
        imputations: int | None = None,
        seed: int = 0,
        lam: float | None = None,
        sigma: float | None = None,
        standardize: bool = True,
        tol: float = 1e-6,
        max_iter: int | None = None,
    ) -> None:
        self.method = method
        self.force = force
        self.groups = groups
        self.missing = missing
        self.imputations = imputations
        self.seed = seed
        self.lam = lam
        self.sigma = sigma
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit dense or sparse X. Weights are frequencies: 2 means the row twice."""
        check_choice("missing", self.missing, ("raise", "impute"))
        matrix, labels = validate_data(self, X, y, dtype=np.float64, **self._accepted)
        classes = _two_classes(labels)
        if hasattr(self, "feature_names_in_"):
            if isinstance(matrix, np.ndarray):
                index = X.index if isinstance(X, pd.DataFrame) else None
                X = pd.DataFrame(matrix, index, self.feature_names_in_, copy=False)
            matrix = X
        results = fit_matrix(
            matrix,
            np.asarray(labels == classes[1]),
            method=self.method,
            force=self.force,
            groups=self.groups,
            missing=self.missing,
            imputations=self.imputations,
            seed=self.seed,
            weights=None if sample_weight is None else _weights(sample_weight),
            lam=self.lam,
            sigma=self.sigma,
            standardize=self.standardize,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        self.results_ = _relabelled(results, getattr(y, "name", None), classes)
        solution = results._model.solution
        self.classes_, self.lam_ = classes, float(solution.lam)
        self.coef_ = solution.coef[None, 1:].copy()
        self.coef_std_ = solution.coef_std[None, 1:].copy()
        self.intercept_ = solution.coef[:1].copy()
        self.n_iter_ = np.array([max(solution.n_iter, 1)])
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`."""
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, reset=False, **self._accepted)
        link: Floats = X @ self.coef_[0] + self.intercept_[0]
        if (rows := np.flatnonzero(np.isnan(link))).size:
            link[rows] = self.results_.predict(X[rows], kind="link")
        return link

    @property
    def _accepted(self) -> dict[str, Any]:
        finite = "allow-nan" if self.missing == "impute" else True
        return {"accept_sparse": ["csr", "csc"], "ensure_all_finite": finite}

    def predict(self, X: Any) -> Any:
        """The likelier class."""
        likelier = self.decision_function(X) > 0
        return self.classes_.take(likelier)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return risk_of(np.outer([-1, 1], self.decision_function(X))).T

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, finite however small the probability."""
        return log_expit(np.outer([-1, 1], self.decision_function(X))).T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        # Pickles are passed around as models, so they must not carry the patients.
        state = dict(super().__getstate__())
        if "results_" in state:
            state["results_"] = model = self.results_._model.without_rows()
            state["coef_std_"] = BlogitResults(model).params_std.to_numpy()[None, 1:]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "results_" in state:
            state["results_"] = BlogitResults(state["results_"])
        super().__setstate__(state)


def _two_classes(labels: Any) -> Any:
    """The sorted labels. The errors open with the words that scikit-learn looks for."""
    classes = pd.unique(labels)
    kind = type_of_target(classes, input_name="y", raise_unknown=True)
    if kind != "binary":
        raise BlogitError(
            f"Only binary classification is supported. y is {kind}, with the values "
            f"{listing(classes)}. Recode it, or use OneVsRestClassifier."
        )
    if len(classes) < 2:
        raise BlogitError(f"y has only one class, {classes[0]}. A fit needs two.")
    return np.sort(classes)


def _relabelled(results: BlogitResults, name: Any, classes: Any) -> BlogitResults:
    """Name the outcome afterwards: the fit would tidy labels that must stay apart."""
    model, (non_event, event) = results._model, classes.tolist()
    outcome = name if isinstance(name, str) else "y"
    design: Any = model.design
    design = replace(design, outcome=outcome, event=event, non_event=non_event)
    training = replace(model.require_rows("fit()"), design=design)
    return BlogitResults(replace(model, design=design, training=training))


def _weights(sample_weight: Any) -> Floats:
    """By position, as everywhere in scikit-learn, whatever index they have."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if not weights.any():
        raise BlogitError("sample_weight is zero for every row, so none can be fitted.")
    return weights
