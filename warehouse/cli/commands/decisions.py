"""The commands that record an analyst's decisions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.commands.results import print_text, show, warn_of_stale
from warehouse.cli.flags import typed, with_flags
from warehouse.cli.scripts import print_json
from warehouse.errors import UsageError
from warehouse.schema.options import build
from warehouse.schema.scope import Scope
from warehouse.schema.suspects import SuspectScope


def exclude(
    context: typer.Context,
    *,
    reason: Annotated[str, typer.Option(help="The reason, which is stored.", show_default=False)] = "",
    restore: Annotated[int | None, typer.Option(help="Undo the exclusion with this number.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
    **flags: Any,
) -> None:
    """Data that matches all the flags is excluded, also in later files. With no flag, lists exclusions."""
    root, given = root_of(context, directory), typed(flags, Scope)
    if not given and not reason and restore is None:
        show(root, "from exclusions order by exclusion_id", "Nothing has been excluded.", as_json)
        return
    from warehouse.commands import exclude as task

    if restore is None:
        number = task.exclude(root, build(Scope, given, "exclude"), reason, console)
    elif given:
        raise UsageError("--restore undoes a whole exclusion.", fix="Give it without other flags.")
    else:
        task.restore(root, number := restore, console)
    stale = warn_of_stale(root)
    if as_json:
        print_json({"exclusion_id": number, "stale": stale})


with_flags(exclude, Scope)


def undo(
    context: typer.Context,
    loads: Annotated[list[str], typer.Argument(help="A load's number, file or dataset, or `last`.")],
    reason: Annotated[str | None, typer.Option(help="The reason, which is stored.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Any data that the load replaced is restored. `warehouse history` lists the load numbers."""
    from warehouse.commands.undo import undo

    root = root_of(context, directory)
    load_ids = undo(root, loads, reason, console)
    stale = warn_of_stale(root)
    if as_json:
        print_json({"load_ids": load_ids, "stale": stale})


def list_(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The list. Without it, all lists are shown.")] = None,
    sql: Annotated[str | None, typer.Option(help="Create it from this query's accessions.")] = None,
    file: Annotated[Path | None, typer.Option(help="Create it from a file with one name per line.")] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Remove it.")] = False,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Every analysis takes a list as --accessions NAME, and goes stale when the list changes."""
    root = root_of(context, directory)
    if (name is None and (sql or file or drop)) or (drop and (sql or file)):
        raise UsageError("Give a list's name, and one of --sql, --file and --drop.")
    if name is None:
        query = "select list, count(*) as n_accessions, made_at, origin from accession_lists group by all"
        show(root, f"{query} order by list", "There are no lists.", as_json)
        return
    from warehouse.commands import lists

    members: list[str] = []
    if drop:
        lists.drop_list(root, name, console)
    elif sql or file:
        members = lists.save_list(root, name, file, sql, console)
    else:
        members = lists.members(root, name, console)
    if as_json:
        print_json({"list": name, "accessions": members})
    elif not (drop or sql or file):
        print_text("\n".join(members))


def accept(
    context: typer.Context,
    *,
    reason: Annotated[str, typer.Option(help="The reason, which is stored.", show_default=False)] = "",
    revoke: Annotated[int | None, typer.Option(help="Undo the acceptance with this number.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
    **flags: Any,
) -> None:
    """Only values that are suspect now are accepted, not later ones. With no flag, lists acceptances."""
    root, given = root_of(context, directory), typed(flags, SuspectScope)
    if not given and not reason and revoke is None:
        show(root, "from acceptances order by acceptance_id", "Nothing has been accepted.", as_json)
        return
    from warehouse.commands import accept as task

    if revoke is None:
        number = task.accept(root, build(SuspectScope, given, "accept"), reason, console)
    elif given:
        raise UsageError("--revoke undoes a whole acceptance.", fix="Give it without other flags.")
    else:
        task.revoke(root, number := revoke, console)
    stale = warn_of_stale(root)
    if as_json:
        print_json({"acceptance_id": number, "stale": stale})


with_flags(accept, SuspectScope)
