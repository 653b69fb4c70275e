"""The code that runs in a worker. It reads the warehouse's folder, and never writes there."""

import functools
import hashlib
import math
import pickle
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import get_worker

import warehouse
from warehouse.errors import ClusterError, WarehouseError
from warehouse.execution import LIBRARIES, resources
from warehouse.execution.dask.parcels import Parcel, receive

MORE_MEMORY = "Give the workers more memory or fewer threads, as each thread runs a separate task."

_lock, _caps, _running = threading.Lock(), ExitStack(), set[int]()


@functools.cache
def release() -> dict[str, str]:
    """Return the versions that the numbers depend on. Two checkouts can differ under one version number."""
    folder, digest = Path(warehouse.__file__).parent, hashlib.sha256()
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.read_bytes())
    code_version = f"{warehouse.__version__} (code {digest.hexdigest()[:8]})"
    return {"warehouse": code_version} | {name: version(name) for name in LIBRARIES}


def run(code: str, arrays: tuple[str, ...], piece: bytes) -> tuple[str, bytes]:
    """Return the worker's address, and a pickle of the piece's error, if any, and its result."""
    worker = get_worker()
    outcome: tuple[WarehouseError | None, Any]
    try:
        with _share_of(worker):
            outcome = None, receive(Parcel(code, arrays))(pickle.loads(piece))
    except (MemoryError, resources.TooLargeError) as error:
        problem = getattr(error, "message", "There is not enough memory.")
        outcome = ClusterError(problem, fix=MORE_MEMORY), None
    except WarehouseError as error:
        outcome = error, None
    except Exception as error:
        traceback.print_exc()
        fix = "The worker's log says where. Without --scheduler, it runs on this machine."
        outcome = ClusterError(f"{type(error).__name__}: {error}", fix=fix), None
    return worker.address, cloudpickle.dumps(outcome, protocol=5)


@contextmanager
def _share_of(worker: Any) -> Iterator[None]:
    """Apply a task's limits. They cover the process, so the first task sets them and the last lifts them."""
    with _lock:
        if not _running:
            _caps.enter_context(resources.capped(_task_limits(worker)))
        _running.add(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _running.remove(threading.get_ident())
            if not _running:
                _caps.close()


def _task_limits(worker: Any) -> resources.Limits:
    """Divide a worker's memory among its threads, each of which runs one task."""
    chosen, tasks = resources.read_limits(), worker.state.nthreads
    whole = min(resources.memory(), worker.memory_manager.memory_limit or math.inf)
    reserved = min(whole, resources.RESERVED_BYTES)
    threads = max(1, chosen.threads // tasks) if chosen.threads < math.inf else 1
    return resources.Limits(reserved + (whole - reserved) / tasks, threads)
