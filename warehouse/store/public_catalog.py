"""Gives outside clients a copy of the catalog, which they may lock or change without harm.

A client that connects must get the last commit or an error, and never an older commit.
"""

import filecmp
import shutil
from contextlib import suppress
from pathlib import Path

from warehouse.errors import StoreError
from warehouse.store.busy_files import when_free
from warehouse.store.manifest import PUBLIC_CATALOG, STORE, catalog_path

SHARING_VIOLATION = 32  # the Windows error for a file that another program holds


def check_replaceable(root: Path) -> None:
    """Refuse to write while a program on Windows holds the copy so that it cannot even be renamed."""
    public = root / PUBLIC_CATALOG
    try:
        when_free(lambda: public.rename(public))
    except OSError as error:
        if getattr(error, "winerror", None) == SHARING_VIOLATION:
            raise StoreError(
                f"Another program holds {public} open, and keeps it from being updated. Nothing was stored.",
                fix="Close that program's connection, or upgrade its DuckDB, and try again.",
            ) from None


def publish(root: Path, commit: int) -> None:
    public, catalog = root / PUBLIC_CATALOG, catalog_path(root, commit)
    try:
        if _log_of(public).exists() or not (public.exists() and filecmp.cmp(public, catalog, shallow=False)):
            _replace(public, catalog)
    except OSError:
        # A full disk needs the old copy's space. Windows can move a file that is open, but not replace it.
        old = root / STORE / f"{PUBLIC_CATALOG}.{commit}.old"
        with suppress(FileNotFoundError):
            public.replace(old)
            old.unlink()
        _replace(public, catalog)


def _replace(public: Path, catalog: Path) -> None:
    pending = public.parent / STORE / f"{PUBLIC_CATALOG}.new"
    try:
        shutil.copyfile(catalog, pending)
        # A client's log belongs to the old copy, and would be replayed onto the new one.
        _log_of(public).unlink(missing_ok=True)
        pending.replace(public)
    finally:
        pending.unlink(missing_ok=True)


def _log_of(public: Path) -> Path:
    return public.with_name(f"{public.name}.wal")
