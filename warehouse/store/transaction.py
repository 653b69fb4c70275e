"""Commits a draft atomically, one writer at a time. Readers take no lock."""

import dataclasses
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb
import filelock

from warehouse.execution.progress import Listener
from warehouse.notes import warning
from warehouse.store import manifest, materialized
from warehouse.store.draft import Draft
from warehouse.store.integrity import checking_reads
from warehouse.store.manifest import MANIFEST, PUBLIC_CATALOG, STORE, Manifest, read_manifest, write_manifest
from warehouse.store.public_catalog import check_replaceable, publish

KEPT_CATALOGS = 10  # a reader opens its catalog right after reading the manifest; a missing one is rebuilt


@contextmanager
def transaction(root: Path, listener: Listener) -> Iterator[Draft]:
    """Yield a draft, and commit it if the block ends without an error."""
    with writer_lock(root, listener):
        base = manifest.without_damaged_views(root, read_manifest(root))
        manifest.check_files(root, base)
        check_replaceable(root)
        if not (root / MANIFEST).exists():
            write_manifest(root, base)
        commit = base.commit + 1
        folder = manifest.commit_folder(root, commit)
        shutil.rmtree(folder, ignore_errors=True)  # left by a writer that was killed
        folder.mkdir()
        try:
            with closing(_open_draft(root, base, folder)) as draft:
                with checking_reads(root, base, draft.connection):
                    yield draft
                    if draft.changed:
                        draft.compact()
                if draft.changed:
                    draft.finish()
            if draft.changed:
                for path in [*folder.iterdir(), folder, folder.parent]:
                    manifest.flush(path)
                check_replaceable(root)
                _mark_dropped(root, base, draft.manifest)
                write_manifest(root, dataclasses.replace(draft.manifest, commit=commit))
        finally:
            # The manifest on disk decides, since an interrupt can come just after the rename.
            if read_manifest(root).commit != commit:
                shutil.rmtree(folder, ignore_errors=True)
        try:
            publish(root, draft.commit)
        except OSError as error:
            text = f"{PUBLIC_CATALOG} was not updated ({error.strerror}). The next load or run will do it."
            listener.report([warning("catalog_not_published", text)])
        with suppress(OSError):
            manifest.catalog_path(root, commit - KEPT_CATALOGS).unlink()
        if draft.manifest.materialized != base.materialized:
            materialized.delete_unused(root, draft.manifest)


def _mark_dropped(root: Path, base: Manifest, new: Manifest) -> None:
    """Touch the files that go out of use. `vacuum` counts its grace period from their modification time."""
    before, after = ({file.path for file in m.files} for m in (base, new))
    for path in (root / name for name in before - after):
        with suppress(OSError):
            os.utime(path)


def _open_draft(root: Path, base: Manifest, folder: Path) -> Draft:
    try:
        return Draft(root, base, folder)
    except duckdb.Error:  # the last catalog may be damaged, and can be rebuilt from the manifest
        shutil.rmtree(folder)
        folder.mkdir()
        return Draft(root, dataclasses.replace(base, definitions=""), folder)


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
