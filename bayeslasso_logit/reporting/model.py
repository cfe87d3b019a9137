"""A fit and all that is derived from it, each part computed on first use."""

from dataclasses import dataclass
from functools import cached_property

from ..design import Attrition, Design, Term, Training
from ..errors import BlogitError
from ..matrices import Data, Sample
from ..posterior import Posterior, Separation, Unavailable, approximate, separation
from ..solvers import Solution
from ..validation import Validation, apparent
from .collinearity import Collinearity, collinearity
from .prior import Prior


@dataclass(eq=False, repr=False)
class Model:
    """The one object that tables, plots and the report read.

    `training` and `data` hold patients' rows, and are None once loaded from a file.
    `validation` is the latest result of `validate()`.
    """

    design: Design
    solution: Solution
    attrition: Attrition
    training: Training | None = None
    data: Data | None = None
    validation: Validation | None = None

    @cached_property
    def posterior(self) -> Posterior | str:
        """The posterior, or the reason why there is none."""
        try:
            return approximate(self._data(), self.solution)
        except Unavailable as reason:
            return str(reason)

    @cached_property
    def separation(self) -> Separation:
        """Which effects the data cannot bound."""
        columns = [term.columns for term in self.factors]
        return separation(self._data(), self.solution, columns)

    @cached_property
    def factors(self) -> list[Term]:
        """The terms that have a reference level."""
        return [term for term in self.design.terms if term.reference is not None]

    @cached_property
    def collinearity(self) -> Collinearity:
        """The selected columns that others could stand in for."""
        return collinearity(self._data(), self.solution)

    @cached_property
    def apparent(self) -> tuple[float, float]:
        """The AUC and the Brier score on the rows that were fitted."""
        return apparent(self._data(), self.solution)

    @cached_property
    def prior(self) -> Prior:
        """The prior that the estimate implies."""
        return Prior(self.solution, self.design.columns)

    def require_posterior(self) -> Posterior:
        """The posterior, for a call that cannot do without it."""
        if isinstance(self.posterior, str):
            raise BlogitError(self.posterior)
        return self.posterior

    def require_rows(self, call: str) -> tuple[Training, Sample]:
        """The training rows in memory, for a `call` that cannot do without them."""
        if self.training is None:
            raise BlogitError(
                f"{call} needs the training rows, and a saved model holds none. "
                "Fit the model again on its data."
            )
        if not isinstance(self.data, Sample):
            raise BlogitError(
                f"{call} needs the training rows in memory, and these are partitioned. "
                "Fit the model on a pandas frame, such as a random sample of the rows."
            )
        return self.training, self.data

    def _data(self) -> Data:
        assert self.data is not None, "a saved model comes with these parts computed"
        return self.data
