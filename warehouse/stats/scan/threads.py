"""Shares the cores either among whole scans, or among the parts of one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from warehouse.execution.parallel import cores, ordered_map
from warehouse.execution.progress import tracked
from warehouse.execution.resources import spare

T = TypeVar("T")
R = TypeVar("R")

MAX_SIDE_BY_SIDE_BYTES = 2e9
SCANS_PER_CORE = 5  # whose results are held until all of them are done
_has_one_core: ContextVar[bool] = ContextVar("has_one_core", default=False)


def scan_cores() -> int:
    return 1 if _has_one_core.get() else cores()


def blas_threads(number: int) -> AbstractContextManager[Any]:
    """Limit BLAS, unless scans run side by side. The limit applies to the whole process."""
    return nullcontext() if _has_one_core.get() else threadpool_limits(number)


def side_by_side(scan: Callable[[T], R], items: Sequence[T], bytes_each: float) -> Iterator[R]:
    """Like `map`, but give each scan one core while there are enough scans and memory to use all cores.

    A single scan leaves cores idle while it filters its SNPs, fits its first model and chooses its leads.
    """

    def on_one_core(item: T) -> R:
        _has_one_core.set(True)
        return scan(item)

    workers = cores()
    has_room = workers * bytes_each <= min(MAX_SIDE_BY_SIDE_BYTES, spare(0) / 2)
    n_together = len(items) - len(items) % workers if workers > 1 and has_room else 0
    for start in range(0, n_together, SCANS_PER_CORE * workers):
        batch = items[start : min(start + SCANS_PER_CORE * workers, n_together)]
        with blas_threads(1):  # the caller gets no result while a thread may be reading the store
            results = list(tracked(ordered_map(on_one_core, batch, workers), "Scanning traits", len(batch)))
        yield from results
    yield from map(scan, items[n_together:])
