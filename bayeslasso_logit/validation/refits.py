"""One refit of the whole procedure, and many of them on joblib's workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from ..design import Training
from ..errors import BlogitError
from ..estimators import Solution, fit
from ..imputation import RiskModel, Stack, impute, learn, stack_of
from ..matrices import Floats, Indices, Sample, risk_of
from ..runtime import progress
from ..threads import one_blas_thread
from .patients import Clusters, Counts

Result = TypeVar("Result")
BATCHES_PER_WORKER = 8  # the data travel with each batch
IMPUTATIONS, DRAWS = 5, 16  # in a refit, and of each tested patient's gaps


@dataclass(frozen=True, slots=True)
class Refit:
    """What is kept of a refit: nothing that grows with the rows."""

    columns: Indices  # the nonzero ones, without the intercept
    coef: Floats  # the intercept, then those columns
    empty: bool  # no penalised column was selected
    moved: float  # the mean absolute difference from the fitted risks


class Derivation(NamedTuple):
    """What is done to each refit.

    `derive` gives the coefficients that count as selected, and the model to test.
    `steps` names it in a methods section.
    """

    derive: Callable[[Stack, Solution], tuple[Floats, RiskModel]]
    steps: str
    same_design: bool = True


@dataclass(frozen=True, slots=True)
class Study:
    """All that a worker needs. `imputations` are made in each refit, if any."""

    sample: Sample
    solution: Solution
    patients: Clusters | Counts
    training: Training | None  # if a refit needs more than the sample
    derivation: Derivation | None
    imputations: int
    link: Floats  # as fitted
    seed: int

    def random(self, number: int) -> np.random.Generator:
        """A stream for one resample, whichever worker draws it."""
        return np.random.default_rng([self.seed, number])

    def refit(
        self, weights: Floats, random: np.random.Generator
    ) -> tuple[Refit, Floats] | tuple[str, None]:
        """Fit under these row weights, and give every row's link; or say why not."""
        sample, everyone = self.sample, self.patients.weights
        if not (weights @ sample.y and weights @ (1 - sample.y)):
            return "The resample held only one of the two outcomes.", None
        try:
            solution, coef, link = self._fit(weights, random)
        except BlogitError as error:
            return str(error), None
        if not solution.converged:
            return "The fit did not converge.", None
        columns = np.flatnonzero(coef[1:]) + 1
        empty = bool(solution.penalised.any() and not coef[solution.penalised].any())
        coef = np.append(coef[0], coef[columns])
        moved = everyone @ np.abs(risk_of(link) - risk_of(self.link)) / everyone.sum()
        return Refit(columns, coef, empty, float(moved)), link

    def _fit(
        self, weights: Floats, random: np.random.Generator
    ) -> tuple[Solution, Floats, Floats]:
        settings, training = replace(self.solution.settings, weak=()), self.training
        if training is None:
            resample = replace(self.sample, weights=weights)
            solution = fit(resample, settings, self.solution)
            return solution, solution.coef, resample.link(solution.coef)
        if self.imputations:
            stack = impute(training, settings, self.imputations, random, weights)
        else:
            stack = stack_of(training, {}, weights)
        solution = stack.fit(settings, self.solution)
        coef, model = solution.coef, RiskModel(training.design, solution.coef, None)
        if self.derivation is not None:
            coef, model = self.derivation.derive(stack, solution)
        if self.imputations:  # patients are tested as new ones, without their outcomes
            model = replace(
                model, imputer=learn(stack, solution, training.predictors.gaps)
            )
        return solution, coef, model.own_link(training.predictors, DRAWS)


def run(
    task: Callable[[Study, int], Result], study: Study, count: int, n_jobs: int
) -> list[Result]:
    """`task(study, number)` for each number below `count`, in order, with a bar."""
    return list(progress(_results(task, study, count, n_jobs), "Validating", count))


def _results(
    task: Callable[[Study, int], Result], study: Study, count: int, n_jobs: int
) -> Iterator[Result]:
    from joblib import Parallel, delayed, effective_n_jobs

    workers = effective_n_jobs(n_jobs)
    with one_blas_thread:
        if workers == 1:
            yield from (task(study, number) for number in range(count))
            return
        batches = np.array_split(range(count), min(count, BATCHES_PER_WORKER * workers))
        # Copy-on-write maps: read-only arrays would compile every kernel again.
        with Parallel(n_jobs, mmap_mode="c") as parallel:
            for start in range(
                0, len(batches), workers
            ):  # not every backend can stream
                some = batches[start : start + workers]
                for batch in parallel(delayed(_batch)(task, study, b) for b in some):
                    yield from batch


def _batch(
    task: Callable[[Study, int], Result], study: Study, numbers: Indices
) -> list[Result]:
    X = study.sample.X
    if isinstance(X, np.ndarray) and not X.flags.aligned:
        # Dask delivers it so. NumPy would copy it for each product, and round apart.
        study = replace(study, sample=replace(study.sample, X=X.copy(order="K")))
    with one_blas_thread:
        return [task(study, int(number)) for number in numbers]
