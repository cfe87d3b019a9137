"""Small simulated samples, and short ways to their intervals."""

import numpy as np
from scipy.special import expit

from bayeslasso_logit.estimators import Settings, fit
from bayeslasso_logit.matrices import Sample
from bayeslasso_logit.posterior import approximate


def study(n=200, p=5, effects=(1.0, -0.6), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    link = X[:, : len(effects)] @ np.array(effects) - 0.4
    return Sample(X + 1, (rng.random(n) < expit(link)).astype(float))


def posterior_of(data, **settings):
    return approximate(data, fit(data, Settings(**settings)))


def limits(posterior, level=0.95):
    return np.array(posterior.limits(level, np.arange(posterior.sd.size)))


def gap(posterior, other):
    """The largest difference from `other`'s limits, in posterior SDs."""
    other = other if isinstance(other, np.ndarray) else limits(other)
    assert (np.isnan(other) == np.isnan(limits(posterior))).all()
    return np.nanmax(np.abs(limits(posterior) - other) / posterior.sd)


class Parts:
    """Partitioned data without a cluster: only sums can be had."""

    def __init__(self, sample, cuts):
        self.parts = [sample.take(rows) for rows in cuts]
        self.passes = 0

    def gathered(self, finish, function, *args):
        return finish(*self.total(function, *args))

    def total(self, function, *args):
        self.passes += 1
        results = [function(part, *args) for part in self.parts]
        return tuple(sum(items[1:], items[0]) for items in zip(*results, strict=True))
