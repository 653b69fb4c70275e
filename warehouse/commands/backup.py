"""Copies one commit of a warehouse without blocking loads and runs."""

import os
import shutil
import tempfile
from pathlib import Path

from warehouse.errors import StoreError, UsageError, count
from warehouse.execution.progress import Listener
from warehouse.store import own_views
from warehouse.store.manifest import STORE, Manifest, fault_of, flush, read_manifest, write_manifest
from warehouse.store.project import SETTINGS, read_project
from warehouse.store.session import file_errors, writing


def backup(root: Path, folder: Path, listener: Listener) -> int:
    """Return the number of the commit copied. The folder appears only when it is complete and checked."""
    folder = folder.expanduser().resolve()
    with file_errors():
        if any(folder.is_relative_to(root / copied) for copied in (STORE, own_views.FOLDER)):
            raise UsageError(f"{folder} is inside a folder that is copied.", fix="Name a folder elsewhere.")
        if os.path.ismount(folder):  # the finished copy is renamed into place, from the folder above
            raise UsageError(f"{folder} is the root of a disk.", fix="Name a new folder inside it.")
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise UsageError(f"{folder} exists already.", fix="Name a new or empty folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
            pending = Path(scratch) / "copy"
            (pending / STORE).mkdir(parents=True)
            shutil.copyfile(root / SETTINGS, pending / SETTINGS)
            read_project(root)
            if (root / own_views.FOLDER).is_dir():
                shutil.copytree(root / own_views.FOLDER, pending / own_views.FOLDER)
            manifest = _copy_commit(root, pending, listener)
            write_manifest(pending, manifest)
            for path in [*pending.rglob("*"), pending]:
                flush(path)
            pending.replace(folder)
        flush(folder.parent)
    with writing(read_project(folder), Listener()):  # builds the catalog for the new location
        files = manifest.files
    size = sum(file.size for file in files) / 1e6
    listener.say(f"Copied commit {manifest.commit} to {folder}: {count(len(files), 'file')}, {size:,.1f} MB.")
    return manifest.commit


def _copy_commit(root: Path, copy: Path, listener: Listener) -> Manifest:
    """Copy a commit's files. If `vacuum` deletes one meanwhile, continue with the latest commit."""
    copied: set[str] = set()
    while True:
        manifest = read_manifest(root)
        files = {file.path: file for file in manifest.files}
        total, done = sum(file.size for file in files.values()), 0
        try:
            for name, file in files.items():
                if name not in copied:
                    (copy / name).parent.mkdir(exist_ok=True)
                    shutil.copyfile(root / name, copy / name)
                    if fault_of(copy, file, digest=True):
                        fix = "No backup was made. `warehouse verify` lists all damaged files."
                        raise StoreError(f"{root / name} is damaged, or its copy is.", fix=fix)
                    copied.add(name)
                done += file.size
                listener.progress("Copying", done / total)
        except FileNotFoundError:
            if read_manifest(root).commit == manifest.commit:
                raise
            continue
        for name in copied - files.keys():
            (copy / name).unlink()
        return manifest
