"""Our own threads in place of BLAS's, so that their number changes no digit.

Work is cut into the same pieces however many threads there are, and added up in order.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from typing import Any, TypeVar

import numpy as np

RUN = 2**20  # entries of a matrix that are worth a thread
Item = TypeVar("Item")
Result = TypeVar("Result")


class _OneBlasThread(ContextDecorator):
    """Holds BLAS to one thread, and gives the number that the user had allowed it.

    The limit is the whole process's, and only the thread that set it may lift it. So
    another thread that comes meanwhile leaves it alone, and works by itself.
    """

    def __init__(self) -> None:
        self.lock, self.depth, self.counts = threading.RLock(), 0, list[int]()
        self.owner: int | None = None

    def __enter__(self) -> int:
        if not self.lock.acquire(blocking=False):
            return 1
        self.owner, self.depth = threading.get_ident(), self.depth + 1
        if self.depth == 1:
            self.counts = [blas.get_num_threads() or 1 for blas in _libraries()]
            self._set([1] * len(self.counts))
        return min(self.counts) if self.counts else _cores()

    def __exit__(self, *exception: object) -> None:
        if self.owner == threading.get_ident():
            self.depth -= 1
            if not self.depth:
                self._set(self.counts)
                self.owner = None
            self.lock.release()

    def _set(self, counts: list[int]) -> None:
        for blas, before, count in zip(_libraries(), self.counts, counts, strict=True):
            if before > 1:
                blas.set_num_threads(count)


one_blas_thread = _OneBlasThread()


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own
    from threadpoolctl import ThreadpoolController

    return [*ThreadpoolController().select(user_api="blas").lib_controllers]


def _cores() -> int:
    """Where threadpoolctl does not know the BLAS, as with Apple's."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdigit() else os.cpu_count() or 1


def side_by_side(
    function: Callable[[Item], Result], items: Sequence[Item], worthwhile: bool = True
) -> Iterator[Result]:
    """The function of each item, in order, on as many threads as BLAS may use."""
    if len(items) < 2 or not worthwhile:
        yield from map(function, items)
        return
    errors: Any = np.geterr()

    def task(item: Item) -> Result:
        with np.errstate(**errors):
            return function(item)

    with one_blas_thread as count:
        if count == 1:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(count) as pool:
            yield from pool.map(task, items)


def over_rows(function: Callable[[slice], Any], rows: int, width: int) -> Any:
    """The sum of a function over runs of the rows. A tuple is added item by item."""
    height = max(RUN // max(width, 1), 8 * width)  # a run outweighs its width² sums
    if rows < 2 * height:
        return function(slice(0, rows))
    ends = np.linspace(0, rows, 2 * (rows // height // 2) + 1).astype(int).tolist()
    total = None
    for part in side_by_side(function, [*map(slice, ends, ends[1:])]):
        if isinstance(total, tuple):
            total = tuple(a + b for a, b in zip(total, part, strict=True))
        else:
            total = part if total is None else total + part
    return total
