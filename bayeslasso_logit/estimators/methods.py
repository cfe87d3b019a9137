"""A record for each method: how it is solved, what it honours, and its wording."""

from collections.abc import Callable
from typing import NamedTuple

from ..solvers import Estimate, Point, Problem
from . import adaptive, blogreg, orthant, smooth

_INTEGRATED = (
    "The coefficients had a Laplace (lasso) prior whose rate λ, the penalty, was "
    "integrated out under Jeffreys' prior, so that nothing was tuned"
)


class Method(NamedTuple):
    """One value of `method=`. `prose` and `rule` are for a report."""

    # From the problem, the fit of its free columns, and a start, which was last read.
    solve: Callable[[Problem, Point, Point], Estimate]
    title: str
    prose: str
    rule: str  # how the estimate was reached, if it is not empty. It may hold {lam}
    published: bool = False  # kept to the letter: by column, and with no repair
    takes_lam: bool = False
    stretches: bool = False  # it is timid on wide data
    on_path: bool = False  # its estimate is the lasso's at some λ
    hard_count: bool = False  # its prior counts N, not N̂
    own_scales: bool = False  # each weight has a λ of its own


DEFAULT = "smooth"
METHODS = {
    DEFAULT: Method(
        smooth.solve,
        "smoothed criterion",
        f"{_INTEGRATED} (Vetrov et al., 2007).",
        "The estimate was the lasso solution at which the penalty, λ = {lam}, "
        "equalled the smoothed number of nonzero coefficients over the sum of their "
        "sizes.",
        takes_lam=True,
        stretches=True,
        on_path=True,
    ),
    "orthant": Method(
        orthant.solve,
        "smoothed criterion with the signs held (orthant)",
        f"{_INTEGRATED} (Vetrov et al., 2007).",
        "Their smoothed criterion was minimised by Newton's method, with the signs "
        "of the coefficients held at those of a preliminary fit.",
        published=True,
    ),
    "blogreg": Method(
        blogreg.solve,
        "BLogReg (Cawley and Talbot)",
        f"{_INTEGRATED} (Cawley and Talbot, 2006).",
        "The BLogReg algorithm moved one coefficient at a time, until the penalty, "
        "λ = {lam}, equalled the number of nonzero coefficients over the sum of "
        "their sizes.",
        published=True,
        on_path=True,
        hard_count=True,
    ),
    "adaptive": Method(
        adaptive.solve,
        "adaptive sparseness (Figueiredo)",
        "Each coefficient had a prior scale of its own, which was integrated out under "
        "Jeffreys' prior, so that nothing was tuned (Figueiredo, 2003).",
        "Starting from a lasso fit, each coefficient was penalised by the reciprocal "
        "of its size, and the fit was repeated until it settled.",
        own_scales=True,
    ),
}
