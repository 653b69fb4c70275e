"""The commands that record an analyst's decisions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse import commands
from warehouse.cli.commands import console
from warehouse.cli.commands.results import print_text, show, warn_of_stale
from warehouse.cli.flags import typed, with_flags
from warehouse.errors import UsageError
from warehouse.schema.scope import Scope
from warehouse.schema.suspects import SuspectScope


def exclude(
    root: Path,
    *,
    reason: Annotated[str, typer.Option(help="The reason, which is stored.", show_default=False)] = "",
    restore: Annotated[int | None, "Undo the exclusion with this number."] = None,
    as_json: bool = False,
    **flags: Any,
) -> Any:
    """Data that matches all the flags is excluded, also in later files. With no flag, lists exclusions."""
    given = typed(flags, Scope)
    if not given and not reason and restore is None:
        return show(root, "from exclusions order by exclusion_id", "Nothing has been excluded.", as_json)
    if restore is None:
        number = commands.exclude.exclude(root, given, reason, console)
    elif given:
        raise UsageError("--restore undoes a whole exclusion.", fix="Give it without other flags.")
    else:
        commands.exclude.restore(root, number := restore, console)
    return {"exclusion_id": number, "stale": warn_of_stale(root)}


with_flags(exclude, Scope)


def undo(
    root: Path,
    loads: Annotated[list[str], typer.Argument(help="A load's number, file or dataset, or `last`.")],
    reason: Annotated[str | None, "The reason, which is stored."] = None,
) -> Any:
    """Any data that the load replaced is restored. `warehouse history` lists the load numbers."""
    load_ids = commands.undo.undo(root, loads, reason, console)
    return {"load_ids": load_ids, "stale": warn_of_stale(root)}


def list_(
    root: Path,
    name: Annotated[str | None, typer.Argument(help="The list. Without it, all lists are shown.")] = None,
    sql: Annotated[str | None, "Create it from this query's accessions."] = None,
    file: Annotated[Path | None, "Create it from a file with one name per line."] = None,
    drop: Annotated[bool, "Remove it."] = False,
    as_json: bool = False,
) -> Any:
    """Every analysis takes a list as --accessions NAME, and goes stale when the list changes."""
    if (name is None and (sql or file or drop)) or (drop and (sql or file)):
        raise UsageError("Give a list's name, and one of --sql, --file and --drop.")
    if name is None:
        query = "select list, count(*) as n_accessions, made_at, origin from accession_lists group by all"
        return show(root, f"{query} order by list", "There are no lists.", as_json)
    members: list[str] = []
    if drop:
        commands.lists.drop_list(root, name, console)
    elif sql or file:
        members = commands.lists.save_list(root, name, file, sql, console)
    elif (members := commands.lists.members(root, name, console)) and not as_json:
        print_text("\n".join(members))
    return {"list": name, "accessions": members}


def accept(
    root: Path,
    *,
    reason: Annotated[str, typer.Option(help="The reason, which is stored.", show_default=False)] = "",
    revoke: Annotated[int | None, "Undo the acceptance with this number."] = None,
    as_json: bool = False,
    **flags: Any,
) -> Any:
    """Only values that are suspect now are accepted, not later ones. With no flag, lists acceptances."""
    given = typed(flags, SuspectScope)
    if not given and not reason and revoke is None:
        return show(root, "from acceptances order by acceptance_id", "Nothing has been accepted.", as_json)
    if revoke is None:
        number = commands.accept.accept(root, given, reason, console)
    elif given:
        raise UsageError("--revoke undoes a whole acceptance.", fix="Give it without other flags.")
    else:
        commands.accept.revoke(root, number := revoke, console)
    return {"acceptance_id": number, "stale": warn_of_stale(root)}


with_flags(accept, SuspectScope)
