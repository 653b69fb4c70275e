"""Commits a draft atomically, one writer at a time. Readers take no lock."""

import dataclasses
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import duckdb

from warehouse.errors import ConflictError, StoreError
from warehouse.execution.progress import Listener
from warehouse.notes import warning
from warehouse.store import manifest, materialized
from warehouse.store.draft import Draft
from warehouse.store.integrity import checking_reads
from warehouse.store.locks import abandoned, is_reserved, reserved, writer_lock
from warehouse.store.manifest import MANIFEST, PUBLIC_CATALOG, Manifest, read_manifest, write_manifest
from warehouse.store.public_catalog import check_replaceable, publish

KEPT_CATALOGS = 10  # a reader opens its catalog right after reading the manifest; a missing one is rebuilt


@contextmanager
def transaction(root: Path, listener: Listener, *, holds_lock: bool = True) -> Iterator[Draft]:
    """Yield a draft, and commit it if the block ends without an error.

    Unless it `holds_lock`, others may write while the block runs, and then it raises a ConflictError.
    """
    with ExitStack() as locked:
        locked.enter_context(writer_lock(root, listener))
        base = manifest.without_damaged_views(root, read_manifest(root))
        manifest.check_files(root, base)
        check_replaceable(root)
        if not (root / MANIFEST).exists():
            write_manifest(root, base)
        _delete_abandoned(root, base)
        commit = next(number for number in itertools.count(base.commit + 1) if not is_reserved(root, number))
        folder = manifest.commit_folder(root, commit)
        shutil.rmtree(folder, ignore_errors=True)  # left by a writer that was killed
        with ExitStack() as reservation:
            if not holds_lock or commit > base.commit + 1:  # The mark also finds it after a kill.
                reservation.enter_context(reserved(root, commit))
            try:
                folder.mkdir()
                with closing(_open_draft(root, base, folder)) as draft:
                    if not holds_lock:
                        locked.close()
                    with _noticing_conflicts(root, base), checking_reads(root, base, draft.connection):
                        yield draft
                        if draft.changed:
                            draft.compact()
                    if draft.changed:
                        draft.finish()
                if not holds_lock:
                    locked.enter_context(writer_lock(root, listener))
                if draft.changed:
                    _commit(root, base, dataclasses.replace(draft.manifest, commit=commit))
            finally:
                # The manifest on disk decides, since an interrupt can come just after the rename.
                if read_manifest(root).commit != commit:
                    shutil.rmtree(folder, ignore_errors=True)
        _tidy(root, base, listener)


def _delete_abandoned(root: Path, base: Manifest) -> None:
    """Delete the folders that killed commands had reserved, which the next writer may not reuse."""
    for number in set(abandoned(root)) - {base.commit}:
        folder = manifest.commit_folder(root, number)
        if not any((root / file.path).parent == folder for file in base.files):
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _noticing_conflicts(root: Path, base: Manifest) -> Iterator[None]:
    """After a later commit, `vacuum` may have deleted a file that the block reads."""
    try:
        yield
    except (OSError, duckdb.IOException, StoreError):
        if read_manifest(root).commit != base.commit:
            raise ConflictError from None
        raise


def _commit(root: Path, base: Manifest, new: Manifest) -> None:
    if read_manifest(root).commit != base.commit:
        raise ConflictError
    folder = manifest.commit_folder(root, new.commit)
    for path in [*folder.iterdir(), folder, folder.parent]:
        manifest.flush(path)
    check_replaceable(root)
    _mark_dropped(root, base, new)
    write_manifest(root, new)


def _tidy(root: Path, base: Manifest, listener: Listener) -> None:
    """Publish the last commit's catalog, and delete what has long been out of use."""
    last = read_manifest(root)
    try:
        publish(root, last.commit)
    except OSError as error:
        text = f"{PUBLIC_CATALOG} was not updated ({error.strerror}). The next load or run will do it."
        listener.report([warning("catalog_not_published", text)])
    for number in range(base.commit - KEPT_CATALOGS + 1, last.commit - KEPT_CATALOGS + 1):
        if not is_reserved(root, number):
            with suppress(OSError):
                manifest.catalog_path(root, number).unlink()
    if last.materialized != base.materialized:
        materialized.delete_unused(root, last)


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
