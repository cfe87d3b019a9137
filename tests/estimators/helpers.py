"""Simulated studies, and each method's conditions written out again in plain NumPy."""

import numpy as np
from scipy.special import expit

from bayeslasso_logit.estimators import Settings, fit
from bayeslasso_logit.matrices import Sample

METHODS = ("orthant", "blogreg", "adaptive")


def study(seed, n=200, p=6, effects=(1.5, -1.0, 0.8)):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    y = 1.0 * (X[:, : len(effects)] @ effects + rng.logistic(size=n) > 0.3)
    return X * rng.uniform(0.5, 3, p) + rng.standard_normal(p), y


def fitted(X, y, method, weights=None, offset=None, **options):
    return fit(Sample(X, y, weights, offset), Settings(method, **options))


def standardised(X):
    return np.column_stack([np.ones(len(X)), (X - X.mean(0)) / X.std(0)])


def smoothed_penalty(w, sigma):
    """Equations (4) and (5), as the paper prints them."""
    return (w.size - np.exp(-(w**2) / (2 * sigma**2)).sum()) * np.log(np.abs(w).sum())


def breach(X, y, solution, offset=0.0):
    """How far the coefficients in data units are from the method's conditions."""
    settings, coef = solution.settings, solution.coef
    scale = X.std(0) if settings.standardize else 1.0
    residual = expit(X @ coef[1:] + coef[0] + offset) - y
    gradient = residual @ (X - X.mean(0) * settings.intercept) / scale
    forced = np.isin(np.arange(1, coef.size), settings.forced)
    free = np.append(gradient[forced], residual.sum() * settings.intercept)
    g, w = gradient[~forced], (coef[1:] * scale)[~forced]
    active, l1_norm = w != 0, np.abs(w).sum()
    if not active.any():
        return np.abs(free).max()
    if settings.method == "adaptive":
        return np.abs(np.append(free, (g * w + 1)[active])).max()
    if settings.method == "blogreg":
        lam = active.sum() / l1_norm
        off = np.where(active, abs(g + lam * np.sign(w)), abs(g) - lam - 1 / l1_norm)
    else:
        bell = np.exp(-(w**2) / (2 * solution.sigma**2))
        lam = (1 - bell).sum() / l1_norm
        fuzzy = np.log(l1_norm) * w * bell / solution.sigma**2
        off = abs(g + lam * np.sign(w) + fuzzy)[active]
    return max(np.abs(free).max(), off.max()) / lam
