"""Simulated studies with known effects, for the benchmarks of the intervals."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bayeslasso_logit.matrices import Sample


@dataclass(frozen=True)
class Scenario:
    """Normal or binary predictors, of which a few, evenly spread, have effects."""

    name: str
    n: int
    p: int
    effects: tuple[float, ...]
    intercept: float = -0.5
    correlation: float = 0.0  # between neighbouring columns, as in an AR(1) series
    binary: bool = False
    marker: float = 0.0  # the share of patients in whom the first column is 1, not 0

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
        if self.marker:
            X[:, 0] = rng.permutation(n) < self.marker * n
        return X

    def study(self, index: int) -> tuple[Sample, np.random.Generator]:
        """One sample, and its generator for drawing more patients."""
        rng = np.random.default_rng([zlib.crc32(self.label.encode()), index])
        X, coef = self.patients(rng, self.n), self.truth
        y = rng.random(self.n) < expit(X @ coef[1:] + coef[0])
        return Sample(X, y.astype(float)), rng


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
SCENARIOS = REGULAR + IRREGULAR
