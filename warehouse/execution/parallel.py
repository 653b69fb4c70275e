"""Threads for work that numpy and the compression libraries do outside Python's lock."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Protocol, TypeVar

from warehouse.execution import resources

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return resources.threads()


def ordered_map(function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like `map`, on threads, reading only a few items ahead so that memory stays bounded."""
    keep_freed_memory()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@functools.cache
def keep_freed_memory() -> None:
    """Freeing one large block makes glibc keep freed memory for reuse.

    Otherwise it hands each temporary array back to the system, and faulting the pages in again takes a
    third of a VCF's load.
    """
    bytes(2**25 - 2**16)


class TaskRunner(Protocol):
    """A cluster that runs tasks on other machines."""

    @property
    def size(self) -> int:
        """The number of tasks that it runs at once."""

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]: ...


# Threads do not inherit this variable, so work that already runs on a thread stays on this machine.
CLUSTER: ContextVar[TaskRunner | None] = ContextVar("cluster", default=None)


def cluster_size() -> int:
    return cluster.size if (cluster := CLUSTER.get()) else 0


def spread(function: Callable[[T], R], pieces: Iterable[T], workers: int = 1) -> Iterator[R]:
    """Like `map`, but on the run's cluster if it has one, or else on this many threads.

    Each worker gets one read-only copy of the function and of all that it refers to, so put shared data
    there. A piece may be run twice, and only its return value is sent back.
    """
    if cluster := CLUSTER.get():
        return cluster.map(function, pieces)
    keep_freed_memory()
    return ordered_map(function, pieces, workers) if workers > 1 else map(function, pieces)
