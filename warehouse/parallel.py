"""Threads for work that numpy and the compression libraries do outside Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from warehouse import resources

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return resources.threads()


def ordered_map(function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like `map`, on threads, reading only a few items ahead so that memory stays bounded."""
    # Freeing one large block makes glibc keep freed memory for reuse. Otherwise it hands each temporary
    # array back to the system, and faulting the pages in again takes a third of a VCF's load.
    bytes(2**25 - 2**16)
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
