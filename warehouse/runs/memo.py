"""Remembers what a full check of a warehouse found, so that a command with nothing to do reads no data.

A memo holds while the manifest, the settings, the user's views, the files that the settings name and the
installed code are all unchanged. It is kept in the user's cache folder, because `status` must not write in
the warehouse.
"""

import functools
import hashlib
import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from warehouse.store import own_views
from warehouse.store.manifest import Manifest, read_manifest
from warehouse.store.project import Project

PACKAGE = Path(__file__).parent.parent


class Memo:
    """What is known on one topic. Make it before the check, so that a change meanwhile is noticed."""

    def __init__(self, project: Project, topic: str) -> None:
        self._project = project
        name = digest([str(project.root), topic])
        self._path = platformdirs.user_cache_path("warehouse") / "memos" / f"{name}.json"
        named = map(_stamp, _named_files(project))
        self._surroundings = [project, own_views.read_files(project.root), *named, *code_stamps()]

    def recall(self) -> Any:
        """Return what was remembered, or None if anything has changed since."""
        with suppress(OSError, ValueError):
            kept = json.loads(self._path.read_bytes())
            if kept["state"] == self._state(read_manifest(self._project.root), kept["files"]):
                return kept["value"]
        return None

    def remember(self, value: Any, manifest: Manifest, files: Collection[Path] = ()) -> None:
        """Keep `value`, which was found from this commit, and holds while these files are unchanged too."""
        has_queries = any(entry.queries for entry in self._project.entries)  # they may read any file
        if not has_queries and manifest == read_manifest(self._project.root):
            kept = {"state": self._state(manifest, files), "files": list(map(str, files)), "value": value}
            with suppress(OSError):
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.write_text(json.dumps(kept), encoding="utf-8")

    def _state(self, manifest: Manifest, files: Collection[str | Path]) -> str:
        return digest([manifest, self._surroundings, list(map(_stamp, files))])


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _named_files(project: Project) -> list[Path]:
    """Return each text among the analyses' settings as a path, since it may name a file of accessions."""
    sections = [*project.analyses.values(), *(entry.options for entry in project.entries)]
    texts = (value for section in sections for value in section.values() if isinstance(value, str))
    return [project.root / os.path.expanduser(text) for text in texts]  # noqa: PTH111 (this never raises)


@functools.cache
def code_stamps() -> list[object]:
    """Identify the release by its files, as all commits of a git checkout have the same version."""
    stamps: list[object] = []
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        stamps += [_stamp(f"{folder}/{name}") for name in sorted(names)]
    return stamps


def _stamp(path: str | Path) -> tuple[int, int, int] | None:
    try:
        found = os.stat(path)  # noqa: PTH116 (a Path for each file of the package takes twice as long)
    except (OSError, ValueError):
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns
