"""The manifest lists all files of a warehouse. A commit takes effect when its manifest replaces the last."""

import dataclasses
import errno
import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warehouse.errors import StoreError
from warehouse.schema import FORMAT_VERSION
from warehouse.schema.settings import Filters
from warehouse.store.busy_files import when_free

STORE = "store"
MANIFEST = f"{STORE}/manifest.json"
PUBLIC_CATALOG = "warehouse.duckdb"
RESTORE = "Restore the folder from a backup, or load the sources into a new warehouse."
DISCARD = "No data is lost, as this file only speeds up queries. `warehouse refresh` discards it."
UPGRADE = "Upgrade genomic-warehouse."


@dataclass(frozen=True)
class StoredFile:
    path: str  # relative to the warehouse's folder
    size: int
    sha256: str
    load_id: int | None = None  # set if the file is replaced whole with its load, and so is never merged
    format: int = FORMAT_VERSION  # the files of a table that have the same format have the same columns


@dataclass(frozen=True)
class Manifest:
    format: int = FORMAT_VERSION
    commit: int = 0
    definitions: str = ""  # digest of the tables and views that the commit's catalog was built from
    filters: dict[str, Any] = field(default_factory=dict)
    last_load_id: int = 0
    last_run_id: int = 0
    tables: dict[str, tuple[StoredFile, ...]] = field(default_factory=dict)
    materialized: dict[str, StoredFile] = field(default_factory=dict)  # by view; these can be made again

    @property
    def files(self) -> list[StoredFile]:
        return [*(file for files in self.tables.values() for file in files), *self.materialized.values()]

    def differs_from(self, other: "Manifest", tables: Iterable[str]) -> bool:
        """Return whether any of these tables has other files."""
        return any(self.tables.get(table) != other.tables.get(table) for table in tables)


def commit_folder(root: Path, commit: int) -> Path:
    """Return the folder of the files that a commit added."""
    return root / STORE / f"{commit:06}"


def catalog_path(root: Path, commit: int) -> Path:
    return commit_folder(root, commit) / "catalog.duckdb"


def stored_filters(manifest: Manifest) -> Filters:
    return Filters(**manifest.filters)


def read_manifest(root: Path) -> Manifest:
    """Return the last commit, or an empty manifest if there has been none."""
    path = root / MANIFEST
    # Look for data first, so that a concurrent first commit is not mistaken for damage.
    has_data = not path.exists() and any((root / STORE).glob("*/*.parquet"))
    if not path.exists():
        if has_data:
            raise StoreError(f"{path} is missing, though the warehouse holds data.", fix=RESTORE)
        return Manifest()
    try:
        return _parse(root, json.loads(when_free(path.read_bytes)))
    except (ValueError, KeyError, TypeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise StoreError(f"{path} is damaged ({problem}).", fix=RESTORE) from None


def _parse(root: Path, stored: dict[str, Any]) -> Manifest:
    if stored["format"] > FORMAT_VERSION:
        problem = f"is in format {stored['format']}, and this release reads up to {FORMAT_VERSION}"
        raise StoreError(f"{root} {problem}.", fix=UPGRADE)
    checksum = stored.pop("checksum", None)  # Formats 1 and 2 have none.
    content: dict[str, Any] = {"materialized": {}} | stored  # They have no materialized views either.
    # Require every field. With a default commit number, a writer would delete existing commits as leftovers.
    for name, default in vars(Manifest()).items():
        if type(content[name]) is not type(default):
            raise TypeError(f"{name} is {content[name]!r}")
    if unknown := sorted(stored["filters"].keys() - vars(Filters()).keys()):
        raise StoreError(f"{root} uses the filter {unknown[0]}, which this release lacks.", fix=UPGRADE)
    if (checksum or stored["format"] >= 3) and checksum != _checksum(stored):
        raise ValueError("it has changed since it was written")
    tables = {
        name: tuple(StoredFile(**{"format": stored["format"]} | file) for file in files)
        for name, files in stored["tables"].items()
    }
    materialized = {view: StoredFile(**file) for view, file in content["materialized"].items()}
    return dataclasses.replace(Manifest(**stored), tables=tables, materialized=materialized)


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def check_files(root: Path, manifest: Manifest, *, digests: bool = False) -> None:
    """Raise a StoreError if a file is missing or has changed in size or, with `digests`, in content."""
    for file in manifest.files:
        check_file(root, manifest, file, digest=digests)


def check_file(root: Path, manifest: Manifest, file: StoredFile, *, digest: bool) -> None:
    if fault := fault_of(root, file, digest=digest):
        fix = DISCARD if file in manifest.materialized.values() else RESTORE
        raise StoreError(f"{root / file.path} {fault}.", fix=fix) from None


def without_damaged_views(root: Path, manifest: Manifest) -> Manifest:
    """Forget the materialized views, and the catalog that names them, if one is damaged."""
    if any(fault_of(root, file, digest=True) for file in manifest.materialized.values()):
        return dataclasses.replace(manifest, materialized={}, definitions="")
    return manifest


def fault_of(root: Path, file: StoredFile, *, digest: bool) -> str | None:
    path = root / file.path
    try:
        is_intact = path.stat().st_size == file.size and (not digest or sha256_of(path) == file.sha256)
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return None if is_intact else "is damaged: it has changed since it was written"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_manifest(root: Path, manifest: Manifest) -> None:
    pending = root / f"{MANIFEST}.new"
    content = dataclasses.asdict(manifest)
    try:
        pending.write_text(json.dumps(content | {"checksum": _checksum(content)}, indent=1), encoding="utf-8")
        flush(pending)
        when_free(lambda: pending.replace(root / MANIFEST))
    finally:
        pending.unlink(missing_ok=True)
    with suppress(OSError):  # the commit has happened, and must not be reported as failed
        flush(root / STORE)


def flush(path: Path) -> None:
    """Force a file or a folder's entries to disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot flush a folder
            raise
    finally:
        os.close(descriptor)
