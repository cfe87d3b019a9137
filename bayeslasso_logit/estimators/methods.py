"""A record for each method: how it is solved, what it honours, and its wording."""

from collections.abc import Callable
from typing import NamedTuple

from ..solvers import Estimate, Point, Problem
from . import adaptive, blogreg, orthant, smooth

_INTEGRATED = (
    "The coefficients had a Laplace (lasso) prior whose scale λ was integrated out "
    "under Jeffreys' prior, so that no penalty was tuned."
)


class Method(NamedTuple):
    """One value of `method=`. `prose` is for a report, and may hold {sigma}."""

    # From the problem, the fit of its free columns, and a start, which was last read.
    solve: Callable[[Problem, Point, Point], Estimate]
    title: str
    prose: str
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
        f"{_INTEGRATED} The estimate is the lasso solution at which λ equals the "
        "smoothed number of nonzero coefficients (Vetrov, Kropotov and Kurchin; "
        "σ = {sigma}) divided by the sum of their absolute values.",
        takes_lam=True,
        stretches=True,
        on_path=True,
    ),
    "orthant": Method(
        orthant.solve,
        "smoothed criterion with the signs held (orthant)",
        f"{_INTEGRATED} The smoothed criterion of Vetrov, Kropotov and Kurchin "
        "(σ = {sigma}) was minimised by Newton's method with bounds, with the signs of "
        "the coefficients held at those of a preliminary fit.",
        published=True,
    ),
    "blogreg": Method(
        blogreg.solve,
        "BLogReg (Cawley and Talbot)",
        f"{_INTEGRATED} The model was fitted one coefficient at a time by the BLogReg "
        "algorithm (Cawley and Talbot, 2006), which sets λ to the number of nonzero "
        "coefficients divided by the sum of their absolute values.",
        published=True,
        on_path=True,
        hard_count=True,
    ),
    "adaptive": Method(
        adaptive.solve,
        "adaptive sparseness (Figueiredo)",
        "Each coefficient had a prior scale of its own, which was integrated out under "
        "Jeffreys' prior (Figueiredo's adaptive sparseness), so that no penalty was "
        "tuned. This gives p(w) ∝ Π 1/|wⱼ|. Starting from a lasso fit, each "
        "coefficient was penalised by λⱼ = 1/|wⱼ|, and the fit repeated until it "
        "settled.",
        own_scales=True,
    ),
}
