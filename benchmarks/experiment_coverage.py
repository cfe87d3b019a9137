"""Coverage of the 95% intervals on the rows that "adaptive" selects."""

from dataclasses import replace

import numpy as np

from bayeslasso_logit.estimators import fit
from bayeslasso_logit.posterior import approximate

from . import harness
from .intervals_scenarios import SCENARIOS, Scenario


def study(scenario: Scenario, index: int) -> np.ndarray:
    """For each selected row: its true effect, and its limits."""
    sample, _ = scenario.study(index)
    solution = fit(sample, replace(scenario.settings, method="adaptive"))
    shown = np.flatnonzero(solution.coef[1:]) + 1
    limits = approximate(sample, solution).limits(0.95, shown)
    return np.array([scenario.truth[shown], *limits])


def percent(hits: np.ndarray) -> str:
    return f"{100 * hits.mean():.1f}" if hits.size else "–"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--samples", type=int, default=400)
    options = parser.parse_args()
    rows = []
    for scenario in SCENARIOS:
        found = np.hstack([study(scenario, i) for i in range(options.samples)])
        truth, low, high = found
        hits, shown = (low <= truth) & (truth <= high), truth.size / options.samples
        rows.append(
            [scenario.label, f"{shown:.1f}", percent(hits), percent(hits[truth != 0])]
        )
    headers = ["All", "True effects"]
    table = harness.table(["Scenario", "Rows shown", *headers], rows)
    harness.show(options, "experiment", "coverage", table)


if __name__ == "__main__":
    main()
