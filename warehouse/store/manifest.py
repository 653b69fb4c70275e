"""The manifest: the one file that says what a warehouse holds. Renaming it into place is the commit."""

import dataclasses
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warehouse.errors import StoreError
from warehouse.schema import FORMAT_VERSION

STORE = "store"
MANIFEST = f"{STORE}/manifest.json"
PUBLIC_CATALOG = "warehouse.duckdb"


@dataclass(frozen=True)
class StoredFile:
    path: str  # relative to the warehouse's folder
    size: int
    sha256: str
    load_id: int | None = None  # set where a load's file is swapped as a whole, which rules out merging it


@dataclass(frozen=True)
class Manifest:
    format: int = FORMAT_VERSION
    commit: int = 0
    definitions: str = ""  # digest of the tables and views that the commit's catalog was built from
    filters: dict[str, Any] = field(default_factory=dict)
    last_load_id: int = 0
    last_run_id: int = 0
    tables: dict[str, tuple[StoredFile, ...]] = field(default_factory=dict)


def commit_folder(root: Path, commit: int) -> Path:
    """Return the folder of the files that a commit added."""
    return root / STORE / f"{commit:06}"


def catalog_path(root: Path, commit: int) -> Path:
    return commit_folder(root, commit) / "catalog.duckdb"


def read_manifest(root: Path) -> Manifest:
    """Return the last commit, or an empty manifest if there has been none."""
    path = root / MANIFEST
    restore = "Restore the folder from a backup."
    # Looking for data first means that a first commit landing in between is not mistaken for damage.
    has_data = not path.exists() and any((root / STORE).glob("*/*.parquet"))
    if not path.exists():
        if has_data:
            raise StoreError(f"{path} is missing, though the warehouse holds data.", fix=restore)
        return Manifest()
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT_VERSION:
            raise StoreError(
                f"{root} is in format {stored['format']}, and this release reads up to {FORMAT_VERSION}.",
                fix="Upgrade genomic-warehouse.",
            )
        tables = {name: tuple(StoredFile(**f) for f in files) for name, files in stored["tables"].items()}
        return Manifest(**stored | {"tables": tables})
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}).", fix=restore) from None


def write_manifest(root: Path, manifest: Manifest) -> None:
    pending = root / f"{MANIFEST}.new"
    pending.write_text(json.dumps(dataclasses.asdict(manifest), indent=1), encoding="utf-8")
    flush(pending)
    pending.replace(root / MANIFEST)
    flush(root / STORE)


def flush(path: Path) -> None:
    """Force a file or a folder's entries to disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
