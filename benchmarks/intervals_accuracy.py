"""Expectation propagation beside long Gibbs runs, and both beside quadrature."""

import argparse

import numpy as np

from bayeslasso_logit.diagnostics import separation
from bayeslasso_logit.estimators import Settings, fit
from bayeslasso_logit.matrices import Sample
from bayeslasso_logit.posterior import approximate, gibbs

from . import harness
from .intervals_scenarios import REGULAR

TAILS = (0.025, 0.975)


def separated() -> dict[str, Sample]:
    """Samples with one predictor, most of which it separates."""
    x = np.arange(1.0, 9)
    normal = np.random.default_rng(0).standard_normal(100)
    marker = np.repeat([0.0, 0, 1], [60, 30, 10])
    cases = {
        "overlap, 8 rows": (x, [0, 0, 1, 0, 1, 0, 1, 1]),
        "complete, 8 rows": (x, x > 4),
        "complete, 100 rows": (normal, normal > 0.3),
        "quasi-complete, 8 rows": (x > 6, [0, 0, 1, 0, 1, 0, 1, 1]),
        "quasi-complete, 100 rows": (marker, np.arange(100) >= 60),
    }
    return {
        name: Sample(np.array(x, float)[:, None], np.array(y, float))
        for name, (x, y) in cases.items()
    }


def quadrature(sample: Sample, points: int = 1200) -> tuple[np.ndarray, float]:
    """The slope's limits and SD, by summing the exact posterior on a grid.

    With b exponential of mean 2, the prior of the standardised slope w is proportional
    to K₀(√(2|w|)). The intercept's grid stretches with |w|, as its posterior does.
    """
    from scipy.special import k0

    x, sign = sample.X[:, 0], 2 * sample.y - 1
    z = (x - x.mean()) / x.std()
    edges = 0.05 * np.sinh(np.linspace(-9.5, 9.5, points + 1))
    slopes, mass = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    for index, slope in enumerate(slopes):
        reach = 12 + abs(slope) * np.abs(z).max()
        intercepts = np.linspace(-reach, reach, points)[:, None]
        loss = np.logaddexp(0, -sign * (intercepts + slope * z)).sum(axis=1)
        mass[index] *= reach * np.exp(-loss).sum() * k0(np.sqrt(2 * abs(slope)))
    mass /= mass.sum()
    sd = np.sqrt(mass @ (slopes - mass @ slopes) ** 2)
    return np.interp(TAILS, np.cumsum(mass), edges[1:]) / x.std(), sd / x.std()


def against_quadrature(options: argparse.Namespace) -> str:
    rows = []
    for name, sample in separated().items():
        solution = fit(sample, Settings())
        exact, sd = quadrature(sample)
        ours = np.ravel(approximate(sample, solution).limits(0.95, np.array([1])))
        drawn = np.quantile(gibbs(sample, solution, options.draws, 0)[:, :, 1], TAILS)
        open_above = 1 in separation(sample, solution.fitted).no_upper
        rows.append(
            [
                name,
                *(f"{low:.2f} to {high:.2f}" for low, high in (exact, ours, drawn)),
                f"{np.abs(ours - exact).max() / sd:.2f}",
                "unbounded" if open_above else "a number",
            ]
        )
    headers = ["Separation", "Quadrature", "Ours", "Gibbs", "Our error, SD"]
    return harness.table([*headers, "Upper limit in the summary"], rows)


def against_gibbs(options: argparse.Namespace) -> str:
    gaps = {}
    for scenario in REGULAR:
        found = []
        for index in range(options.samples):
            sample, _ = scenario.study(index)
            solution = fit(sample, Settings())
            columns = np.arange(scenario.p + 1)
            ours = np.array(approximate(sample, solution).limits(0.95, columns))
            draws = gibbs(sample, solution, options.draws, index)
            drawn = np.quantile(draws, TAILS, axis=(0, 1))
            found.append(np.abs(ours - drawn).max(axis=0) / draws.std(axis=(0, 1)))
        gaps[scenario.label] = np.concatenate(found)
    gaps["all"] = np.concatenate(list(gaps.values()))
    rows = [
        [
            name,
            gap.size,
            f"{100 * np.mean(gap < 0.15):.1f}",
            f"{np.median(gap):.3f}",
            f"{gap.max():.2f}",
        ]
        for name, gap in gaps.items()
    ]
    headers = ["Scenario", "Coefficients", "Within 0.15 SD, %", "Median gap", "Largest"]
    return harness.table(headers, rows)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--samples", type=int, default=2, help="for each scenario")
    parser.add_argument("--draws", type=int, default=20_000)
    options = parser.parse_args()
    harness.show(options, "intervals", "quadrature", against_quadrature(options))
    harness.show(options, "intervals", "gibbs", against_gibbs(options))


if __name__ == "__main__":
    main()
