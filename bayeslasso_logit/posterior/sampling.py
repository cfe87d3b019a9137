"""Gibbs draws from the posterior that expectation propagation approximates.

Pólya-Gamma variables (Polson, Scott and Windle 2013) make the likelihood Gaussian, and
exponential variances (Park and Casella 2008) do the same for the Laplace prior.
"""

import math
from collections.abc import Callable
from numbers import Integral

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from ..errors import BlogitError
from ..estimators import Solution
from ..matrices import Floats, Mask, Sample
from ..runtime import progress, require
from .approximation import FEW_COLUMNS, check_size
from .basis import Basis, basis_of
from .row_chunks import describe_rows

CHAINS = 4
MOST_NUMBERS = 250_000_000  # in the dense matrix, and in the draws
FLAT = 1e-8


def gibbs(sample: Sample, solution: Solution, draws: int, seed: int) -> Floats:
    """Chains × draws × (p + 1), in the data's units, with 0 for a column left out.

    `draws` is the total, which is rounded up to fill four chains of equal length.
    """
    for name, value, least in (("draws", draws, 1), ("seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
            raise BlogitError(
                f"{name}={value!r} must be a whole number from {least} up."
            )
    check_size(sample, solution)
    size = int(np.count_nonzero(solution.free | solution.penalised))
    if max(sample.y.size * size, draws * solution.coef.size) > MOST_NUMBERS:
        raise BlogitError(
            f"{draws:,} draws for {sample.y.size:,} rows and {size:,} columns are too "
            f"many: rows × columns and draws × columns must not pass {MOST_NUMBERS:,}. "
            "Use fewer draws, or conf_int()."
        )
    basis = basis_of(sample, solution)
    length = -(-draws // CHAINS)
    warm_up = min(max(length // 2, 100), 1000)
    result = np.zeros((CHAINS, length, solution.coef.size))
    sampler = _Sampler(sample, basis, np.random.default_rng(seed))
    with progress(None, "Sampling", CHAINS * (warm_up + length)) as bar:
        for chain in result:
            w, b = sampler.start()
            for index in range(-warm_up, length):
                w, b = sampler.advance(w, b)
                if index >= 0:
                    chain[index, basis.columns] = w
                bar.update()
    return basis.scaling.to_data_units(result)


class _Sampler:
    """One transition of the coefficients w and the prior scale b."""

    def __init__(self, sample: Sample, basis: Basis, rng: np.random.Generator) -> None:
        self.basis, self.rng = basis, rng
        rows = describe_rows(sample)
        used = rows[:, 2] > 0
        self.sign, self.offset, self.weights = rows[used].T.copy()
        self.Z = basis.dense(
            sample if used.all() else sample.take(np.flatnonzero(used))
        )
        self.penalised = basis.penalised
        self.count = int(self.penalised.sum())

    def start(self) -> tuple[Floats, float]:
        """A point near the estimate that differs from chain to chain."""
        start = self.basis.start
        spread = 2 / math.sqrt(self.basis.scaling.nobs)
        return start + spread * self.rng.standard_normal(start.size), self.basis.first_b

    def advance(self, w: Floats, b: float) -> tuple[Floats, float]:
        """The next state."""
        w = self._coefficients(w, b)
        if self.basis.fixed is None:
            b = self._prior_scale(w, b)
            # On noise, w and b can only shrink or grow together.
            w, b = self._rescale(w, b, self.penalised)
        # Under separation the Gibbs steps are tiny beside the length of w.
        return self._rescale(w, b, np.ones(w.size, bool))

    def _coefficients(self, w: Floats, b: float) -> Floats:
        rng, Z = self.rng, self.Z
        lam = self.basis.rate[self.penalised] / b
        size = np.maximum(np.abs(w[self.penalised]), 1e-8 / lam)
        precision = np.full(w.size, FLAT)
        precision[self.penalised] = rng.wald(lam / size, lam * lam)
        omega = polya_gamma(self.weights, np.abs(Z @ w + self.offset), rng)
        root = np.sqrt(omega)
        scaled = Z * root[:, None]
        target = self.weights * self.sign / (2 * root) - root * self.offset
        if w.size <= max(root.size, FEW_COLUMNS):
            matrix = scaled.T @ scaled + np.diag(precision)
            factor = np.linalg.cholesky(matrix)
            half = solve_triangular(
                factor, target @ scaled, lower=True, check_finite=False
            )
            half += rng.standard_normal(w.size)
            new: Floats = solve_triangular(factor.T, half, check_finite=False)
            return new
        # Bhattacharya, Chakraborty and Mallick (2016), for more columns than rows.
        prior_sd = np.where(self.penalised, precision, 1e-4) ** -0.5
        scaled *= prior_sd
        noise = rng.standard_normal(w.size)
        gap = target - scaled @ noise - rng.standard_normal(root.size)
        inner = cho_factor(scaled @ scaled.T + np.eye(root.size), check_finite=False)
        new = prior_sd * (noise + cho_solve(inner, gap, check_finite=False) @ scaled)
        return new

    def _prior_scale(self, w: Floats, b: float) -> float:
        norm, rate = np.abs(w) @ self.basis.rate, self.basis.hyperprior_rate

        def log_density(t: float) -> float:
            new = b * math.exp(t)
            return float((1 - self.count) * t - norm / new - rate * new)

        return b * math.exp(_slice(log_density, self.rng))

    def _rescale(self, w: Floats, b: float, moved: Mask) -> tuple[Floats, float]:
        """Multiply some coefficients, and b if it is free, by one factor eᵗ."""
        moving = -self.sign * (self.Z @ (w * moved))
        resting = -self.sign * (self.Z @ (w * ~moved) + self.offset)
        power = int(moved.sum())  # the Jacobian
        if self.basis.fixed is None:
            power, cost = power - self.count + 1, self.basis.hyperprior_rate * b
        else:
            cost = float(np.abs(w) @ self.basis.rate) / b
        flat = FLAT * float(np.sum(w[moved & ~self.penalised] ** 2)) / 2

        def log_density(t: float) -> float:
            factor = math.exp(t)
            loss = self.weights @ np.logaddexp(0, resting + factor * moving)
            return float(power * t - factor * (cost + factor * flat) - loss)

        factor = math.exp(_slice(log_density, self.rng))
        return np.where(moved, factor * w, w), b if self.basis.fixed else factor * b


def polya_gamma(count: Floats, size: Floats, rng: np.random.Generator) -> Floats:
    """Draws of PG(count, size), for size ≥ 0.

    polyagamma 2.0 is wrong for large sizes, which separation brings: from about 30 at
    a count of 49, and 200 at a count of 1. There the law is inverse Gaussian, up to
    a factor of 1 + exp(−size).
    """
    draw = require("polyagamma", "gibbs").random_polyagamma
    far = size > 12
    omega: Floats = draw(count, np.where(far, 0, size), random_state=rng)
    omega[far] = rng.wald(count[far] / (2 * size[far]), count[far] ** 2 / 4)
    return np.maximum(omega, 1e-300)


def _slice(log_density: Callable[[float], float], rng: np.random.Generator) -> float:
    """One slice-sampling step from 0, by shrinking a window of width 2 (Neal 2003)."""
    height = log_density(0.0) - rng.exponential()
    low = -2 * rng.random()
    high = low + 2
    while high - low > 1e-12:
        t = rng.uniform(low, high)
        if log_density(t) >= height:
            return t
        low, high = (t, high) if t < 0 else (low, t)
    return 0.0
