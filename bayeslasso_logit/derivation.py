"""What was done to a fit after it was estimated."""

from typing import NamedTuple


class Reduction(NamedTuple):
    """The search for a short model. Entry 0 of each tuple is before any term is added.

    A loss is the log-loss a patient that the model adds to the full posterior's.
    """

    size: int | None  # as asked
    added: tuple[str, ...]
    terms: tuple[int, ...]
    losses: tuple[float, ...]
    tolerance: float
    chosen: int
    full: int  # the terms in the full model
    nonzero: int = 0  # and its penalised columns that are not zero


class Recalibration(NamedTuple):
    """The log odds became `intercept` + `slope` × what they were, on new patients."""

    intercept: float
    slope: float
    patients: float
    events: float
