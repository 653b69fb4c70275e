"""Passes the data that tasks share through files in the warehouse's folder.

Each worker reads a file once. Nothing large goes through the scheduler, and nothing is lost if a worker dies.
"""

import hashlib
import pickle
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from warehouse.errors import ClusterError

LARGE_BYTES = 2**16  # a larger array gets a separate file, which later tasks can reuse
SAME_PATH = "Every worker must be able to read the warehouse's folder, under the same path."


class Parcel(NamedTuple):
    """The paths of a pickle and of its large arrays. Each ends in the SHA-256 of its content."""

    code: str
    arrays: tuple[str, ...]


class Sender:
    def __init__(self, folder: Path) -> None:
        self._folder, self._prefix = folder, f"cluster-{uuid.uuid4().hex}-"
        self.probe = self._folder / f"{self._prefix}.probe"  # shows that a worker sees this very folder

    def send(self, value: object) -> Parcel:
        arrays = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if is_large := buffer.raw().nbytes >= LARGE_BYTES:
                arrays.append(self._write(buffer.raw()))
            return not is_large

        code = self._write(cloudpickle.dumps(value, protocol=5, buffer_callback=stays_inside))
        return Parcel(code, tuple(arrays))

    def _write(self, data: bytes | memoryview) -> str:
        path = self._folder / f"{self._prefix}{hashlib.sha256(data).hexdigest()}"
        if not path.exists():
            path.write_bytes(data)
        return str(path)

    def keep_only(self, parcels: list[Parcel]) -> None:
        """Delete all other parcels, including those of killed runs. The caller holds the writer's lock."""
        used = {Path(path) for parcel in parcels for path in (parcel.code, *parcel.arrays)}
        for path in set(self._folder.glob("cluster-*")) - used:
            if not path.suffix:
                path.unlink(missing_ok=True)

    def close(self) -> None:
        for path in self._folder.glob(f"{self._prefix}*"):
            with suppress(OSError):
                path.unlink()


_held: dict[str, Any] = {}  # in a worker, by path
_lock = threading.Lock()


def receive(parcel: Parcel) -> Any:
    """Return what was sent. All the tasks of a process get the same object, with read-only large arrays."""
    with _lock:
        if parcel.code not in _held:
            _forget_deleted()
            for path in set(parcel.arrays) - _held.keys():
                _hold(path, _read(path))
            _hold(parcel.code, pickle.loads(_read(parcel.code), buffers=[_held[p] for p in parcel.arrays]))
        return _held[parcel.code]


def _read(path: str) -> bytes:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise ClusterError(f"It cannot read {path} ({error.strerror}).", fix=SAME_PATH) from None
    if not path.endswith(hashlib.sha256(data).hexdigest()):
        raise ClusterError(f"{path} has changed since it was written.", fix="Check the shared storage.")
    return data


def _hold(path: str, value: Any) -> None:
    if not _held:
        threading.Thread(target=_watch, daemon=True).start()
    _held[path] = value


def _watch() -> None:
    """Free a run's memory once its files are deleted, even if it failed."""
    while True:
        time.sleep(2)
        with _lock:
            _forget_deleted()
            if not _held:
                return


def _forget_deleted() -> None:
    for path in list(_held):
        try:
            Path(path).stat()
        except OSError:
            del _held[path]
