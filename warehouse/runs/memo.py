"""Remembers what a full check of a warehouse found, so that a command with nothing to do reads no data.

A memo holds while the manifest, the settings, the user's views, the files that the settings name and the
installed code are all unchanged. It is kept in the user's cache folder, because `status` must not write in
the warehouse.
"""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from warehouse.execution.stamps import code_stamp, digest, file_stamp
from warehouse.store import own_views
from warehouse.store.manifest import Manifest, read_manifest
from warehouse.store.project import Project


class Memo:
    """What is known on one topic. Make it before the check, so that a change meanwhile is noticed."""

    def __init__(self, project: Project, topic: str) -> None:
        self._project = project
        name = digest([str(project.root), topic])
        self._path = platformdirs.user_cache_path("warehouse") / "memos" / f"{name}.json"
        named = map(file_stamp, _named_files(project))
        self._surroundings = [project, own_views.read_files(project.root), *named, code_stamp()]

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
        return digest([manifest, self._surroundings, list(map(file_stamp, files))])


def _named_files(project: Project) -> list[Path]:
    """Return each text among the analyses' settings as a path, since it may name a file of accessions."""
    sections = [*project.analyses.values(), *(entry.options for entry in project.entries)]
    texts = (value for section in sections for value in section.values() if isinstance(value, str))
    return [project.root / os.path.expanduser(text) for text in texts]  # noqa: PTH111 (this never raises)
