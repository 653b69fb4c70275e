"""Opens a warehouse for reading or writing, with the current thresholds of warehouse.toml."""

import dataclasses
import math
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from warehouse.errors import ConflictError, DataError, StoreError, WarehouseError
from warehouse.execution.progress import Listener, listening
from warehouse.execution.resources import capped
from warehouse.notes import Note
from warehouse.schema.settings import Filters
from warehouse.store import catalog, own_views, parent_links
from warehouse.store.draft import Draft, has_current_catalog, has_current_own_views
from warehouse.store.integrity import checking_reads
from warehouse.store.interrupts import interruptible
from warehouse.store.manifest import STORE, Manifest, catalog_path, check_files, read_manifest, stored_filters
from warehouse.store.project import Project

T = TypeVar("T")
MAX_UNLOCKED_ATTEMPTS = 2


@contextmanager
def writing(project: Project, listener: Listener, *, holds_lock: bool = True) -> Iterator[Draft]:
    """Yield a draft, which is committed if the block ends without an error."""
    from warehouse.store.transaction import transaction

    root = project.root
    with (
        capped(project.limits),
        file_errors(),
        _diagnosing(root),
        transaction(root, listener, holds_lock=holds_lock) as draft,
        listening(listener),
    ):
        prepare_draft(draft, project.filters, listener)
        yield draft
        if draft.manifest.differs_from(draft.base, parent_links.SOURCES):
            parent_links.update_parent_links(draft)
        if draft.may_derive_traits:
            listener.report([note for note in derive_traits(draft) if note.is_caveat])


def derive_traits(draft: Draft, new_load_ids: Collection[int] = ()) -> list[Note]:
    """Bring the derived traits up to date. Most commands need not, and then do not import polars for it."""
    if not draft.may_derive_traits:
        return []
    from warehouse.store.derived_traits import update_derived_traits

    return update_derived_traits(draft, new_load_ids)


def computing(project: Project, listener: Listener, work: Callable[[Draft], T]) -> T:
    """Do long work in a draft and commit it, without making other writers wait.

    If another command commits first, the work is done again on that commit. The last attempt holds the lock,
    so the command always ends.
    """
    carried: dict[object, Any] = {}

    def attempt(holds_lock: bool) -> T:
        with writing(project, listener, holds_lock=holds_lock) as draft:
            draft.carried = carried
            return work(draft)

    for _ in range(MAX_UNLOCKED_ATTEMPTS):
        with suppress(ConflictError):
            return attempt(holds_lock=False)
        listener.say("Another command has stored data meanwhile, so the inputs are checked again.")
    return attempt(holds_lock=True)


@contextmanager
def reading(
    project: Project, listener: Listener, max_checked_bytes: float = math.inf
) -> Iterator[catalog.Connection]:
    """Yield a read-only connection to the last commit. It takes no lock and writes nothing in the folder.

    Thresholds and user views that changed since that commit are applied in a draft in a temporary folder.
    Reading a damaged file is an error, unless the file is larger than `max_checked_bytes`.
    """
    root = project.root
    with capped(project.limits), file_errors(), _diagnosing(root), ExitStack() as stack:
        manifest = read_manifest(root)
        stored = stack.enter_context(ExitStack())
        connection = _open_stored(root, manifest, stored)
        is_current = has_current_own_views(manifest, own_views.read_files(root))
        if connection is None or not is_current or stored_filters(manifest) != project.filters:
            if connection is None:
                manifest = dataclasses.replace(manifest, definitions="")
            stored.close()
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="warehouse-"))
            with closing(Draft(root, manifest, Path(scratch))) as draft:
                with checking_reads(root, manifest, draft.connection, max_checked_bytes):
                    prepare_draft(draft, project.filters, listener)
                path = draft.finish()
            connection = stack.enter_context(catalog.connect(root, path, read_only=True))
        with checking_reads(root, manifest, connection, max_checked_bytes), interruptible(connection):
            yield connection


@contextmanager
def file_errors() -> Iterator[None]:
    """Turn a full disk, a missing permission and the like into a plain message."""
    fix = "Check the path, its permissions and the free space."
    try:
        yield
    except BrokenPipeError:
        raise
    except RuntimeError as error:
        raise_if_interrupted(error)
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise StoreError(f"{where}{error.strerror or error}.", fix=fix) from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise StoreError(str(error).partition("\n")[0], fix=fix) from None
    except (duckdb.OutOfMemoryException, MemoryError):
        raise DataError("There is not enough memory.", fix="Free some, or use less data at once.") from None


def raise_if_interrupted(error: Exception) -> None:
    if isinstance(error, RuntimeError) and "Query interrupted" in str(error):  # DuckDB's form of Ctrl-C
        raise KeyboardInterrupt from None


def _open_stored(root: Path, manifest: Manifest, stack: ExitStack) -> catalog.Connection | None:
    """Open the commit's own catalog, unless it is outdated, gone or damaged."""
    if has_current_catalog(root, manifest):
        with suppress(duckdb.Error):
            path = catalog_path(root, manifest.commit)
            return stack.enter_context(catalog.connect(root, path, read_only=True))
    return None


@contextmanager
def _diagnosing(root: Path) -> Iterator[None]:
    """If a failure was caused by Ctrl-C or by a damaged file, raise that cause instead."""
    try:
        yield
    except ConflictError:
        raise
    except Exception as error:
        raise_if_interrupted(error)
        # Reading every file takes long, so it is only done if the failure points at one, or is unexplained.
        is_explained = isinstance(error, WarehouseError | OSError | MemoryError | duckdb.IOException)
        names_a_file = f"{root.as_posix()}/{STORE}/" in str(error) and ".parquet" in str(error)
        check_files(root, read_manifest(root), digests=names_a_file or not is_explained)
        raise


def prepare_draft(draft: Draft, filters: Filters, listener: Listener) -> None:
    """Prepare a draft: migrate it, report its warnings about the user's views, and set its filters."""
    if draft.base.format <= 2:
        from warehouse.store.migration import migrate

        migrate(draft)
    if not has_current_catalog(draft.root, draft.base):  # An earlier release may have read them otherwise.
        parent_links.update_parent_links(draft)
    listener.report(draft.warnings)
    before = draft.filters
    if filters != before:
        draft.set_filters(filters)
    if (filters.min_dp, filters.min_gq) != (before.min_dp, before.min_gq):
        from warehouse.store.derived import follow_masks

        follow_masks(draft, listener)
