"""Simulated studies with known effects, for the benchmarks of the intervals."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from bayeslasso_logit.design import Design, build
from bayeslasso_logit.estimators import Settings
from bayeslasso_logit.matrices import Sample


@dataclass(frozen=True)
class Scenario:
    """Predictors of which a few, evenly spread, have effects."""

    name: str
    n: int
    p: int
    effects: tuple[float, ...]
    intercept: float = -0.5
    correlation: float = 0.0  # between neighbouring columns, as in an AR(1) series
    binary: bool = False
    marker: float = 0.0  # the share of patients in whom the first column is 1, not 0
    skew: float = 0.0  # every other column is log-normal with this σ
    rare: float = 0.0  # every other column is a flag with this prevalence

    @property
    def label(self) -> str:
        """The name and the size."""
        return f"{self.name}, {self.n:,} × {self.p:,}"

    @property
    def truth(self) -> np.ndarray:
        """The coefficients, intercept first."""
        coef = np.zeros(self.p + 1)
        coef[0] = self.intercept
        count = len(self.effects)
        coef[1 + np.arange(count) * (self.p // max(count, 1))] = self.effects
        return coef

    def patients(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """The predictors of n patients."""
        X = rng.standard_normal((n, self.p))
        if self.correlation:
            fresh = np.sqrt(1 - self.correlation**2)
            for j in range(1, self.p):
                X[:, j] = self.correlation * X[:, j - 1] + fresh * X[:, j]
        if self.binary:
            X = (np.linspace(0, 1.3, self.p) < X).astype(float)
        if self.skew:
            X[:, ::2] = np.exp(self.skew * X[:, ::2])
        if self.rare:
            X[:, ::2] = X[:, ::2] < ndtri(self.rare)
        if self.marker:
            X[:, 0] = rng.permutation(n) < self.marker * n
        return X

    def matters(self, columns: np.ndarray) -> bool:
        """Whether the part with these columns has an effect."""
        return bool(self.truth[columns].any())

    @property
    def settings(self) -> Settings:
        """What the fit is told of the columns."""
        return Settings()

    def study(self, index: int) -> tuple[Sample, np.random.Generator]:
        """One sample, and its generator for drawing more patients."""
        rng = np.random.default_rng([zlib.crc32(self.label.encode()), index])
        X, coef = self.patients(rng, self.n), self.truth
        y = rng.random(self.n) < expit(X @ coef[1:] + coef[0])
        return Sample(X, y.astype(float)), rng


@dataclass(frozen=True)
class Terms(Scenario):
    """A formula on four factors f…, and four normal numbers x…. `effects` has all."""

    formula: str = ""

    def _frame(self, rng: np.random.Generator, n: int) -> pd.DataFrame:
        levels = rng.choice(list("abcd"), (4, n), p=[0.45, 0.3, 0.2, 0.05])
        columns = {f"f{j}": levels[j] for j in range(4)}
        columns |= {f"x{j}": rng.standard_normal(n) for j in range(4)}
        return pd.DataFrame(columns).assign(y=np.arange(n) % 2)

    @cached_property
    def design(self) -> Design:
        return build(self.formula, self._frame(np.random.default_rng(0), 999)).design

    @property
    def truth(self) -> np.ndarray:
        return np.r_[self.intercept, self.effects, np.zeros(self.p - len(self.effects))]

    @property
    def settings(self) -> Settings:
        return Settings(shapes=self.design.shapes)

    def matters(self, columns: np.ndarray) -> bool:
        """A lower term, and a spline's line, are the averages of what lies above."""
        above = [
            shape.columns
            for shape in self.design.shapes
            if shape.columns[0] == columns[0]
            or any(columns[0] in lower.columns for lower in shape.lower)
        ]
        return super().matters(np.concatenate([columns, *above]))

    def patients(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self.design.matrix(self._frame(rng, n), range(1, self.p + 1)).X


SPLINES = " + ".join(f"rcs(x{j}, c(-1.6, -0.4, 0.4, 1.6))" for j in range(4))
FIVE = (1.0, -0.8, 0.6, -0.4, 0.3)
REGULAR = (
    Scenario("sparse", 500, 20, FIVE),
    Scenario("dense", 300, 20, (0.4, -0.3, 0.25, -0.2, 0.15) * 4),
    Scenario("one large effect", 300, 20, (2.0,)),
    Scenario("noise", 300, 20, ()),
    Scenario("correlated", 150, 30, FIVE, correlation=0.6),
    Scenario("binary", 400, 15, (1.2, -1.0, 0.8, 0.6), binary=True),
    Scenario("rare events", 1000, 15, (0.8, -0.6, 0.4), intercept=-4.0),
    Scenario("many rows", 3000, 20, FIVE),
)
IRREGULAR = (
    Scenario("two modest effects", 400, 40, (0.5, 0.4)),
    Scenario("few rows", 60, 8, (1.2, -0.8, 0.5)),
    Scenario("quasi-separation", 150, 10, (4.0, 0.8, -0.5), marker=0.08),
    Scenario("crowded", 150, 100, (1.2, -1.0, 0.8, -0.6, 0.5)),
    Scenario("wide", 100, 300, (1.5, -1.2, 1.0, -0.8, 0.6)),
    Scenario("very wide", 80, 1500, (2.0, -1.5, 1.0), correlation=0.5),
)
AWKWARD = (
    Terms("factors", 400, 16, (0.8, -0.6, 1.0, 0.4, 0, -0.5), formula="y ~ ."),
    Terms("splines", 500, 12, (-0.8, 1.5, -3.0, 0.6), formula=f"y ~ {SPLINES}"),
    Terms(
        "interactions", 600, 17, (0.5, 0, -0.4, 0.6, 0, 0, 0, 0, -0.6, 0.5, 0),
        formula="y ~ f0 * x0 + f1 * x1 + x2 + x0:x1 + x1:x2",
    ),
    Scenario("skewed", 400, 12, (0.5, -0.6, -0.3, 0.4), skew=1.0),
    Scenario("very skewed", 400, 12, (0.5, -0.6, -0.1, 0.4), skew=3.0),
    Scenario("rare flags", 1000, 12, (1.5, -0.6, -1.2, 0.4), rare=0.01),
    Scenario("tapering", 800, 25, tuple(0.8 * (-0.8) ** np.arange(25))),
    Scenario("tapering, crowded", 200, 60, tuple(1.0 * (-0.85) ** np.arange(60))),
)  # fmt: skip
SCENARIOS = REGULAR + IRREGULAR + AWKWARD
