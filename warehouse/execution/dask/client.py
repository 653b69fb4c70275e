"""Sends tasks to a Dask scheduler, and turns what can go wrong there into plain errors."""

import asyncio
import logging
import pickle
import re
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
import dask
import distributed

from warehouse.errors import ClusterError, UsageError
from warehouse.execution.dask import worker
from warehouse.execution.dask.parcels import SAME_PATH, Parcel, Sender
from warehouse.execution.parallel import R, T
from warehouse.execution.progress import Listener

CONNECT_SECONDS = FIRST_WORKER_SECONDS = 5.0
BUSY_SECONDS = 60.0  # for a scheduler that has answered before
DESERTED_SECONDS = 300.0  # to wait for a new worker after the last one has gone
POLL_SECONDS, FETCH_SECONDS = 1.0, 600.0
AHEAD = 4  # pieces in flight per thread of the cluster
SAME_RELEASE = "Start the workers again, from the Python environment that runs this command."


class Cluster:
    def __init__(self, address: str, store: Path, listener: Listener) -> None:
        self._address, self._root, self._listener = address, store.parent, listener
        self._sender, self._in_use = Sender(store), list[Parcel]()
        self._client = _connect(address)
        self.size = 0
        self.n_tasks = Counter[str]()  # by worker

    def close(self) -> None:
        """Disconnect. The scheduler then cancels this client's tasks."""
        log = logging.getLogger("distributed.client")  # prints a traceback if it is trying to reconnect
        was_disabled, log.disabled = log.disabled, True
        try:
            self._client.close(timeout=CONNECT_SECONDS)
        except (OSError, CancelledError):
            pass
        finally:
            log.disabled = was_disabled
            self._sender.close()

    def check_workers(self) -> None:
        deadline = time.monotonic() + FIRST_WORKER_SECONDS
        while not self._count_threads():
            if time.monotonic() > deadline:
                fix = f"Wait for queued jobs to start, or start one: dask worker {self._address}"
                raise ClusterError(f"The scheduler at {self._address} has no workers.", fix=fix)
            time.sleep(0.1)
        self._sender.probe.touch()
        with self._connected():
            answers = self._client.run(_entry(), worker.release(), str(self._sender.probe), on_error="ignore")
        self._sender.probe.unlink()
        for address, (refusal, sees_folder) in sorted(answers.items()):
            if refusal:
                raise ClusterError(f"The worker {address} {refusal}.", fix=SAME_RELEASE)
            if not sees_folder:
                raise ClusterError(f"The worker {address} cannot see {self._root}.", fix=SAME_PATH)

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        """Yield results in order, so that sums of them do not depend on the workers."""
        parcel, rest, pending = self._sender.send(function), iter(pieces), deque[Any]()
        self._in_use.append(parcel)
        try:
            self._sender.keep_only(self._in_use)
            while True:
                for piece in islice(rest, max(0, AHEAD * max(self.size, 1) - len(pending))):
                    pending.append(self._submit(parcel, piece))
                if not pending:
                    return
                result: R = self._result(pending[0])
                pending.popleft().release()
                yield result
        finally:
            self._in_use.remove(parcel)
            for future in pending:
                future.release()

    def _submit(self, parcel: Parcel, piece: object) -> Any:
        arguments = (worker.release(), parcel.code, parcel.arrays, cloudpickle.dumps(piece, protocol=5))
        # A piece may hold a chromosome's kinship.
        with self._connected(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
            return self._client.submit(_entry(), *arguments, key=f"warehouse-{uuid.uuid4().hex}")

    def _result(self, future: Any) -> Any:
        idle_since = None
        with self._connected():
            while (answer := self._answer(future)) is None:
                if self._count_threads():
                    idle_since = None
                elif idle_since is None:
                    idle_since = time.monotonic()
                    self._listener.say(f"No worker is left. Waiting {DESERTED_SECONDS:.0f} s for another.")
                elif time.monotonic() - idle_since > DESERTED_SECONDS:
                    fix = "Start workers that last for the whole run, and run it again."
                    raise ClusterError(f"The scheduler at {self._address} has lost its workers.", fix=fix)
        refusal, done = answer
        if refusal:
            raise ClusterError(f"A worker that joined during the run {refusal}.", fix=SAME_RELEASE)
        address, (error, result) = done[0], pickle.loads(done[1])
        self.n_tasks[address] += 1
        if isinstance(error, ClusterError):
            raise ClusterError(f"A task failed on the worker {address}. {error.message}", fix=error.fix)
        if error:
            raise error
        return result

    def _answer(self, future: Any) -> Any:
        """Return a task's answer, or None if it is not ready or was lost with its worker."""
        with suppress(TimeoutError), self._client.as_current():
            distributed.wait(future, timeout=POLL_SECONDS)
        try:
            return future.result(timeout=FETCH_SECONDS) if future.done() else None
        except TimeoutError:
            return None
        except distributed.KilledWorker as error:
            problem = f"Several workers died in the same task, the last of them {error.last_worker.address}."
            raise ClusterError(problem, fix=f"See their logs. {worker.MORE_MEMORY}") from None

    def _count_threads(self) -> int:
        with self._connected():
            self.size = sum(self._client.nthreads().values())
        return self.size

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                fix = "Start it again, and run the command again."
                raise ClusterError(f"Lost the scheduler at {self._address}.", fix=fix) from None
            raise


def _connect(address: str) -> Any:
    if not isinstance(address, str) or not re.fullmatch(r"(\w+://)?[^\s/]+:[0-9]{1,5}", address):
        fix = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        raise UsageError(f"The scheduler's address is {address!r}.", fix=fix)
    try:
        with ThreadPoolExecutor(1) as pool:  # a notebook's own thread has an event loop already
            pool.submit(asyncio.run, _greet(address)).result()
        return distributed.Client(address, timeout=BUSY_SECONDS, set_as_default=False, name="warehouse")
    except Exception as error:  # whatever else listens there may answer anything
        why = "" if isinstance(error, OSError) else f" ({str(error) or type(error).__name__})"
        fix = "Check the address, that `dask scheduler` runs there, and that no firewall is in between."
        raise ClusterError(f"No Dask scheduler answers at {address}{why}.", fix=fix) from None


async def _greet(address: str) -> None:
    """Check that a scheduler listens here. A `Client` would hang on a silent port, like the dashboard's."""
    security = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(CONNECT_SECONDS), distributed.rpc(address, connection_args=security) as other:
        kind = (await other.identity())["type"]
    if kind in ("Worker", "Nanny"):
        raise ValueError("this is a worker's address")


def _entry() -> Callable[..., tuple[str, Any]]:
    """Return the function that workers call. It is pickled by value, so it runs without warehouse too."""

    def enter(wanted: dict[str, str], path: str, *task: Any) -> tuple[str, Any]:
        """Return why this worker is unusable (or ""), and the task's outcome or whether it sees the path."""
        try:
            from warehouse.execution.dask.worker import release, run

            found = release()
        except Exception as error:
            return f"lacks warehouse {wanted['warehouse']}: {error}", None
        for name, version in wanted.items():
            if found.get(name) != version:
                return f"has {name} {found.get(name)}, but this machine has {version}", None
        import os

        return "", run(path, *task) if task else os.access(path, os.R_OK)

    return enter
