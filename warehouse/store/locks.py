"""The writers' lock, and the reservation of a commit's folder. Both end when their process does."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from warehouse.execution.progress import Listener
from warehouse.store.manifest import STORE, commit_folder


@contextmanager
def writer_lock(root: Path, listener: Listener) -> Iterator[None]:
    (root / STORE).mkdir(exist_ok=True)
    lock = filelock.FileLock(root / STORE / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        listener.say("Waiting for another load or run to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def reserved(root: Path, commit: int) -> Iterator[None]:
    """Keep other writers out of a commit's folder. Enter it while holding the writers' lock."""
    path = _reservation(root, commit)
    with filelock.FileLock(path):
        try:
            yield
        finally:
            with suppress(OSError):  # before the release, after which the path may be another command's
                path.unlink()


def is_reserved(root: Path, commit: int) -> bool:
    """Return whether a running command has this folder. Call it while holding the writers' lock."""
    path = _reservation(root, commit)
    if path.exists():
        try:
            with filelock.FileLock(path, blocking=False):
                pass
        except filelock.Timeout:
            return True
        with suppress(OSError):  # It was left by a command that was killed.
            path.unlink()
    return False


def abandoned(root: Path) -> list[int]:
    """End the reservations of killed commands, and return their numbers. Hold the writers' lock for it."""
    numbers = (int(path.stem) for path in (root / STORE).glob("*.lock") if path.stem.isdecimal())
    return [number for number in numbers if not is_reserved(root, number)]


def _reservation(root: Path, commit: int) -> Path:
    return commit_folder(root, commit).with_suffix(".lock")
