"""Worker processes, for work that holds Python's global lock: small mixed models and plots.

The command's own process takes tasks from the same queue as the workers, and these start only when work has
lasted a while. A short command therefore never waits for one. If anything fails in a worker, all are stopped
and this process does the rest, so an error is raised as it would be without them.

Workers are plain subprocesses. `multiprocessing` would run the user's script again in each of them.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from warehouse.execution import resources
from warehouse.execution.resources import Limits, TooLargeError, capped

T = TypeVar("T")
R = TypeVar("R")

START_AFTER_SECONDS = 0.5
MAX_PROCESSES = 8
MIN_PROCESS_BYTES = 1e9


@dataclass(eq=False)
class Task(Generic[R]):
    function: Callable[[], R]  # it must pickle, and have no effect but its result
    is_urgent: bool = False  # the command is waiting for it
    share: Limits | None = None  # of the machine, while other processes work too
    is_done: bool = False
    result: Any = None
    error: Exception | None = None


class Pool:
    """A queue of tasks for this process and `size - 1` workers. Only one thread may call its methods."""

    def __init__(self, size: int, limits: Limits) -> None:
        self.size, self._limits = size, limits
        self._queue: list[Task[Any]] = []
        self._changed, self._is_stopped = threading.Condition(), False
        self._feeders: list[threading.Thread] = []
        self._workers: list[subprocess.Popen[bytes]] = []
        # Taken now, because the limits of a task change the environment.
        self._environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}

    def submit(self, task: Task[R]) -> Task[R]:
        with self._changed:
            self._queue.append(task)
            self._queue.sort(key=lambda queued: not queued.is_urgent)
            self._changed.notify_all()
            if not self._is_stopped and len(self._feeders) < min(self.size, len(self._queue)) - 1:
                self._add_feeder()
        return task

    def expect_work(self, modules: Sequence[str]) -> None:
        """Start a worker before there are tasks, so that it imports these while its core is idle."""
        if self.size > 1 and not self._feeders:
            self._add_feeder(modules)

    def _add_feeder(self, modules: Sequence[str] = ()) -> None:
        self._feeders.append(threading.Thread(target=self._feed, args=[modules], daemon=True))
        self._feeders[-1].start()

    def cancel(self, tasks: Sequence[Task[Any]]) -> None:
        with self._changed:
            self._queue = [task for task in self._queue if task not in tasks]

    def result(self, task: Task[R]) -> R:
        """Return a task's result. While a worker has the task, do others that are as urgent."""
        while not task.is_done:
            with self._changed:
                if task in self._queue or self._is_stopped:
                    chosen = task
                elif self._queue and self._queue[0].is_urgent >= task.is_urgent:
                    chosen = self._queue[0]
                else:
                    if not task.is_done:
                        self._changed.wait(0.2)  # Windows does not let Ctrl-C end a longer wait
                    continue
                self.cancel([chosen])
            try:
                chosen.result = self._run_here(chosen)
            except Exception as error:
                chosen.error = error
            chosen.is_done = True
        if task.error:
            raise task.error
        result: R = task.result
        return result

    def _run_here(self, task: Task[R]) -> R:
        if task.share and not self._is_stopped:
            with suppress(TooLargeError):
                return _run(task.function, task.share)
            self.stop()  # alone, it may fit
        return task.function()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
            for worker in self._workers:
                worker.kill()

    def close(self) -> None:
        self.stop()
        for feeder in self._feeders:
            feeder.join()

    def _feed(self, modules: Sequence[str]) -> None:
        """Start a worker, and give it one task after another."""
        try:
            with ExitStack() as stack:
                with self._changed:
                    self._changed.wait_for(lambda: self._is_stopped, START_AFTER_SECONDS)
                    if self._is_stopped or not (modules or self._wait_for_task()):
                        return
                    self._workers.append(worker := stack.enter_context(_start_worker(self._environment)))
                stack.callback(worker.kill)
                _ask(worker, self._limits)
                _ask(worker, (partial(_import, modules), None))
                is_first = not modules
                while self._give_task(worker, is_first):
                    is_first = False
        except Exception:
            self.stop()

    def _wait_for_task(self) -> bool:
        self._changed.wait_for(lambda: self._is_stopped or self._queue)
        return not self._is_stopped

    def _give_task(self, worker: "subprocess.Popen[bytes]", is_first: bool) -> bool:
        """The first task stays in the queue, so that nobody waits while the worker imports libraries."""
        with self._changed:
            if not self._wait_for_task():
                return False
            if is_first:
                alike = [task for task in self._queue if task.is_urgent == self._queue[0].is_urgent]
                task = alike[-1 - self._workers.index(worker) % len(alike)]
            else:
                task = self._queue.pop(0)
        result = _ask(worker, (task.function, task.share))
        with self._changed:
            if not is_first or task in self._queue:
                self.cancel([task])
                task.result, task.is_done = result, True
                self._changed.notify_all()
        return True


def _start_worker(environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
    )


def _ask(worker: "subprocess.Popen[bytes]", request: object) -> Any:
    assert worker.stdin and worker.stdout
    pickle.dump(request, worker.stdin, pickle.HIGHEST_PROTOCOL)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


def serve() -> None:
    """Be a worker. It ends at its first error, which is also how it learns that the command has ended."""
    gc.set_threshold(200_000)  # as the command line does
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a library prints is taken for an answer
    with capped(pickle.load(sys.stdin.buffer)):
        result = None
        while True:
            pickle.dump(result, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
            result = _run(*pickle.load(sys.stdin.buffer))


def _import(modules: Sequence[str]) -> None:
    for name in modules:
        importlib.import_module(name)


def _run(function: Callable[[], R], share: Limits | None) -> R:
    if share is None:
        return function()
    import scipy.linalg  # noqa: F401 (a BLAS that is loaded under a limit on threads would keep it)

    with capped(share):
        return function()


_current: ContextVar[Pool | None] = ContextVar("pool", default=None)


@contextmanager
def process_pool(limits: Limits) -> Iterator[Pool]:
    """Yield a pool within these limits, which `across_processes` also uses."""
    with capped(limits):
        size = min(resources.threads(), MAX_PROCESSES, resources.memory() / MIN_PROCESS_BYTES)
    if (allowed := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():  # batch systems set it
        size = min(size, int(allowed))
    pool = Pool(max(1, int(size)), limits)
    token = _current.set(pool)
    try:
        yield pool
    finally:
        _current.reset(token)
        pool.close()


def across_processes(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`, on the command's pool. Each item gets the same threads and memory, wherever it runs."""
    pool = _current.get()
    if pool is None or (n := min(pool.size, len(items))) < 2:
        yield from map(function, items)
        return
    share = Limits(resources.memory() / n, max(1, resources.threads() // n))
    tasks = [pool.submit(Task(partial(function, item), is_urgent=True, share=share)) for item in items]
    try:
        yield from map(pool.result, tasks)
    finally:
        pool.cancel(tasks)
