"""Cheap signs of whether a file, a value or the installed code has changed."""

import functools
import hashlib
import os
from pathlib import Path

PACKAGE = Path(__file__).parent.parent


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def file_stamp(path: str | Path) -> tuple[int, int, int] | None:
    try:
        found = os.stat(path)  # noqa: PTH116 (a Path for each file of the package takes twice as long)
    except (OSError, ValueError):
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


@functools.cache
def code_stamp() -> str:
    """Identify the release by its files, as all commits of a git checkout have the same version."""
    stamps = []
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        stamps += [file_stamp(f"{folder}/{name}") for name in sorted(names)]
    return digest(stamps)
