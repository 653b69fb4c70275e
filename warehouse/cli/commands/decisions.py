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


def exclude(
    context: typer.Context,
    *,
    reason: Annotated[str, typer.Option(help="Why; it is kept with the exclusion.", show_default=False)] = "",
    restore: Annotated[int | None, typer.Option(help="Take back the exclusion with this number.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
    **flags: Any,
) -> None:
    """Whatever matches all the flags is set aside, also in files loaded later. Alone, it lists exclusions."""
    root, given = root_of(context, directory), typed(flags, Scope)
    if not given and not reason and restore is None:
        show(root, "from exclusions order by exclusion_id", "Nothing has been excluded.", as_json)
        return
    from warehouse.commands import exclude as task

    if restore is None:
        number = task.exclude(root, build(Scope, given, "exclude"), reason, console)
    elif given:
        raise UsageError("--restore takes a whole exclusion back.", fix="Give it alone.")
    else:
        task.restore(root, number := restore, console)
    stale = warn_of_stale(root)
    if as_json:
        print_json({"exclusion_id": number, "stale": stale})


with_flags(exclude, Scope)


def undo(
    context: typer.Context,
    loads: Annotated[list[str], typer.Argument(help="A load's number, file or dataset, or `last`.")],
    reason: Annotated[str | None, typer.Option(help="Why; it is kept in the history.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """What it replaced counts again. `warehouse history` has the numbers."""
    from warehouse.commands.undo import undo

    root = root_of(context, directory)
    load_ids = undo(root, loads, reason, console)
    stale = warn_of_stale(root)
    if as_json:
        print_json({"load_ids": load_ids, "stale": stale})


def list_(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The list. Without it, all lists are shown.")] = None,
    sql: Annotated[
        str | None, typer.Option(help="Make it of the accessions that this query gives now.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Make it of a file with a name a line.")] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Remove it.")] = False,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Every analysis takes a list as --accessions NAME, and goes stale when the list changes."""
    root = root_of(context, directory)
    if (name is None and (sql or file or drop)) or (drop and (sql or file)):
        raise UsageError("Give a list's name, and one of --sql, --file and --drop.")
    if name is None:
        query = (
            "select list, count(*) as n_accessions, made_at, origin from accession_lists group "
            "by all order by 1"
        )
        show(root, query, "There are no lists.", as_json)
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
