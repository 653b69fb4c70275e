"""Detects files that are still being copied."""

import errno
import os
import signal
import sys
import time
from collections.abc import Collection
from pathlib import Path

MAX_WAIT = 5.0  # seconds; a file that needs longer to settle is left for the next time


def still_arriving(paths: Collection[Path], settle_seconds: float) -> set[Path]:
    """Return the files that are open for writing, or that changed within the last `settle_seconds`."""
    before = {path: _stamp(path) for path in paths}
    # A copy can keep the original's modification time, but not its status change time (ctime).
    left = {
        path: min(settle_seconds, changed + settle_seconds - time.time())
        for path, (changed, _) in before.items()
    }
    time.sleep(max([0, *(seconds for seconds in left.values() if seconds <= MAX_WAIT)]))
    return {path for path in paths if left[path] > MAX_WAIT or _stamp(path) != before[path] or _is_open(path)}


def _stamp(path: Path) -> tuple[float, int]:
    try:
        stat = path.stat()
    except OSError:  # the load will report the error
        return 0, 0
    # On Windows, ctime is the time of creation. A modification time in the future comes from a wrong clock.
    return max(stat.st_ctime, stat.st_mtime if stat.st_mtime <= time.time() else 0), stat.st_size


def _is_open(path: Path) -> bool:
    """Linux refuses a read lease on a file that is open for writing, as during a stalled copy."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default signal would end the process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN and not _refuses_all_leases(path)
    return False


def _refuses_all_leases(path: Path) -> bool:
    """Network file systems may refuse a lease even if the file is not open."""
    device = path.stat().st_dev
    for line in Path("/proc/self/mountinfo").read_text("utf-8", errors="replace").splitlines():
        if line.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return line.partition(" - ")[2].startswith(("nfs", "cifs", "smb"))
    return False
