"""The command that lets suspect values into the analyses."""

from typing import Annotated, Any

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.commands.results import show, warn_of_stale
from warehouse.cli.flags import typed, with_flags
from warehouse.cli.scripts import print_json
from warehouse.errors import UsageError
from warehouse.schema.options import build
from warehouse.schema.suspects import SuspectScope


def accept(
    context: typer.Context,
    *,
    reason: Annotated[
        str, typer.Option(help="Why; it is kept with the acceptance.", show_default=False)
    ] = "",
    revoke: Annotated[int | None, typer.Option(help="Take back the acceptance with this number.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
    **flags: Any,
) -> None:
    """It covers the values that are suspect now, and none loaded later. Alone, it lists acceptances."""
    root, given = root_of(context, directory), typed(flags, SuspectScope)
    if not given and not reason and revoke is None:
        show(root, "from acceptances order by acceptance_id", "Nothing has been accepted.", as_json)
        return
    from warehouse.commands import accept as task

    if revoke is None:
        number = task.accept(root, build(SuspectScope, given, "accept"), reason, console)
    elif given:
        raise UsageError("--revoke takes a whole acceptance back.", fix="Give it alone.")
    else:
        task.revoke(root, number := revoke, console)
    stale = warn_of_stale(root)
    if as_json:
        print_json({"acceptance_id": number, "stale": stale})


with_flags(accept, SuspectScope)
