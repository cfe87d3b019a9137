"""Coverage of the 95% intervals on the rows that "adaptive" selects."""

import numpy as np

from bayeslasso_logit import fit_matrix

from . import harness
from .intervals_scenarios import SCENARIOS, Scenario


def study(scenario: Scenario, index: int) -> np.ndarray:
    """For each selected row: its true effect, and its plain and its printed limits."""
    sample, _ = scenario.study(index)
    res = fit_matrix(sample.X, sample.y, method="adaptive")
    shown = np.flatnonzero(res.params.to_numpy()[1:]) + 1
    plain = res._model.require_posterior().limits(0.95, shown)
    printed = res.conf_int().to_numpy()[shown].T
    return np.array([scenario.truth[shown], *plain, *printed])


def percent(hits: np.ndarray) -> str:
    return f"{100 * hits.mean():.1f}" if hits.size else "–"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--samples", type=int, default=400)
    options = parser.parse_args()
    rows = []
    for scenario in SCENARIOS:
        found = np.hstack([study(scenario, i) for i in range(options.samples)])
        truth, low, high = found[0], found[1::2], found[2::2]
        plain, printed = (low <= truth) & (truth <= high)
        rows.append(
            [
                scenario.label,
                f"{truth.size / options.samples:.1f}",
                *map(percent, (plain, plain[truth != 0], printed, printed[truth != 0])),
                f"{np.median((high - low)[1] / (high - low)[0]):.2f}×",
            ]
        )
    headers = ["Plain: all", "Plain: true", "Printed: all", "Printed: true", "Widening"]
    table = harness.table(["Scenario", "Rows shown", *headers], rows)
    harness.show(options, "experiment", "coverage", table)


if __name__ == "__main__":
    main()
