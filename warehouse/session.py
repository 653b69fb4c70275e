"""Opens a warehouse for reading or writing, with the thresholds that warehouse.toml has now."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from warehouse.errors import StoreError
from warehouse.listener import Listener
from warehouse.project import Project
from warehouse.schema.settings import Filters
from warehouse.store import catalog
from warehouse.store.draft import Draft, has_current_catalog
from warehouse.store.manifest import catalog_path, read_manifest


@contextmanager
def writing(project: Project, listener: Listener) -> Iterator[Draft]:
    """Yield a draft that is committed, whole, if the block ends without an error."""
    from warehouse.store.transaction import transaction

    with file_errors(), transaction(project.root, listener.say) as draft:
        _apply_filters(draft, project.filters, listener)
        yield draft


@contextmanager
def reading(project: Project, listener: Listener) -> Iterator[catalog.Connection]:
    """Yield a read-only connection to the last commit. It takes no lock and writes nothing in the folder.

    Thresholds changed since that commit apply through a draft in a temporary folder.
    """
    root = project.root
    with file_errors(), tempfile.TemporaryDirectory(prefix="warehouse-") as scratch:
        manifest = read_manifest(root)
        path = catalog_path(root, manifest.commit)
        if not has_current_catalog(root, manifest) or Filters(**manifest.filters) != project.filters:
            with closing(Draft(root, manifest, Path(scratch))) as draft:
                _apply_filters(draft, project.filters, listener)
                path = draft.finish()
        with closing(catalog.connect(root, path, read_only=True)) as connection:
            yield connection


@contextmanager
def file_errors() -> Iterator[None]:
    """Turn a full disk, a missing permission and the like into a plain message."""
    fix = "Check the path, its permissions and the free space."
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise StoreError(f"{where}{error.strerror or error}.", fix=fix) from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise StoreError(str(error).partition("\n")[0], fix=fix) from None


def _apply_filters(draft: Draft, filters: Filters, listener: Listener) -> None:
    before = draft.filters
    if filters != before:
        draft.set_filters(filters)
    if (filters.min_dp, filters.min_gq) != (before.min_dp, before.min_gq):
        from warehouse.loading.counts import count_again

        count_again(draft, listener)
