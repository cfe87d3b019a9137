"""Simulated studies with factors, splines and interactions, and a judge of their fits.

The judge forms each part's basis from its definition, in plain NumPy.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import expit

from . import problems

KINDS = ("signal", "weak", "noise", "near-copies", "heavy tails", "separation", "rare")


class Study(NamedTuple):
    """A frame with the outcome `y`. Splines are cubic polynomials, of numbers x…"""

    kind: str
    frame: pd.DataFrame
    curved: list[str]
    pairs: list[tuple[str, str]]

    @property
    def formula(self) -> str:
        def spelt(name: str) -> str:
            return f"poly({name}, 3)" if name in self.curved else name

        mains = [spelt(name) for name in self.frame.columns[1:]]
        pairs = [f"{spelt(a)}:{spelt(b)}" for a, b in self.pairs]
        return "y ~ " + " + ".join(mains + pairs)


def simulate(seed: int, rows: int = 3000, variables: int = 40) -> Study:
    """A study of 30 to `rows` patients and 2 to `variables` variables."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    n = round(np.exp(rng.uniform(np.log(30), np.log(rows))))
    p = round(np.exp(rng.uniform(np.log(2), np.log(variables))))
    U = rng.standard_normal((n, p)) + rng.choice([0, 0.7]) * rng.standard_normal((n, 1))
    if kind == "near-copies":
        U[:, 1::2] = U[:, :-1:2] + 10 ** rng.uniform(-2, -0.5) * U[:, 1::2]
    columns, curved, latent = {}, [], np.zeros(n)
    size = {"weak": 2 / math.sqrt(n), "noise": 0}.get(kind, 1)
    for j, u in enumerate(U.T):
        effect = size * rng.standard_normal() * (j < 5)
        if rng.random() < 0.45:
            shares = rng.dirichlet([0.3 if kind == "rare" else 3] * rng.integers(2, 9))
            codes = np.quantile(u, shares.cumsum()[:-1].clip(0.02, 0.98)).searchsorted(
                u
            )
            columns[f"g{j}"] = np.array(list("abcdefgh"))[codes]
            latent += effect * rng.standard_normal(8)[codes]
            continue
        x = np.exp(1.5 * u) if kind == "heavy tails" else u
        columns[f"x{j}"] = x * 10 ** rng.uniform(-2, 2) + rng.standard_normal()
        curved += [f"x{j}"] * (rng.random() < 0.5)
        latent += effect * (u + rng.choice([0, 0.5]) * u * u)
    latent += size * 0.5 * U[:, 0] * U[:, 1]
    latent += (kind != "separation") * rng.logistic(size=n)
    y = latent > np.quantile(latent, rng.choice([0.5, 0.8, 0.9]))
    every = list(combinations(columns, 2))
    chosen = rng.permutation(len(every))[: rng.integers(0, 7)]
    frame = pd.DataFrame({"y": 1.0 * y, **columns})
    return Study(kind, frame, curved, [every[i] for i in sorted(chosen)])


def _residual(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return A - B @ np.linalg.lstsq(B, A, rcond=1e-10)[0]


def _whitened(A: np.ndarray) -> np.ndarray:
    return np.linalg.qr(A - A.mean(0))[0] * math.sqrt(len(A))


def bases(study: Study) -> list[tuple[np.ndarray, float]]:
    """Each part's basis and its d."""
    own, parts = {}, []

    def add(B: np.ndarray, divisor: float = 1) -> None:
        e = np.linalg.eigvalsh(B.T @ B / len(B))
        if e.sum() > 1e-10:
            d = e.sum() ** 2 / (e @ e)
            parts.append((B * math.sqrt(d / e.sum()) / divisor, d))

    for name, values in study.frame.iloc[:, 1:].items():
        if name.startswith("g"):
            indicators = pd.get_dummies(values).to_numpy(float)
            own[name] = indicators - indicators.mean(0)
            add(own[name])
            continue
        x = values.to_numpy()
        z = (x - x.mean()) / x.std()
        own[name] = _whitened(
            np.c_[z, z**2, z**3] if name in study.curved else z[:, None]
        )
        parts.append(((x - x.mean())[:, None] / problems.unit(x[:, None]), 1.0))
        add(own[name][:, 1:], 1.5)
    for a, b in study.pairs:
        A, B = own[a], own[b]
        products = (A[:, :, None] * B[:, None, :]).reshape(len(A), -1)
        add(_residual(products, np.c_[np.ones(len(A)), A, B]), 2)
    return parts


def look(
    parts: list[tuple[np.ndarray, float]], y: np.ndarray, link: np.ndarray, lam: float
) -> tuple[float, float, float]:
    """The breach of the group lasso's conditions at these log odds, N̂, and R.

    At the optimum no part pulls harder than λ, and the log odds are a sum, with weights
    r ≥ 0, of the directions in which the parts at λ pull.
    """
    residual = y - expit(link)
    pulls = np.array([np.linalg.norm(residual @ B) / math.sqrt(d) for B, d in parts])
    active = [
        part for part, pull in zip(parts, pulls, strict=True) if pull > 0.9999 * lam
    ]
    breach = max(pulls.max() / lam - 1, abs(residual.sum()) / lam)
    if not active:
        return max(breach, np.ptp(link)), 0.0, 0.0
    directions = np.array([B @ (residual @ B) / lam for B, _ in active]).T
    r, miss = nnls(directions, link - link.mean(), maxiter=10**5)
    d = np.array([size for _, size in active])
    sigma = 0.1 / math.sqrt(len(y) * y.mean() * (1 - y.mean()))
    n_hat = d @ -np.expm1(-0.5 * (r / sigma) ** 2)
    return max(breach, miss / (np.linalg.norm(link) + 1e-9)), n_hat, d @ r
