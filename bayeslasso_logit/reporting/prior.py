"""The prior that a fit implies, on the scale of `params_std`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..console import for_stdout
from ..errors import BlogitError, listing
from ..estimators import Solution
from ..matrices import Floats
from ..model import Model
from .numbers import level_name, significant

TERMS = ". Those of a factor, a curve or an interaction count at their root mean square"
_WITHOUT_DISTRIBUTION = {
    "flat": "no coefficient is penalised",
    "empty": "it is infinite, and the model is empty",
    "adaptive": "each weight has its own, λⱼ = 1/|wⱼ|",
}


@dataclass(frozen=True, repr=False, eq=False)
class Prior:
    """The prior of the penalised weights w. Printing it gives its formula.

    The intercept and forced-in terms have a flat prior, and are no part of w.

    Examples
    --------
    >>> from bayeslasso_logit import blogit, dataset
    >>> res = blogit("died ~ .", dataset("heart_failure"))
    >>> bool(abs(res.prior.lam.mean() - res.lam) < 1e-3)
    True
    """

    solution: Solution
    columns: Sequence[str]

    @property
    def kind(self) -> str:
        """One of "integrated", "fixed", "adaptive", "empty" and "flat"."""
        return self.solution.prior_kind

    @property
    def shape(self) -> float:
        """The count in the prior: N for BLogReg, and otherwise the smooth N̂."""
        hard = self.solution.settings.estimator.hard_count
        return self.solution.n_nonzero if hard else self.solution.n_hat

    @property
    def lam(self) -> Any:
        """λ given the weights: the frozen SciPy Gamma(shape N̂, rate R).

        When `lam=` fixed it, all the mass is on that value.
        """
        from scipy import stats

        if self.kind == "fixed":
            return stats.rv_discrete(values=([self.solution.lam], [1.0]))()
        if self.kind != "integrated":
            raise BlogitError(
                f"λ has no distribution here: {_WITHOUT_DISTRIBUTION[self.kind]}. "
                "Print the prior to see its form."
            )
        return stats.gamma(self.shape, scale=1 / self.solution.l1_norm)

    def logpdf(self, w: Any) -> Any:
        """The log of the printed density, with N̂ held at the fit's value.

        Parameters
        ----------
        w : Series or array
            Weights on the scale of `params_std`. A Series is matched by name, and a
            column that it lacks is zero. The last axis of an array runs over all of
            `params_std`, or over the penalised columns alone.
        """
        size, counts = self._parts(self._penalised(w))
        l1_norm, lam = size @ counts, self.solution.lam
        with np.errstate(divide="ignore"):
            match self.kind:
                case "integrated":
                    return math.lgamma(self.shape) - self.shape * np.log(2 * l1_norm)
                case "fixed":
                    return counts.sum() * math.log(lam / 2) - lam * l1_norm
                case "adaptive":
                    return -np.log(np.where(size == 0, 1, size)) @ counts
                case "empty":
                    return np.log(1.0 * (l1_norm == 0))
        return 0 * l1_norm

    def facts(self, level: float = 0.95) -> list[tuple[str, str]]:
        """The form of the prior, λ and R, as labelled lines."""
        solution = self.solution
        scale = "standardised" if solution.settings.standardize else "unstandardised"
        l1_norm = (
            "R",
            f"{significant(solution.l1_norm)} = Σ|wⱼ| over the penalised, {scale} "
            "weights" + TERMS * solution.by_term,
        )
        how = "by the least L + N̂" if solution.by_criterion else "by lam="
        lam = significant(solution.lam)
        match self.kind:
            case "flat":
                return [("Form", "Flat: nothing is penalised (maximum likelihood)")]
            case "empty":
                return [
                    ("Form", "All its mass is at w = 0, so no predictor is selected"),
                    ("λ", "∞, with R = Σ|wⱼ| = 0"),
                ]
            case "fixed":
                density = f"{significant(solution.lam / 2)}·exp(-{lam}·|wⱼ|)"
                return [
                    ("Form", f"Laplace: p(wⱼ) = (λ/2)·exp(-λ|wⱼ|) = {density}"),
                    ("λ", f"{lam}, fixed {how}"),
                    l1_norm,
                ]
            case "adaptive":
                low, high = (1 / r for r in solution.extremes[::-1])
                span = f"from {significant(low)} to {significant(high)}"
                return [
                    ("Form", "p(w) ∝ Π 1/|wⱼ|: each weight's own scale integrated out"),
                    ("λ", f"λⱼ = 1/|wⱼ|, {span} among the nonzero weights"),
                    l1_norm,
                ]
        return [*self._integrated(level), l1_norm]

    def __repr__(self) -> str:
        facts = [(for_stdout(label), for_stdout(text)) for label, text in self.facts()]
        width = max(4, *(len(label) for label, _ in facts)) + 2
        return "\n".join(f"{label:<{width}}{text}" for label, text in facts)

    def _integrated(self, level: float) -> list[tuple[str, str]]:
        from scipy.special import gammaincinv

        hard = self.solution.settings.estimator.hard_count
        name, n = ("N", f"{self.shape}") if hard else ("N̂", significant(self.shape, 4))
        rate = self.solution.l1_norm
        low, high = gammaincinv(self.shape, [(1 - level) / 2, (1 + level) / 2]) / rate
        return [
            ("Form", "Laplace, with its rate λ integrated out under p(λ) ∝ 1/λ:"),
            ("", f"p(w) = Γ({name})/(2R)^{name} = Γ({n})/(2·Σ|wⱼ|)^{n}"),
            (
                "λ",
                f"{significant(self.shape / rate)} = {name}/R; {level_name(level)} "
                f"interval {significant(low)} to {significant(high)}, from "
                f"Gamma({name}, R)",
            ),
        ]

    def _parts(self, w: Floats) -> tuple[Floats, Floats]:
        """Each penalised part's root mean square weight r, and its d."""
        penalised, recoding = self.solution.penalised, self.solution.recoding
        if not self.solution.by_term:
            return np.abs(w), np.ones(w.shape[-1])
        if recoding is None:
            raise BlogitError(
                "logpdf needs the bases of the model's terms, which come from the "
                "patients and are not saved. Fit the model again on its data."
            )
        leaders = recoding.parts.leaders
        chosen = (penalised & recoding.usable)[leaders]
        whole = np.zeros((*w.shape[:-1], penalised.size))
        whole[..., penalised] = w

        def sizes(coef: Floats) -> Floats:
            r = recoding.parts.rms(recoding.weights_of(coef))[leaders[chosen]]
            return np.where(r > 1e-10 * r.max(initial=0), r, 0)

        return np.apply_along_axis(sizes, -1, whole), recoding.parts.sizes[chosen]

    def _penalised(self, w: Any) -> Floats:
        penalised = self.solution.penalised
        if isinstance(w, pd.Series):
            if len(unknown := w.index.difference(self.columns)):
                raise BlogitError(
                    f"w names {listing(unknown)}, which the model does not have. "
                    "Use the names in params_std."
                )
            w = w.reindex(self.columns, fill_value=0.0)
        values = np.atleast_1d(np.asarray(w, dtype=float))
        if values.shape[-1] in (len(penalised), len(penalised) - 1):
            return values[..., penalised[-values.shape[-1] :]]
        if values.shape[-1] != penalised.sum():
            raise BlogitError(
                f"w has {values.shape[-1]} weights. Give one for each entry of "
                f"params_std, or one for each of the {penalised.sum()} penalised "
                "columns."
            )
        return values


def prior_of(model: Model) -> Prior:
    """The prior that a model's estimate implies."""
    return Prior(model.first_fit, model.design.columns)
