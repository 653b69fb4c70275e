"""Lists the views, macros and columns of a catalog, and suggests names when a query fails."""

import re
from typing import NamedTuple

from warehouse.errors import DataError, did_you_mean, listing
from warehouse.queries import MACRO_GLOSSARY, Macro, read_macros
from warehouse.store.catalog import Connection

LIST_VIEWS = "`warehouse tables` lists the views, and `warehouse describe VIEW` their columns."
NO_COLUMN = re.compile(r'[cC]olumn (?:named )?"(.+?)"')
NO_TABLE = re.compile(r'Table with name "?(.+?)"? does not exist')


class View(NamedTuple):
    view: str  # as a query names it
    kind: str  # built-in, own, history or macro
    description: str


class Column(NamedTuple):
    column: str
    type: str
    description: str


def list_views(connection: Connection) -> list[View]:
    rows = connection.execute(
        """
        with listed as (
            select schema_name, view_name, coalesce(comment, '') as comment from duckdb_views()
            where database_name = current_database() and not internal
        ),
        users as (
            select view_name, comment,
                view_name || '.sql' in (from listed select view_name where schema_name = 'own_files')
                    as is_taken
            from listed where schema_name = 'own'
        )
        select view_name, 'built-in' as kind, comment, 1 as place from listed
        where schema_name = 'main' and view_name not in (from users select view_name where not is_taken)
        union all
        select if(is_taken, 'own.', '') || view_name, 'own', comment, 2 from users
        union all
        select 'history.' || view_name, 'history', comment, 3 from listed where schema_name = 'history'
        order by place, 1
        """
    ).fetchall()
    return [View(*row[:3]) for row in rows]


def list_columns(connection: Connection) -> dict[str, list[Column]]:
    """Return the columns of each view, by its name in lower case, with its schema unless that is main."""
    rows = connection.execute(
        "select lower(if(schema_name = 'main', '', schema_name || '.') || table_name), "
        "column_name, lower(data_type), coalesce(comment, '') from duckdb_columns() "
        "where database_name = current_database() and schema_name in ('main', 'own', 'history') "
        "and not internal order by 1, column_index"
    ).fetchall()
    columns: dict[str, list[Column]] = {}
    for view, *column in rows:
        columns.setdefault(view, []).append(Column(*column))
    return columns


def empty_results(connection: Connection, views: list[str]) -> set[str]:
    """Return those of these views that show results, and have no rows."""
    from warehouse.queries.fields import analysis_of, result_table

    query = "select analysis, string_agg(run_id, ', ') from main.runs where is_current group by analysis"
    run_ids = dict(connection.execute(query).fetchall())

    def is_empty(view: str, analysis: str) -> bool:
        table = result_table(view)
        if analysis not in run_ids or not table:
            return analysis not in run_ids
        query = f"select 1 from stored.{table} where run_id in ({run_ids[analysis]}) limit 1"
        return not connection.execute(query).fetchall()

    return {view for view in views if (analysis := analysis_of(view)) and is_empty(view, analysis)}


def macro_columns(connection: Connection, macro: Macro) -> list[Column]:
    """Return the columns that a macro gives in its example."""
    known = list_columns(connection)
    comments = {c.column: c.description for view in reversed(MACRO_GLOSSARY) for c in known[view]}
    for other in [*read_macros(), macro]:
        if other is macro or f"from {other.name}(" in macro.sql:
            comments |= other.column_comments
    described = connection.execute(f"describe {macro.example}").fetchall()
    return [Column(name, kind.lower(), comments[name]) for name, kind, *_ in described]


def describe_view(connection: Connection, name: str) -> tuple[View, list[Column]]:
    wanted, views = name.replace('"', "").lower().removeprefix("main."), list_views(connection)
    by_name = {f"own.{view.view.lower()}": view for view in views if view.kind == "own"}
    by_name |= {view.view.lower(): view for view in views}
    if wanted not in by_name:
        macros = {macro.name: macro for macro in read_macros()}
        if macro := macros.get(wanted.partition("(")[0]):
            text = f"{macro.comment} Example: {macro.example}"
            return View(macro.usage, "macro", text), macro_columns(connection, macro)
        names = [view.view for view in views if view.kind != "history" or "." in name]
        near = did_you_mean(name, [*names, *macros])
        raise DataError(f"There is no view {name!r}.", fix=near or "`warehouse tables` lists them.")
    return by_name[wanted], list_columns(connection)[wanted]


def hint(connection: Connection, sql: str, message: str) -> str:
    """Return advice about a name that DuckDB could not resolve, to add to its message."""
    problem = message.partition("\n")[0]
    for macro in read_macros():
        if re.search(rf"(?i)\b{macro.name}\b", problem):
            return f"{macro.usage} is a table macro. Example: {macro.example}"
    if (table := NO_TABLE.search(problem)) and "Did you mean" not in message:
        near = did_you_mean(table[1], [view.view for view in list_views(connection)])
        return f"{near} {LIST_VIEWS}".strip()
    if not (column := NO_COLUMN.search(problem)):
        return LIST_VIEWS
    name, words = column[1], set(re.findall(r"\w+", sql.lower()))
    columns = {view: [c.column for c in found] for view, found in list_columns(connection).items()}
    named = [c for view, found in columns.items() if view.rpartition(".")[2] in words for c in found]
    hints = []
    if holders := [view for view, found in columns.items() if name.lower() in found and "." not in view]:
        hints.append(f"{name!r} is a column of {listing(holders, 8)}.")
    elif "Candidate bindings" not in message:
        hints.append(did_you_mean(name, named))
    if re.search(rf'(?i)(=|\(|,|like)\s*"{re.escape(name)}"', sql) and not holders:
        hints.append(f"Text takes single quotes: '{name}'.")
    return " ".join([*hints, LIST_VIEWS]).strip()
