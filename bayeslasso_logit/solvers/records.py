"""What goes into an array-level fit, and what comes out."""

from dataclasses import dataclass
from typing import NamedTuple

from ..matrices import Floats, Mask, Scaling


@dataclass(frozen=True, slots=True)
class Settings:
    """The options of a fit. `forced` counts columns with the intercept as 0."""

    method: str = "smooth"
    lam: float | None = None
    sigma: float | None = None
    standardize: bool = True
    tol: float = 1e-6
    max_iter: int | None = None
    intercept: bool = True
    forced: tuple[int, ...] = ()


class Step(NamedTuple):
    """One row of a fit's history. `violation` is of optimality, relative to λ."""

    lam: float
    loss: float
    n_hat: float
    n_nonzero: int
    l1_norm: float
    violation: float


@dataclass(frozen=True, slots=True)
class Solution:
    """A fit. Arrays have one entry for each coefficient, the intercept first.

    A column that is neither `free` nor `penalised` was left out: a constant, a copy,
    or the intercept of a model without one.
    """

    settings: Settings
    scaling: Scaling
    coef: Floats  # in the data's units
    coef_std: Floats  # on the prior's scale
    free: Mask  # the intercept and forced-in columns
    penalised: Mask
    lam: float  # infinite when the data support no predictor
    sigma: float
    n_hat: float  # N̂, N and R count penalised columns only
    n_nonzero: int
    l1_norm: float
    loss: float  # L, the negative log-likelihood
    null_loss: float  # L with only the intercept and the offset
    criterion: float  # equation (4)
    converged: bool
    n_iter: int
    history: tuple[Step, ...]
    notes: tuple[str, ...] = ()  # sentences from the solver for the summary
