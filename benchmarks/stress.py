"""Fit awkward simulated problems, and judge each by a slow scan over λ."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit

from bayeslasso_logit.estimators import Settings, Solution, fit
from bayeslasso_logit.matrices import Sample

from . import harness, problems

FAULTS = ("not converged", "not finite", "conditions broken", "other root")


class Judge:
    """Checks fits in plain NumPy. The lasso is convex, so that certifies them."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.X, self.y = X, y
        self.Z, self.kept = problems.standardise(X)
        self.sd = X[:, self.kept].std(0)
        self.sigma = 0.1 / math.sqrt(len(y) * y.mean() * (1 - y.mean()))

    def look(self, solution: Solution, lam: float) -> tuple[float, float, float]:
        """The breach of the lasso's conditions relative to λ, N̂, and λR."""
        coef = solution.coef
        w = coef[1:][self.kept] * self.sd
        risk = expit(coef[0] + self.X @ coef[1:])
        n_hat = -np.expm1(-0.5 * (w / self.sigma) ** 2).sum()
        breach = problems.breach(self.Z, self.y, risk, w, lam)
        return breach, n_hat, lam * np.abs(w).sum()

    def scan(self, top: float) -> Iterator[tuple[float, float, float]]:
        """`look` at the lasso, from `top` down to a thousandth of it."""
        solution = None
        for lam in top * np.r_[0.97 ** np.arange(24), 0.5 * 0.85 ** np.arange(1, 39)]:
            solution = fit(Sample(self.X, self.y), Settings(lam=lam), solution)
            breach, n_hat, penalty = self.look(solution, lam)
            yield breach, n_hat, penalty
            if n_hat > 1.5 * penalty + 50:  # too far from a root to come back
                return


def fault(X: np.ndarray, y: np.ndarray) -> tuple[str | None, int]:
    """What is wrong with the default fit, if anything, and the steps that it took."""
    solution, judge = fit(Sample(X, y), Settings()), Judge(X, y)
    steps = solution.n_iter
    if not solution.converged:
        return "not converged", steps
    if not np.isfinite(solution.coef).all():
        return "not finite", steps
    if solution.n_nonzero:
        breach, n_hat, penalty = judge.look(solution, solution.lam)
        if breach > 1e-4 or abs(penalty / n_hat - 1) > 1e-4 or n_hat < 0.5:
            return "conditions broken", steps
        top = 0.95 * solution.lam
    else:  # no root at all may have N̂ of a half or more
        top = np.abs(judge.Z.T @ (y - y.mean())).max(initial=0)
    last = 0.0
    for breach, n_hat, penalty in judge.scan(top) if top > 1e-9 else ():
        if breach > 1e-4:
            return "conditions broken", steps
        if n_hat < penalty:
            last = math.inf if solution.n_nonzero else n_hat
    # A scan that stepped over the root of an empty fit is settled by a finer one.
    if last >= 0.5 and (solution.n_nonzero or not _empty_root(judge, solution)):
        return "other root", steps
    return None, steps


def _empty_root(judge: Judge, solution: Solution) -> bool:
    """Whether the root that an empty fit found is real, and has none below it."""
    lam = solution.history[-2].lam
    at_root = fit(Sample(judge.X, judge.y), Settings(lam=lam))
    _, n_hat, penalty = judge.look(at_root, lam)
    clear = all(n_hat > penalty for _, n_hat, penalty in judge.scan(0.95 * lam))
    return clear and n_hat < 0.5 and math.isclose(n_hat, penalty, rel_tol=1e-2)


def _run(seed: int) -> tuple[str, str | None, int]:
    kind, X, y = problems.simulate(seed)
    found, steps = fault(X, y)
    if found:
        print(f"problem {seed}, {kind}, {X.shape}: {found}", flush=True)
    return kind, found, steps


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--problems", type=int, default=2100)
    parser.add_argument("--first", type=int, default=200_000, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.problems)
    results = Parallel(options.jobs)(delayed(_run)(seed) for seed in seeds)
    rows = []
    for name in (*problems.KINDS, "all"):
        chosen = [result for result in results if name in (result[0], "all")]
        faults, steps = Counter(r[1] for r in chosen), [r[2] for r in chosen]
        counts = [len(chosen), *(faults[f] for f in FAULTS)]
        rows.append([name, *counts, int(np.median(steps)), max(steps)])
    headers = ["Kind", "Problems", *map(str.capitalize, FAULTS), "Median steps", "Most"]
    harness.show(options, "stress", "stress", harness.table(headers, rows))


if __name__ == "__main__":
    main()
