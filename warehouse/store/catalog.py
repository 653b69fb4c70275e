"""Defines the catalog: a DuckDB file of views over the Parquet files that a manifest lists."""

import dataclasses
import functools
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from warehouse import analytics, schema
from warehouse.execution.resources import duckdb_settings
from warehouse.queries import MACRO_HELPERS, macro_files, read_macros, read_views, view_files
from warehouse.schema.columns import columns_of, comment_of
from warehouse.schema.options import options_of
from warehouse.schema.settings import Filters
from warehouse.schema.tables import TABLES
from warehouse.schema.tables.runs import OfJointRun
from warehouse.store.instances import DATABASE, borrowed
from warehouse.store.manifest import PUBLIC_CATALOG, StoredFile

Connection = duckdb.DuckDBPyConnection


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def connect(root: Path, catalog: Path, *, read_only: bool) -> Iterator[Connection]:
    """Open a catalog in a separate database instance, so that it shares no state with other connections."""
    # The old storage version lets DuckDB 1.x clients open the published copy.
    mode = "read_only" if read_only else "storage_version 'v1.0.0'"
    with borrowed(duckdb_settings()) as connection:
        connection.execute(f"attach {literal(catalog)} as {DATABASE} ({mode})")
        yield _using_catalog(connection, _folder(root))


def beside(connection: Connection) -> Connection:
    """Return another connection to an open catalog, for a query on another thread."""
    ((folder,),) = connection.execute("select warehouse_root()").fetchall()
    return _using_catalog(connection.cursor(), folder)


def _using_catalog(connection: Connection, folder: str) -> Connection:
    return connection.execute(
        f"use {DATABASE}; set variable warehouse_root = {literal(folder)}; set enable_progress_bar = false"
    )


@functools.cache
def stored_tables() -> dict[str, type]:
    """Return the row class of every table. Commands that only read never need to import them all."""
    from warehouse.analytics.results import RESULTS

    return TABLES | RESULTS


def row_class(table: str) -> type:
    """Return a table's row class. A load does not import those of the results."""
    return TABLES.get(table) or stored_tables()[table]


def definition_files() -> list[Path]:
    """Return the files that define the catalog."""
    folders = map(analytics.folder_of, analytics.CATALOGUE)
    declared = [folder / file for folder in folders for file in ("__init__.py", "tables.py")]
    core = sorted(Path(schema.__file__).parent.rglob("*.py"))
    shared = [analytics.FOLDER / "shared" / "tables.py", analytics.FOLDER / "views.py"]
    builders = [Path(__file__), Path(__file__).with_name("wide_views.py")]
    return [*core, *shared, *declared, *view_files(), *macro_files(), *builders]


@functools.cache
def definitions() -> str:
    """Return a checksum of the catalog's definition, which tells whether a stored catalog is current."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in definition_files())).hexdigest()


def define_all(connection: Connection) -> None:
    """Define the views of an empty warehouse."""
    from warehouse.analytics.results import RESULT_LISTS, RESULTS

    connection.execute("begin; create schema stored; create schema history")
    define_root(connection, Path())
    define_filters(connection, Filters())
    glossary = {option.name: option.help for option in options_of(Filters)}
    for name, row in stored_tables().items():
        define_stored(connection, name, ())
        glossary = {column.name: column.comment for column in columns_of(row)} | glossary
    lists = (
        f"select run_id, '{made.stem}' as stem, accession from stored.{made.view} where {made.is_member}"
        for made in RESULT_LISTS.values()
    )
    connection.execute(f"create view stored.result_lists as {' union all '.join(lists)}")
    described: dict[str, dict[str, str]] = {}
    for view in read_views():
        connection.execute(view.sql)
        inherited = {column: text for name in view.reads for column, text in described[name].items()}
        known = glossary | inherited | view.column_comments
        described[view.name] = {column: known[column] for column in connection.table(view.name).columns}
        if view.name.startswith("main."):  # comments take much of the time, and `stored` is internal
            connection.execute(comment_statements(view.name, view.comment, described[view.name]))
    for name, row in RESULTS.items():
        keys = ["name"] if issubclass(row, OfJointRun) else ["name", "trait"]
        connection.execute(
            f"create view history.{name} as select {', '.join(f'runs.{key}' for key in keys)}, "
            f"{name}.* exclude (run_id), run_id, runs.is_current from stored.{name} "
            f"inner join main.runs using (run_id); "
            f"create view {name} as select * exclude (is_current) from history.{name} where is_current"
        )
        comments = {key: glossary[key] for key in keys} | {c.name: c.comment for c in columns_of(row)}
        connection.execute(comment_statements(f"main.{name}", comment_of(row), comments))
        comments["is_current"] = described["main.runs"]["is_current"]
        connection.execute(comment_statements(f"history.{name}", f"Like {name}, for all runs.", comments))
    connection.execute(MACRO_HELPERS.read_text(encoding="utf-8"))
    for macro in read_macros():
        connection.execute(f"{macro.sql} comment on macro table {macro.name} is {literal(macro.comment)}")
    connection.execute("commit")


def define_root(connection: Connection, root: Path) -> None:
    """Define the macro by which views find the warehouse's folder, even after it was moved or copied.

    When a client opens the published catalog, its default temporary folder is `<that file>.tmp`. This is the
    only way for a view to learn the file's path. A client that attaches the catalog instead gets the folder
    in which it was written, unless it sets the variable `warehouse_root`.
    """
    tail = f"{PUBLIC_CATALOG}.tmp"
    connection.execute(
        "create or replace macro warehouse_root() as coalesce(getvariable('warehouse_root'), "
        f"case when current_setting('temp_directory') like '%{tail}' "
        f"then regexp_replace(current_setting('temp_directory')[:-{len(tail) + 1}], '[*?[]', '[\\0]', 'g') "
        f"else {literal(_folder(root))} end)"
    )


def define_filters(connection: Connection, filters: Filters) -> None:
    for name, value in dataclasses.asdict(filters).items():
        constant = f"'{value!r}'::double" if isinstance(value, float) else str(value)
        connection.execute(f"create or replace macro filter_{name}() as {constant}")


def define_stored(connection: Connection, name: str, files: tuple[StoredFile, ...]) -> None:
    connection.execute(f"create or replace view stored.{name} as {select_rows(name, files)}")


def select_rows(table: str, files: tuple[StoredFile, ...]) -> str:
    """Return a query of the rows in these files. A column that an older format lacks is null."""
    formats = sorted({file.format for file in files})
    parts = [f"select * from {scan(tuple(f for f in files if f.format == number))}" for number in formats]
    if formats == [schema.FORMAT_VERSION]:
        return parts[0]
    columns = columns_of(row_class(table))
    nulls = ", ".join(f"null::{column.sql_type} as {identifier(column.name)}" for column in columns)
    no_rows = f"select {nulls} where false"
    if not files:
        return no_rows
    names = ", ".join(identifier(column.name) for column in columns)
    return f"select {names} from ({' union all by name '.join([no_rows, *parts])})"


def scan(files: tuple[StoredFile, ...]) -> str:
    """Return SQL that reads these files. It calls the macro once, as each call adds 0.4 ms to a query."""
    relative = ", ".join(literal(file.path) for file in files if not Path(file.path).is_absolute())
    absolute = ", ".join(literal(file.path) for file in files if Path(file.path).is_absolute())
    in_root = relative and f"[warehouse_root() || path for path in [{relative}]]"
    lists = [in_root, absolute and f"[{absolute}]"]
    paths = " || ".join(filter(None, lists))
    return f"read_parquet({paths}, hive_partitioning = false)"


def comment_statements(view: str, comment: str, columns: dict[str, str]) -> str:
    statements = [f"comment on view {view} is {literal(comment)}"]
    statements += [f"comment on column {view}.{identifier(c)} is {literal(t)}" for c, t in columns.items()]
    return ";".join(statements)


def _folder(root: Path) -> str:
    """Return the folder as a prefix for file patterns, with any wildcard characters escaped."""
    return "".join(f"[{c}]" if c in "*?[" else c for c in root.as_posix()) + "/"
