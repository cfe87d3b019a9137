"""Simulated studies whose gaps depend on the outcome, with their true coefficients."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

Random = np.random.Generator
STAGES = {"a": -0.8, "b": -0.3, "c": 0.2}


class Scenario(NamedTuple):
    """`truth` has the coefficients of the formula's columns, less the intercept."""

    formula: str
    predictors: Callable[[Random, int], pd.DataFrame]
    link: Callable[[pd.DataFrame], pd.Series]
    truth: tuple[float, ...]
    incomplete: tuple[str, ...]


def _normal(random: Random, n: int, r: float = 0.5) -> pd.DataFrame:
    shared = np.sqrt(r) * random.normal(size=(n, 1))
    values = shared + np.sqrt(1 - r) * random.normal(size=(n, 3))
    return pd.DataFrame(values, columns=["x", "w", "z"])


def _skewed(random: Random, n: int) -> pd.DataFrame:
    frame = _normal(random, n)
    return frame.assign(x=np.exp(0.8 * frame.x))


def _with_flag(random: Random, n: int) -> pd.DataFrame:
    frame = _normal(random, n)
    return frame.assign(w=1.0 * (random.random(n) < expit(frame.z / 2)))


def _clinic(random: Random, n: int) -> pd.DataFrame:
    z = random.normal(size=n)
    flag = 1.0 * (random.random(n) < expit(z - 2.4))
    pulls = np.outer(z, [0, 0.5, 1]) + random.gumbel(size=(n, 3))
    stage = np.array(["a", "b", "c"])[pulls.argmax(axis=1)]
    visits = random.poisson(np.exp(0.3 * z + 0.5 * flag)).astype(float)
    return pd.DataFrame({"flag": flag, "stage": stage, "visits": visits, "z": z})


SCENARIOS = {
    "A null predictor, r = 0.7": Scenario(
        "x + w + z", lambda random, n: _normal(random, n, 0.7),
        lambda d: d.x + 0.3 * d.z, (1, 0, 0.3), ("x",),
    ),
    "Interaction with a flag": Scenario(
        "x * w + z", _with_flag,
        lambda d: 0.3 * d.x + 0.4 * d.w + d.x * d.w - 0.4 * d.z,
        (0.3, 0.4, -0.4, 1), ("x", "w"),
    ),
    "Interaction of two numbers": Scenario(
        "x * w + z", _normal,
        lambda d: 0.5 * d.x - 0.5 * d.w + 0.6 * d.x * d.w + 0.3 * d.z,
        (0.5, -0.5, 0.3, 0.6), ("x", "w"),
    ),
    "A curve": Scenario(
        "x + I(x^2) + w + z", _normal, lambda d: 0.3 * d.x + 0.6 * d.x**2 - 0.5 * d.w,
        (0.3, 0.6, -0.5, 0), ("x",),
    ),
    "A skewed variable": Scenario(
        "x + w + z", _skewed, lambda d: 0.6 * (d.x - 1) - 0.5 * d.w + 0.3 * d.z,
        (0.6, -0.5, 0.3), ("x",),
    ),
    "Flag, factor and count": Scenario(
        "flag + stage + visits + z", _clinic,
        lambda d: d.flag + d.stage.map(STAGES) + 0.3 * d.visits,
        (1, 0.5, 1, 0.3, 0), ("flag", "stage", "visits"),
    ),
}  # fmt: skip


def study(
    scenario: Scenario, n: int, share: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A study, whole and with gaps. Events and high z are likelier to lack a value."""
    random = np.random.default_rng(seed)
    whole = scenario.predictors(random, n)
    whole["y"] = 1 * (random.random(n) < expit(scenario.link(whole) - 1))
    pull, shifts = (whole.y + 0.5 * whole.z).to_numpy(), np.linspace(-5, 2, 141)
    shift = np.interp(share, expit(shifts[:, None] + pull).mean(axis=1), shifts)
    lacking = {
        name: whole[name].mask(random.random(n) < expit(shift + pull))
        for name in scenario.incomplete
    }
    return whole, whole.assign(**lacking)
