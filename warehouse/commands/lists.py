"""Makes and drops named lists of accessions."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from warehouse.commands.sql import run_query
from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.notes import warning
from warehouse.runs.options import accession_names
from warehouse.store import provenance
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.project import read_project
from warehouse.store.session import reading, writing


def save_list(
    root: Path, name: str, names: Path | Iterable[str] | None, query: str | None, listener: Listener
) -> list[str]:
    """Store the accessions from a file, some names or a query as a list, and return them."""
    if not re.fullmatch(r"\w[\w -]*", name):
        raise UsageError(f"A list cannot be called {name!r}.", fix="Use letters, digits, spaces, - and _.")
    if (names is None) == (query is None):
        raise UsageError("A list needs either a query or a file.", fix="Give --sql QUERY or --file FILE.")
    origin = query or (str(names) if isinstance(names, Path) else "names given in Python")
    given = _queried(root, query, listener) if names is None else names
    with writing(read_project(root), listener) as draft:
        listed = accession_names(draft.connection, given)
        known = {row[0] for row in draft.connection.execute("select accession from accessions").fetchall()}
        hidden = _run_of(draft.connection, name)
        _store(draft, name, listed, origin)
    listener.say(f"The list {name} holds {count(len(listed), 'accession')}.")
    if hidden:
        text = f"It hides the list that run {hidden} made. Earlier results still use that list."
        listener.report([warning("result_list_hidden", text)])
    if unknown := sorted(set(listed) - known):
        text = f"Nothing is loaded for {len(unknown):,} of them: {listing(unknown)}."
        listener.report([warning("unknown_accessions", text)])
    return listed


def members(root: Path, name: str, listener: Listener) -> list[str]:
    with reading(read_project(root), listener) as connection:
        return _members(connection, name)


def drop_list(root: Path, name: str, listener: Listener) -> None:
    with writing(read_project(root), listener) as draft:
        size = len(_members(draft.connection, name))
        if run_id := _run_of(draft.connection, name):
            fix = f"To remove it, drop that result: warehouse drop {run_id}"
            raise DataError(f"The list {name} is the result of run {run_id}.", fix=fix)
        _store(draft, name, [None], None)
    listener.say(f"Dropped the list {name}, of {count(size, 'accession')}.")


def _run_of(connection: Connection, name: str) -> int | None:
    rows = connection.execute("select distinct run_id from accession_lists where list = ?", [name]).fetchall()
    return rows[0][0] if rows else None


def _members(connection: Connection, name: str) -> list[str]:
    query = "select list, list(accession order by accession) from accession_lists group by list"
    lists: dict[str, list[str]] = dict(connection.execute(query).fetchall())
    if name not in lists:
        raise DataError(f"There is no list {name!r}.", fix=suggestion(name, lists, "lists"))
    return lists[name]


def _queried(root: Path, query: str | None, listener: Listener) -> list[str]:
    with run_query(root, query or "", None, listener) as relation:
        columns = [name.lower() for name in relation.columns]
        if len(columns) > 1 and "accession" not in columns:
            raise UsageError("The query gives several columns.", fix="Name one of them accession.")
        place = columns.index("accession") + 1 if len(columns) > 1 else 1
        names = [name for (name,) in relation.project(f"#{place}::varchar").fetchall() if name is not None]
    if not names:
        raise DataError("The query gives no accessions.", fix="Try it with `warehouse sql`.")
    return names


def _store(draft: Draft, name: str, members: list[str] | list[None], origin: str | None) -> None:
    rows = pl.DataFrame({"accession": members}, {"accession": pl.String}).with_columns(
        list=pl.lit(name), origin=pl.lit(origin, pl.String), made_at=provenance.now()
    )
    draft.append("list_members", rows, list_id=draft.next_number("list_members", "list_id"))
