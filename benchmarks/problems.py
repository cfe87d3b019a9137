"""Awkward simulated problems, and a slow, independent solution to judge them by."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

KINDS = (
    "signal",
    "weak",
    "noise",
    "near-copies",
    "heavy tails",
    "separation",
    "binary",
)


def simulate(
    seed: int, rows: int = 5000, columns: int = 2000
) -> tuple[str, np.ndarray, np.ndarray]:
    """A problem of 10 to `rows` rows and 1 to `columns` columns, evenly in the log."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    n = round(np.exp(rng.uniform(np.log(10), np.log(rows))))
    p = round(np.exp(rng.uniform(0, np.log(columns))))
    X = rng.standard_normal((n, p)) + rng.choice([0, 0.7]) * rng.standard_normal((n, 1))
    if kind == "near-copies":
        twins = rng.integers(p, size=p // 2)
        X[:, : p // 2] = X[:, twins] + 10 ** rng.uniform(-4, -1) * X[:, : p // 2]
    elif kind == "heavy tails":
        X = rng.standard_t(rng.choice([1, 2, 3]), (n, p))
    elif kind == "binary":
        X = (rng.random((n, p)) < 10 ** rng.uniform(-2.3, -0.3, p)).astype(float)
    effects = np.zeros(p)
    k = rng.integers(1, min(p, 10) + 1)
    size = {"weak": 2 / np.sqrt(n), "noise": 0}.get(kind, 1)
    effects[rng.choice(p, k, replace=False)] = size * rng.standard_normal(k)
    latent = X @ effects + (kind != "separation") * rng.logistic(size=n)
    events = max(1, round(n * rng.choice([0.05, 0.2, 0.5])))
    y = np.zeros(n)
    y[np.argsort(latent)[-events:]] = 1
    return kind, X * 10 ** rng.uniform(-2, 2, p) + rng.standard_normal(p), y


def unit(X: np.ndarray) -> np.ndarray:
    """Each column's SD, but at most three times its SD after winsorising."""
    tail, ordered = int(max(0.025 * len(X), 1)), np.sort(X, axis=0)
    low, high = ordered[tail], ordered[-1 - tail]
    capped = np.minimum(X.std(0), 3 * X.clip(low, high).std(0))
    return np.where((high > low) & (len(X) >= 8), capped, X.std(0))


def standardise(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns in their units, without constants and copies, and their places in X."""
    kept = np.flatnonzero(np.ptp(X, axis=0) > 0)
    Z = (X[:, kept] - X[:, kept].mean(0)) / X[:, kept].std(0)
    leading = Z[np.argmax(np.abs(Z) > 1e-3, axis=0), np.arange(len(kept))]
    rounded = np.round(Z * np.sign(leading), 8) + 0.0
    seen: dict[bytes, int] = {}
    for j, column in enumerate(rounded.T):
        seen.setdefault(column.tobytes(), j)
    first = list(seen.values())
    kept = kept[first]
    return Z[:, first] * (X[:, kept].std(0) / unit(X[:, kept])), kept


def breach(
    Z: np.ndarray, y: np.ndarray, risk: np.ndarray, w: np.ndarray, lam: float
) -> float:
    """The largest breach of the lasso's optimality conditions, relative to λ."""
    gradient = Z.T @ (risk - y)
    off = np.where(w != 0, np.abs(gradient + lam * np.sign(w)), np.abs(gradient) - lam)
    return float(max(off.max(initial=0), abs((risk - y).sum())) / lam)


def outcome(link: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw events from log-odds."""
    return (rng.random(link.size) < expit(link)).astype(float)


def tall(
    n: int, p: int, seed: int = 0, rare: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns, a fifth with effects. A share `rare` are rare 0/1."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X += 0.5 * rng.standard_normal((n, 1))
    effects = (rng.random(p) < 0.2) * rng.standard_normal(p) * 3 / np.sqrt(p)
    for j in range(round(rare * p)):
        X[:, j] = rng.random(n) < 10 ** rng.uniform(-3, -1.5)
        effects[j] *= np.sqrt(p) / 3
    return X, outcome(X @ effects - 1, rng)


def codes(
    n: int, p: int, density: float, seed: int = 0, skew: float = 0
) -> tuple[Any, np.ndarray]:
    """Sparse indicators, 5% with effects. `skew` makes some codes and rows busier."""
    rng = np.random.default_rng(seed)
    count = round(n * p * density)
    rows, columns = (
        rng.choice(size, count, p=(busy := rng.lognormal(0, spread, size)) / busy.sum())
        for size, spread in ((n, skew / 2), (p, skew))
    )
    X = sparse.csc_matrix(
        (np.ones(count), (rows.astype(np.int32), columns.astype(np.int32))), (n, p)
    )
    X.data[:] = 1
    effects = (rng.random(p) < 0.05) * rng.standard_normal(p)
    return X, outcome(X @ effects - 1.5, rng)
