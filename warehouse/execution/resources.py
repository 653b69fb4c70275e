"""Limits on memory and threads, and the check that work fits in memory.

Every command imports this module, so it reads cgroups directly. The libraries for that take longer to import
than `warehouse sql` takes to answer.
"""

import functools
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from warehouse.errors import InputError, WarehouseError

MEMORY, THREADS = "WAREHOUSE_MEMORY", "WAREHOUSE_THREADS"
RESERVED_BYTES = 450e6  # Python, its libraries, and the blocks of calls in flight
MIN_BYTES = 500e6
# OMP_NUM_THREADS also limits pyarrow, and the programs that we start.
THREAD_VARIABLES = (
    "POLARS_MAX_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class TooLargeError(WarehouseError):
    """Work needs more memory than is allowed. It is not a `DataError`, so no analysis ignores it."""


class Limits(NamedTuple):
    """Limits on resources. Infinity means that there is no limit."""

    memory: float = math.inf  # bytes
    threads: float = math.inf


_active_limits: list[Limits] = []


def read_limits(size: str | None = None, count: int | None = None, where: str = "") -> Limits:
    """Return the limits from the environment, or else from these settings. `where` is for error messages."""
    memory, threads = math.inf, count or math.inf
    if size is not None:
        memory = _bytes(size, f"{where}: memory")
    if text := os.environ.get(MEMORY, "").strip():
        memory = _bytes(text, MEMORY)
    if text := os.environ.get(THREADS, "").strip():
        if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
            raise InputError(f"{THREADS} is {text!r}, but must be a whole number of at least 1.")
        threads = int(text)
    return Limits(memory, threads)


def _bytes(text: str, what: str) -> float:
    """Parse an amount of memory. M, G and T without B are powers of 1,024, as in SLURM, Docker and Java."""
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([MGT])(B|IB?)?", text.strip().upper())
    if not found:
        raise InputError(f"{what} is {text!r}, not an amount of memory.", fix="Write it like 4GB or 1.5GiB.")
    size: float = float(found[1]) * (1000 if found[3] == "B" else 1024) ** (2 + "MGT".index(found[2]))
    if size < MIN_BYTES:
        raise InputError(f"{what} is {text!r}, but must be at least {MIN_BYTES / 1e6:.0f}MB.")
    return size


def container_limits(root: Path) -> Limits:
    """Return the tightest limits of this process's cgroups, v1 or v2, and of those above them."""
    memory, cpus = [math.inf], [math.inf]
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        for controller in {"", "memory", "cpu"}.intersection(controllers.split(",")):
            # A container may see its own group at the top, under a path that is the host's.
            path = PurePosixPath(group.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / controller / part for part in (path, *path.parents)):
                sizes = (_text(folder / name) for name in ("memory.max", "memory.limit_in_bytes"))
                memory += [int(size) for size in sizes if size.isdigit()]
                quota, _, period = _text(folder / "cpu.max").partition(" ")
                if (quota := quota or _text(folder / "cpu.cfs_quota_us")).isdigit():
                    cpus.append(math.ceil(int(quota) / int(period or _text(folder / "cpu.cfs_period_us"))))
    return Limits(min(memory), min(cpus))


def _text(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).strip()
    return ""


@functools.cache
def _machine() -> Limits:
    allowed = container_limits(Path("/"))
    if sys.platform == "win32":
        import psutil

        installed = psutil.virtual_memory().total
    else:
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return allowed._replace(memory=min(allowed.memory, installed))


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _chosen() -> Limits:
    return next(reversed(_active_limits), None) or read_limits()


def threads() -> int:
    return int(min(_chosen().threads, _machine().threads, _processors()))


def memory() -> float:
    """Return the memory limit in bytes. A setting may exceed the machine's memory, to allow swapping."""
    return chosen if (chosen := _chosen().memory) < math.inf else _machine().memory


def spare(needed: float) -> float:
    """Return the bytes left for caches and extra threads after allocating `needed` bytes."""
    return max(0, memory() - RESERVED_BYTES - needed)


def check_memory(needed: float, work: str, fix: str = "Choose fewer with --accessions") -> None:
    """Raise TooLargeError if arrays with a peak size of `needed` bytes do not fit in memory."""
    if (total := needed + RESERVED_BYTES) <= memory():
        return
    is_set, amount = _chosen().memory < math.inf, f"{math.ceil(total / 1e8) / 10:,.1f} GB"
    setting = MEMORY if os.environ.get(MEMORY, "").strip() else "memory under [resources] in warehouse.toml"
    raise TooLargeError(
        f"{work} needs about {amount} of memory, and {'the cap is' if is_set else 'there is'} "
        f"{memory() // 1e8 / 10:,.1f} GB.",
        fix=f"{fix}, or {f'raise {setting}' if is_set else 'use a larger machine, container or job'}.",
    )


def duckdb_settings() -> dict[str, str]:
    """Give DuckDB half of the memory, as its results need room too. Beyond that it spills to disk."""
    limit = {"memory_limit": f"{memory() / 2:.0f}B"} if memory() < math.inf else {}
    return {"threads": str(threads())} | limit


@contextmanager
def capped(limits: Limits) -> Iterator[None]:
    """Apply limits to the whole process and to the programs that it starts."""
    with ExitStack() as stack:
        _active_limits.append(limits)
        stack.callback(_active_limits.remove, limits)
        if limits.memory < math.inf:  # Java uses the last -Xmx, so the user's own option wins
            options = f"-Xmx{limits.memory * 0.75 / 2**20:.0f}m {os.environ.get('JAVA_TOOL_OPTIONS', '')}"
            _set_variable(stack, "JAVA_TOOL_OPTIONS", options.strip())
        if threads() < _processors():
            _cap_pools(stack, threads())
        yield


def _cap_pools(stack: ExitStack, limit: int) -> None:
    """Limit the thread pools. New pools read a variable, and running ones, except polars', are resized."""
    for name in THREAD_VARIABLES:
        if not ((value := os.environ.get(name, "")).isdecimal() and 0 < int(value) <= limit):
            _set_variable(stack, name, str(limit))
    if "numpy" in sys.modules:
        from threadpoolctl import ThreadpoolController

        for pool in ThreadpoolController().lib_controllers:
            if pool.num_threads > limit:
                stack.callback(pool.set_num_threads, pool.num_threads)
                pool.set_num_threads(limit)
    if (arrow := sys.modules.get("pyarrow")) and arrow.cpu_count() > limit:
        stack.callback(arrow.set_cpu_count, arrow.cpu_count())
        arrow.set_cpu_count(limit)
    if polars := sys.modules.get("polars"):
        polars.Config.reload_env_vars()
        _set_variable(stack, "POLARS_MAX_THREADS", str(polars.thread_pool_size()))
        polars.Config.reload_env_vars()  # the setting must match the size of a running pool


def _set_variable(stack: ExitStack, name: str, value: str) -> None:
    if name in os.environ:
        stack.callback(os.environ.update, {name: os.environ[name]})
    else:
        stack.callback(os.environ.pop, name, None)
    os.environ[name] = value
