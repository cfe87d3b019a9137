"""The eight classifiers of the experiment. Each learns from its training fold alone."""

import json
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from fastrvm import RVC
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from bayeslasso_logit import fit_matrix

from . import harness

INNER_FOLDS = 5
COSTS = 10.0 ** np.arange(-4, 2)
RVM_ROWS = 800  # its kernel has a column for each row


class Trained(NamedTuple):
    risk: Callable[[np.ndarray], np.ndarray]
    size: int
    converged: bool = True


class Fold(NamedTuple):
    risk: np.ndarray  # of the held-out rows
    size: int
    seconds: float
    converged: bool = True


def ours(X: np.ndarray, y: np.ndarray, **options: Any) -> Trained:
    res = fit_matrix(X, y, **options)
    return Trained(res.predict, res.n_nonzero, res.converged)


def logistic(X: np.ndarray, y: np.ndarray) -> Trained:
    plain = LogisticRegression(C=np.inf, max_iter=1000)
    model = make_pipeline(StandardScaler(), plain).fit(X, y)
    size = np.count_nonzero(plain.coef_)
    return Trained(lambda new: model.predict_proba(new)[:, 1], size)


def svm(X: np.ndarray, y: np.ndarray) -> Trained:
    """C by inner cross-validation, whose scores also give Platt's sigmoid."""
    # Rotating wide data into the span of their rows changes nothing but the time.
    rotation = [PCA(svd_solver="full")] * (X.shape[1] > len(X))
    prepare = make_pipeline(StandardScaler(), *rotation)
    Z, scores = prepare.fit_transform(X), np.empty((len(COSTS), len(y)))
    for train, test in StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=0).split(
        Z, y
    ):
        for row, cost in zip(scores, COSTS, strict=True):
            machine = LinearSVC(C=cost, dual=False).fit(Z[train], y[train])
            row[test] = machine.decision_function(Z[test])
    sigmoids = [platt(row, y) for row in scores]
    best = int(np.argmin([loss for _, loss in sigmoids]))
    machine = LinearSVC(C=COSTS[best], dual=False).fit(Z, y)

    def risk(new: np.ndarray) -> np.ndarray:
        score = machine.decision_function(prepare.transform(new))
        return sigmoids[best][0].predict_proba(score[:, None])[:, 1]

    return Trained(risk, np.sum((2 * y - 1) * machine.decision_function(Z) < 1))


def platt(score: np.ndarray, y: np.ndarray) -> tuple[LogisticRegression, float]:
    """A sigmoid fitted to Platt's softened targets, and its loss."""
    target = np.where(y, 1 - 1 / (y.sum() + 2), 1 / (len(y) - y.sum() + 2))
    both, share = np.tile(score, 2)[:, None], np.append(1 - target, target)
    sigmoid = LogisticRegression(C=np.inf, solver="newton-cholesky")
    sigmoid.fit(both, np.repeat([0, 1], len(y)), share)
    return sigmoid, -share @ sigmoid.predict_log_proba(score[:, None]).T.ravel()


def rvm(X: np.ndarray, y: np.ndarray) -> Trained:
    rows = np.random.default_rng(0).permutation(len(y))[:RVM_ROWS]
    machine = RVC(kernel="linear", fit_intercept=True)
    model = make_pipeline(StandardScaler(), machine).fit(X[rows], y[rows])
    return Trained(lambda new: model.predict_proba(new)[:, 1], len(machine.relevance_))


def each_fold(
    train: Callable[..., Trained], X: np.ndarray, y: np.ndarray, tests: list[np.ndarray]
) -> list[Fold]:
    folds = []
    for test in tests:
        rows = np.delete(X, test, axis=0), np.delete(y, test)
        with warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            risk, size, converged = train(*rows)
            seconds = time.process_time() - start
            folds.append(Fold(np.asarray(risk(X[test])), size, seconds, converged))
    return folds


def lasso(X: np.ndarray, y: np.ndarray, tests: list[np.ndarray]) -> list[Fold]:
    study = {
        "y": y.tolist(),
        "tests": [t.tolist() for t in tests],
        "inner": INNER_FOLDS,
    }
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "X.bin"))
        Path(folder, "study.json").write_text(json.dumps(study))
        folds = harness.rscript("experiment.R", folder)
    return [Fold(np.array(f["risk"]), f["size"], f["seconds"]) for f in folds]


MODELS: dict[str, Callable[..., list[Fold]]] = {
    "smooth": partial(each_fold, ours),
    "orthant": partial(each_fold, partial(ours, method="orthant")),
    "blogreg": partial(
        each_fold, partial(ours, method="blogreg", tol=1e-3, max_iter=10**6)
    ),
    "adaptive": partial(each_fold, partial(ours, method="adaptive")),
    "Logistic": partial(each_fold, logistic),
    "CV lasso": lasso,
    "SVM": partial(each_fold, svm),
    "RVM": partial(each_fold, rvm),
}
