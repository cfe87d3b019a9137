"""Rows spread over a Dask cluster, of which only sums are ever collected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..runtime import require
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
        dask = require("dask", "dask")
        job = dask.delayed(_Job(self.encode, function, args), traverse=False)
        sums = [dask.delayed(_run)(job, part) for part in self.frame.to_delayed()]
        while len(sums) > 1:
            starts = range(0, len(sums), 8)
            sums = [dask.delayed(_add)(*sums[i : i + 8]) for i in starts]
        result: tuple[Any, ...] = sums[0].compute()
        return result


class _Job:
    """One pass's work. An opaque object, so that Dask ships it once and unsearched."""

    def __init__(self, encode: Any, function: Any, args: tuple[Any, ...]) -> None:
        self.encode, self.function, self.args = encode, function, args


def _run(job: _Job, partition: Any) -> tuple[Any, ...] | None:
    sample = Sample(*job.encode(partition))
    return job.function(sample, *job.args) if np.size(sample.y) else None


def _add(*parts: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
    present = [part for part in parts if part is not None]
    if not present:
        return None
    return tuple(sum(items[1:], items[0]) for items in zip(*present, strict=True))
