"""Rows spread over a Dask cluster, of which only sums are ever collected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..passes import one_pass
from .sample import Sample


@dataclass(frozen=True)
class Partitioned:
    """A Dask data frame, and the function that turns a partition into arrays.

    Nothing is kept on the workers between passes. The data may therefore exceed
    their memory, and a lost worker costs only the partitions that it was reading.
    """

    frame: Any
    encode: Callable[[Any], tuple[Any, ...]]

    def total(
        self, function: Callable[..., tuple[Any, ...]], *args: Any
    ) -> tuple[Any, ...]:
        """Add up `function(sample, *args)` over the partitions, in a fixed order."""
        job = partial(_run, self.encode, function, args)
        result: tuple[Any, ...] = one_pass(self.frame, job, _add)
        return result


def _run(
    encode: Any, function: Any, args: tuple[Any, ...], partition: Any
) -> tuple[Any, ...] | None:
    sample = Sample(*encode(partition))
    return function(sample, *args) if sample.y.size else None


def _add(parts: Sequence[tuple[Any, ...] | None]) -> tuple[Any, ...] | None:
    present = [part for part in parts if part is not None]
    if not present:
        return None
    return tuple(sum(items[1:], items[0]) for items in zip(*present, strict=True))
