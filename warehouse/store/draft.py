"""A draft: the next state of a warehouse, which can be queried while it is being written."""

import dataclasses
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.notes import Note
from warehouse.schema import FORMAT_VERSION
from warehouse.schema.columns import columns_of
from warehouse.schema.settings import Filters
from warehouse.store import catalog, materialized, own_views, wide_views
from warehouse.store.blank import write_blank_catalog
from warehouse.store.catalog import Connection, identifier, literal, row_class, stored_tables
from warehouse.store.manifest import Manifest, StoredFile, catalog_path, sha256_of, stored_filters

if TYPE_CHECKING:
    from warehouse.store.stream import Stream

MAX_SMALL_FILES = 50  # queries slow down with the number of files
SMALL_FILE_BYTES = 2**21
PARQUET = "(format parquet, compression zstd, compression_level 1, write_bloom_filter false)"


class _ArrowStream:
    """Exposes only a frame's Arrow stream. Given the frame itself, DuckDB would import pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


class Draft:
    """Writes new files into `folder`, and keeps a catalog there up to date with them."""

    def __init__(self, root: Path, base: Manifest, folder: Path) -> None:
        self.root, self.base, self.folder = root, base, folder
        self.carried: dict[object, Any] = {}  # work that a second attempt at the command need not repeat
        self._n_files = 0
        self._undefined: set[str] = set()
        reusable = has_current_catalog(root, base)
        self.has_new_data = not reusable  # whether derived traits may be out of date
        if reusable:
            shutil.copyfile(catalog_path(root, base.commit), folder / "catalog.duckdb")
        else:
            write_blank_catalog(folder / "catalog.duckdb")
        self._materialized = base.materialized if reusable else {}  # as the catalog defines them
        self.manifest = dataclasses.replace(base, materialized=self._materialized)
        self._view_files = own_views.read_files(root)
        with ExitStack() as stack:
            opened = catalog.connect(root, folder / "catalog.duckdb", read_only=False)
            self._connection = stack.enter_context(opened)
            if not reusable:
                catalog.define_filters(self._connection, self.filters)
                self._undefined |= base.tables.keys() & stored_tables().keys()
                self.define_written()
                wide_views.define(self._connection)
            is_same = reusable and has_current_own_views(base, self._view_files)
            self.warnings = [] if is_same else self._define_own_views()
            self._open = stack.pop_all()
        self.manifest = dataclasses.replace(self.manifest, format=FORMAT_VERSION)
        self.changed = not reusable or self.manifest.definitions != base.definitions

    def _define_own_views(self) -> list[Note]:
        warnings = own_views.define(self._connection, self._view_files)
        definitions = catalog.definitions() + own_views.digest(self._view_files, warnings)
        self.manifest = dataclasses.replace(self.manifest, definitions=definitions)
        return warnings

    @property
    def connection(self) -> Connection:
        """A connection whose views show everything written so far."""
        self.define_written()
        return self._connection

    def define_written(self) -> None:
        """Point the views at the files written since they were last defined."""
        if self._undefined:
            self._connection.execute("begin")
            while self._undefined:
                table = self._undefined.pop()
                catalog.define_stored(self._connection, table, self.manifest.tables.get(table, ()))
            self._connection.execute("commit")
        before, self._materialized = self._materialized, self.manifest.materialized
        for view in before | self._materialized:
            if before.get(view) != self._materialized.get(view):
                materialized.define(self._connection, view, self._materialized.get(view))

    def materialize(self, view: str, order: str) -> None:
        """Store the rows of a view of the schema `stored`, sorted so that a filter on `order` is quick."""
        path = self._new_path(view + materialized.SUFFIX)
        self.connection.execute(f"copy (from stored.{view} order by {order}) to {literal(path)} {PARQUET}")
        self._update(materialized=self.manifest.materialized | {view: self._stored_file(path, None)})
        self.define_written()

    @property
    def commit(self) -> int:
        """The number of the last commit, once this draft has been committed."""
        return int(self.folder.name) if self.changed else self.base.commit

    @property
    def may_derive_traits(self) -> bool:
        return self.has_new_data and "trait_definitions" in self.manifest.tables

    @property
    def filters(self) -> Filters:
        return stored_filters(self.manifest)

    def set_filters(self, filters: Filters) -> None:
        catalog.define_filters(self._connection, filters)
        self._update(filters=dataclasses.asdict(filters))

    def new_load_id(self) -> int:
        self._update(last_load_id=self.manifest.last_load_id + 1)
        return self.manifest.last_load_id

    def new_run_id(self) -> int:
        self._update(last_run_id=self.manifest.last_run_id + 1)
        return self.manifest.last_run_id

    def next_number(self, table: str, column: str) -> int:
        query = f"select coalesce(max({column}), 0) + 1 from stored.{table}"
        number: int = self.connection.execute(query).fetchall()[0][0]
        return number

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Discard what the block wrote if it fails, so that the draft stays usable."""
        before, changed = self.manifest, self.changed
        try:
            yield
        except Exception:
            tables = self.manifest.tables
            self._undefined |= {name for name in tables if tables[name] != before.tables.get(name)}
            self.manifest, self.changed = before, changed
            raise

    def append(self, table: str, frame: Any, *, owner: int | None = None, **constants: int) -> None:
        """Add the rows of a polars or Arrow table. If `owner` is a load's id, they replace its rows."""
        given = set(getattr(frame, "column_names", None) or frame.columns) | set(constants)
        if given != {column.name for column in columns_of(row_class(table))}:
            raise TypeError(f"{table} cannot hold the columns {sorted(given)}")
        if len(frame):
            self._connection.register("_frame", _ArrowStream(frame))
            extra = "".join(f", {value:d} as {name}" for name, value in constants.items())
            self._copy(table, f"(select *{extra} from _frame)", owner)
            self._connection.unregister("_frame")

    def replace_rows(self, table: str, frame: Any) -> None:
        self._set_files(table, ())
        self.append(table, frame)

    def append_row(self, table: str, row: Mapping[str, Any]) -> None:
        source = "(select " + ", ".join(f"? as {identifier(name)}" for name in row) + ")"
        self._copy(table, source, None, list(row.values()))

    def rewrite(self, table: str, query: str, *, owner: int) -> None:
        """Replace a load's rows with the result of a query."""
        self.define_written()
        self._copy(table, f"({query})", owner)

    @contextmanager
    def stream(self, table: str, *, owner: int, rows_per_group: int) -> Iterator["Stream"]:
        """Write a load's rows batch by batch, replacing any that it has."""
        from warehouse.store.stream import Stream

        path = self._new_path(table)
        with closing(Stream(path, columns_of(row_class(table)), rows_per_group)) as stream:
            yield stream
            stream.flush()
        self._add(table, path, owner)

    def remove_files_of(self, table: str, owners: list[int]) -> None:
        """Drop the files that these loads own."""
        self._drop_files(table, [f for f in self.manifest.tables.get(table, ()) if f.load_id in owners])

    def remove_rows(self, table: str, column: str, numbers: list[int], *, rewrite: bool) -> None:
        """Drop the rows with one of these numbers in `column`, from the files that no load owns.

        Without `rewrite`, only files that hold no other rows are dropped.
        """
        matches, whole, mixed = f"{column} in ({', '.join(map(str, numbers))})", [], []
        for file in self.manifest.tables.get(table, ()):
            if numbers and file.load_id is None:
                query = f"select bool_and({matches}), bool_or({matches}) from {catalog.scan((file,))}"
                ((are_all, are_any),) = self._connection.execute(query).fetchall()
                if are_all:
                    whole.append(file)
                elif are_any and rewrite:
                    mixed.append(file)
        self._drop_files(table, whole + mixed)
        if mixed:
            rows = catalog.select_rows(table, tuple(mixed))
            self._copy(table, f"(from ({rows}) where not {matches})", None)

    def _drop_files(self, table: str, dropped: Collection[StoredFile]) -> None:
        if dropped:
            self._set_files(table, tuple(f for f in self.manifest.tables[table] if f not in dropped))

    def compact(self) -> None:
        """Merge a table's small files when there are many. The old files stay on disk for open readers."""
        for table, files in self.manifest.tables.items():
            small = tuple(file for file in files if file.size < SMALL_FILE_BYTES and file.load_id is None)
            if len(small) > MAX_SMALL_FILES:
                self._drop_files(table, small)
                self._copy(table, f"({catalog.select_rows(table, small)})", None)

    def finish(self) -> Path:
        """Complete the catalog on disk and return its path."""
        catalog.define_root(self.connection, self.root)
        if wide_views.may_differ(self.base, self.manifest) and wide_views.define(self._connection):
            self._define_own_views()  # A view keeps the columns that it had when it was defined.
        self._connection.execute("checkpoint warehouse")
        used = {self.root / file.path for file in self.manifest.files}
        for path in set(self.folder.glob("*.parquet")) - used:
            path.unlink()
        return self.folder / "catalog.duckdb"

    def close(self) -> None:
        self._open.close()

    def _copy(self, table: str, source: str, owner: int | None, parameters: list[Any] | None = None) -> None:
        casts = []
        for column in columns_of(row_class(table)):
            value = f"{identifier(column.name)}::{column.sql_type}"
            value = f"nullif({value}, 'nan')" if column.sql_type == "double" else value
            casts.append(f"{value} as {identifier(column.name)}")
        path = self._new_path(table)
        self._connection.execute(
            f"copy (select {', '.join(casts)} from {source}) to {literal(path)} {PARQUET}", parameters
        )
        self._add(table, path, owner)

    def _new_path(self, table: str) -> Path:
        self._n_files += 1
        return self.folder / f"{self._n_files:03}-{table}.parquet"

    def _stored_file(self, path: Path, owner: int | None) -> StoredFile:
        name = path.relative_to(self.root) if path.is_relative_to(self.root) else path
        return StoredFile(name.as_posix(), path.stat().st_size, sha256_of(path), owner)

    def _add(self, table: str, path: Path, owner: int | None) -> None:
        kept = [f for f in self.manifest.tables.get(table, ()) if owner is None or f.load_id != owner]
        self._set_files(table, (*kept, self._stored_file(path, owner)))

    def _set_files(self, table: str, files: tuple[StoredFile, ...]) -> None:
        self._update(tables=self.manifest.tables | {table: files})
        self._undefined.add(table)
        if table in materialized.PLOT_TABLES:
            self._update(materialized={})
            self.has_new_data = True

    def _update(self, **fields: Any) -> None:
        self.manifest = dataclasses.replace(self.manifest, **fields)
        self.changed = True


def has_current_catalog(root: Path, manifest: Manifest) -> bool:
    """Return whether the commit's catalog exists and has the definitions of this release."""
    is_current = manifest.definitions.startswith(catalog.definitions())
    return is_current and catalog_path(root, manifest.commit).exists()


def has_current_own_views(manifest: Manifest, files: list[own_views.ViewFile]) -> bool:
    return manifest.definitions == catalog.definitions() + own_views.digest(files)
