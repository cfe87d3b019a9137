"""The risk of a new patient with gaps, averaged over what the missing values may be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.special import log_expit, logsumexp, ndtr, ndtri

from ..design import Design, Predictors, Rows
from ..matrices import Floats, Indices
from ..posterior import Posterior
from .equations import Equations, features_of
from .gaps import Gaps

DRAWS, SWEEPS = 64, 6  # for each patient. The sweeps matter where gaps are correlated
WIDTH_DRAWS = 16  # at which the posterior is asked for its limits
BLOCK = 2**21  # values of the design that are held at once


@dataclass(frozen=True, eq=False)
class Imputer:
    """What a model knows of its predictors. It holds no patient's value.

    A variable without an equation has a `typical` value: among hundreds, one with a
    zero coefficient, and every variable of a version 1 file.
    """

    equations: Equations
    typical: dict[str, float]

    def completions(
        self, predictors: Predictors, rows: Indices, columns: Indices, draws: int
    ) -> Iterator[tuple[slice, Rows]]:
        """For each block of `rows`, the design's columns in one draw after another.

        Every patient gets the same stratified deviates, so none affects another.
        """
        equations, supports = self.equations, self.equations.supports
        known = {name: predictors.values(name) for name in supports}
        lacking = {v: np.flatnonzero(np.isnan(values)) for v, values in known.items()}
        lacking |= {v: some for v, some in predictors.gaps.items() if v in self.typical}
        pattern = Gaps.of(lacking, predictors.n)
        typical = np.array([self.typical.get(name, 0.0) for name in lacking])
        noise = _noise(len(supports), draws)
        step = max(BLOCK // (draws * max(columns.size, 8)), 1)
        for start in range(0, rows.size, step):
            some = rows[start : start + step]
            gaps = pattern.take(some)
            values = np.tile(typical.repeat(np.diff(gaps.pattern.indptr)), (draws, 1))
            visits, own = equations.visits(gaps), [v[some] for v in known.values()]
            features, forwards = features_of(supports, own, some.size), some < 0
            drawn = equations.draw(features, visits, noise, visits.variables, forwards)
            values[:, visits.gaps] = drawn[1].T
            cells = gaps.cells(values)
            found = predictors.matrix(columns, np.tile(some, draws), cells, False)
            if (failed := found.complete.reshape(draws, -1).sum(axis=0) == 0).any():
                # This raises the formula's own error, if that is the cause.
                cells = gaps.take(failed.nonzero()[0]).cells(
                    values[0, failed[gaps.rows]]
                )
                predictors.matrix(columns, some[failed], cells)
            yield slice(start, start + step), found


@cache
def _noise(variables: int, draws: int) -> Floats:
    """A Latin hypercube of normal deviates, in antithetic pairs."""
    keys = np.random.RandomState(0).random_sample((variables, draws // 2, SWEEPS))
    signs = np.where(keys * 2**20 % 2 < 1, 1, -1)
    half = signs * ndtri((keys.argsort(axis=1) + 0.5) / draws)
    return np.concatenate([half, -half], axis=1)


@dataclass(frozen=True, eq=False)
class RiskModel:
    """All that a risk needs. It holds no training row, and can go to workers."""

    design: Design
    coef: Floats
    imputer: Imputer | None

    @property
    def columns(self) -> Indices:
        """Those with a nonzero coefficient, but the intercept."""
        return np.flatnonzero(self.coef[1:]) + 1

    def link(self, new: Any) -> tuple[Floats, Any]:
        """The log odds of new rows, NaN where they cannot be had, and their index."""
        link, index = self.design.link(new, self.coef)
        if self.imputer is not None and (rows := np.flatnonzero(np.isnan(link))).size:
            predictors, _ = self.design.predictors(new, self.columns.tolist())
            link[rows] = self.averaged(predictors, rows)
        return link, index

    def own_link(self, predictors: Predictors, draws: int = DRAWS) -> Floats:
        """The same for the training rows, as if they were new."""
        predictors = self.design.seen(predictors)
        rows = predictors.matrix(self.columns, None, {})
        link, lacking = self._linear(rows, self.columns), np.flatnonzero(~rows.complete)
        if lacking.size and self.imputer is not None:
            link[lacking] = self.averaged(predictors, lacking, draws)
        return link

    def averaged(
        self, predictors: Predictors, rows: Indices, draws: int = DRAWS
    ) -> Floats:
        """The log odds of the mean risk, over each row's missing values."""
        links = self._draws(predictors, rows, draws)
        with np.errstate(invalid="ignore"):
            risk, rest = (
                logsumexp(np.nan_to_num(log_expit(x), nan=-np.inf), axis=0)
                for x in (links, -links)
            )
            return np.asarray(risk - rest)

    def limits(
        self, predictors: Predictors, posterior: Posterior, level: float
    ) -> Floats:
        """Credible limits of the log odds, over the missing values as well."""
        columns = posterior.link_columns
        found = predictors.matrix(columns, None, {})
        limits = np.array(posterior.link_limits(found.X, found.offset, level))
        limits[:, rows := np.flatnonzero(~found.complete)] = np.nan
        if self.imputer is None or not rows.size:
            return limits
        links = self._draws(predictors, rows, DRAWS)
        for some, part in self.imputer.completions(
            predictors, rows, columns, WIDTH_DRAWS
        ):
            reach = np.array(posterior.link_limits(part.X, part.offset, level))
            reach = np.reshape(
                reach - self._linear(part, columns), (2, WIDTH_DRAWS, -1)
            )
            ends = links[:, some] + np.tile(reach, (DRAWS // WIDTH_DRAWS, 1))
            limits[:, rows[some]] = _mixed(ends, level)
        return limits

    def _draws(self, predictors: Predictors, rows: Indices, draws: int) -> Floats:
        assert self.imputer is not None
        links, columns = np.empty((draws, rows.size)), self.columns
        for some, part in self.imputer.completions(predictors, rows, columns, draws):
            links[:, some] = self._linear(part, columns).reshape(draws, -1)
        return links

    def _linear(self, rows: Rows, columns: Indices) -> Floats:
        link = rows.X @ self.coef[columns] + self.coef[0]
        link += 0 if rows.offset is None else rows.offset
        return np.where(rows.complete, link, np.nan)


def _mixed(ends: Floats, level: float) -> Floats:
    """The limits of each column's equal mixture of normals with these limits."""
    low, high = ends
    tail, known = max((1 - level) / 2, 1e-12), ~np.isnan(low)
    mean, sd = (low + high) / 2, (high - low) / (-2 * ndtri(tail)) + 1e-300
    below, above = np.fmin.reduce(ends, axis=1), np.fmax.reduce(ends, axis=1)
    wanted = np.array([[tail], [1 - tail]]) * known.sum(axis=0)
    for _ in range(16):
        middle = (below + above) / 2
        short = ndtr((middle[:, None] - mean) / sd).sum(axis=1, where=known) < wanted
        below, above = np.where(short, middle, below), np.where(short, above, middle)
    return np.asarray((below + above) / 2)
