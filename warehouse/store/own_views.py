"""Defines a view for each of the user's files views/NAME.sql. An invalid file becomes a view that says why.

Each view is in the schema `own`, and also in `main` unless a built-in view has its name. Its query is never
defined in `own` itself, because there the user's view would hide a built-in view of the same name.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from warehouse.errors import DataError, WarehouseError
from warehouse.notes import Note, warning
from warehouse.store import readonly
from warehouse.store.catalog import Connection, comment_statements, identifier, literal

FOLDER = "views"
LEADING_COMMENT = re.compile(r"\s*(?:/\*(.*?)\*/|((?:--[^\n]*\n[ \t]*)+))", re.DOTALL)
CREATE = re.compile(r"create (or replace )?(temp |temporary )?view ")


class ViewFile(NamedTuple):
    name: str
    file: str  # relative to the warehouse
    sql: str
    fault: str  # why it cannot be read


def read_files(root: Path) -> list[ViewFile]:
    files: list[ViewFile] = []
    for path in sorted((root / FOLDER).glob("[!.]*.[sS][qQ][lL]")):
        name = path.name.encode(errors="replace").decode()
        sql = fault = ""
        try:
            sql = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            fault = error.strerror or str(error)
        except UnicodeDecodeError:
            fault = "it is not UTF-8 text; save it as UTF-8"
        files.append(ViewFile(name[:-4], f"{FOLDER}/{name}", sql, fault))
    return files


def digest(files: list[ViewFile], faults: Sequence[Note] = ()) -> str:
    """Return a checksum of the user's views. It includes any faults, so that failed views are retried."""
    if not files:
        return ""
    content = repr((files, list(faults))).encode() + Path(__file__).read_bytes()
    return f"+{hashlib.sha256(content).hexdigest()}"


def define(connection: Connection, files: list[ViewFile]) -> list[Note]:
    """Replace the user's views in the catalog, and return a warning for each file that fails."""
    _drop_all(connection)
    if not files:
        return []
    query = "select lower(view_name) from duckdb_views() where schema_name in ('main', 'pg_catalog')"
    built_in = {name for (name,) in connection.execute(query).fetchall()}
    connection.execute("create schema own; create schema own_files")
    by_name = {file.name.lower(): file for file in reversed(files)}
    waiting = [file for file in files if by_name[file.name.lower()] is file]
    taken = {file.file: by_name[file.name.lower()].file for file in files if file not in waiting}
    warnings = [warning("view_name_taken", f"{a} is left out: {b} has its name.") for a, b in taken.items()]
    while True:  # views may use each other, so those that fail are tried again after the rest
        faults = {file: fault for file in waiting if (fault := _try(connection, file, built_in))}
        if len(faults) == len(waiting):
            break
        waiting = list(faults)
    for file, fault in faults.items():
        used = (f.file for f in faults if f"Table with name {f.name} does not".lower() in fault.lower())
        if other := next(used, None):
            fault = "it uses itself" if other == file.file else f"it uses {other}, which fails"
        message = f"{file.file} cannot be a view: {fault.rstrip('.')}."
        stub = f"select null::varchar as {identifier(f'see {file.file}')} where error({literal(message)})"
        _create(connection, file, built_in, "", stub, message)
        warnings.append(warning("view_invalid", message))
    return warnings


def _drop_all(connection: Connection) -> None:
    names = connection.execute(
        "select view_name from duckdb_views() where schema_name = 'own' and view_name || '.sql' not in "
        "(select view_name from duckdb_views() where schema_name = 'own_files')"
    ).fetchall()
    drops = [f"drop view main.{identifier(name)}" for (name,) in names]
    drops += [f"drop schema if exists {schema} cascade" for schema in ("own", "own_files")]
    connection.execute(";".join(drops))


def _try(connection: Connection, file: ViewFile, built_in: set[str]) -> str:
    """Define one view. Return the reason if that fails."""
    if file.fault:
        return file.fault
    try:
        columns, query = _parts(file.sql)
        readonly.check(connection, query)
        if connection.extract_statements(query)[0].type.name == "MULTI":
            return "a PIVOT in a view must list its values, as in: on trait in ('yield', 'height')"
        _create(connection, file, built_in, columns, query, _description(file.sql))
    except WarehouseError as error:
        return f"{error.message} The file must hold one SELECT"
    except duckdb.Error as error:
        return " ".join(str(error).partition("\n\n")[0].split("\n")[:2])
    return ""


def _parts(sql: str) -> tuple[str, str]:
    """Return the list of columns, if any, and the query without a leading CREATE VIEW."""
    tokens = readonly.tokens(sql)
    words = [word for _, word in tokens]
    if not CREATE.match(" ".join(words[:6])):
        return "", sql
    if "as" not in words:
        raise DataError("CREATE VIEW has no AS.")
    index = words.index("as")
    end = tokens[index][0]
    start = next((start for start, word in tokens[:index] if word == "("), end)
    if ";" in words[:index]:
        raise DataError("This is not a single query.")
    return sql[start:end], sql[end + len("as") :]


def _description(sql: str) -> str:
    match = LEADING_COMMENT.match(sql)
    lines = (match[1] or match[2] or "").splitlines() if match else []
    return " ".join(" ".join(line.strip().lstrip("-*") for line in lines).split())


def _create(
    connection: Connection, file: ViewFile, built_in: set[str], columns: str, query: str, comment: str
) -> None:
    name = identifier(file.name)
    body = f"own_files.{identifier(f'{file.name}.sql')}" if file.name.lower() in built_in else f"main.{name}"
    # The query is stored as text, so that an older DuckDB can open the catalog even if it cannot parse it.
    connection.execute(f"create view {body} {columns} as select * from query({literal(query)})")
    connection.execute(f"create view own.{name} as select * from {body}")
    for view in (body, f"own.{name}"):
        connection.execute(comment_statements(view, comment, {}))
