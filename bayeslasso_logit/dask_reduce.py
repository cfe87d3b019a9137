"""One pass over a Dask frame, of which only the combined result leaves the workers."""

from collections.abc import Callable, Sequence
from typing import Any

from .runtime import require

FAN_IN = 8  # results that a worker holds at once to combine them


def one_pass(
    frame: Any,
    function: Callable[[Any], Any],
    combine: Callable[[Sequence[Any]], Any],
    finish: Callable[..., Any] | None = None,
) -> Any:
    """Combine `function(partition)` over all partitions, always in the same order.

    The result of a small partition is as good as its rows, so the workers combine.
    One of them also calls `finish`, if given, on the items of the combined result.
    """
    dask = require("dask", "dask")
    job = dask.delayed(_Job(function, combine), traverse=False)
    results = [dask.delayed(_run)(job, part) for part in frame.to_delayed()]
    while len(results) > 1:
        starts = range(0, len(results), FAN_IN)
        results = [dask.delayed(_join)(job, *results[i : i + FAN_IN]) for i in starts]
    if finish is not None:
        last = dask.delayed(_Job(finish, None), traverse=False)
        return dask.delayed(_finish)(last, results[0]).compute()
    return results[0].compute()


class _Job:
    """One pass's work. An opaque object, so that Dask ships it once and unsearched."""

    def __init__(self, function: Any, combine: Any) -> None:
        self.function, self.combine = function, combine


def _run(job: _Job, partition: Any) -> Any:
    return job.function(partition)


def _finish(job: _Job, items: Any) -> Any:
    return job.function(*items)


def _join(job: _Job, *results: Any) -> Any:
    return job.combine(results)
