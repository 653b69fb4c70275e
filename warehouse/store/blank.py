"""The catalog of an empty warehouse. Defining it takes seconds, so the user's cache folder keeps a copy."""

import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from warehouse.store import catalog, wide_views
from warehouse.store.manifest import sha256_of


def write_blank_catalog(path: Path) -> None:
    import platformdirs

    cache = platformdirs.user_cache_path("warehouse")
    release = f"{duckdb.__version__}-{catalog.definitions()}"
    # The name of a cached copy ends in its checksum, so a damaged or partly written copy is skipped.
    with suppress(OSError):
        for copy in cache.glob(f"{release}.*"):
            if sha256_of(shutil.copyfile(copy, path)) == copy.suffix[1:]:
                return
    path.unlink(missing_ok=True)
    with catalog.connect(Path(), path, read_only=False) as connection:
        catalog.define_all(connection)
        wide_views.define(connection)
        connection.execute("checkpoint warehouse")
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, cache / f"{release}.{sha256_of(path)}")
