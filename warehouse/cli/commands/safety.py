"""The commands that check the stored files and copy them."""

from pathlib import Path
from typing import Annotated

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.scripts import print_json
from warehouse.store.manifest import RESTORE
from warehouse.text.table import table


def verify(context: typer.Context, as_json: AsJson = False, directory: Directory = None) -> None:
    """The exit status is 1 if anything is damaged."""
    from warehouse.commands.verify import verify

    found = verify(root_of(context, directory), console)
    if as_json:
        print_json(list(map(vars, found)))
    elif found:
        print(table(list(vars(found[0])), [list(vars(damage).values()) for damage in found]))
        console.say(f"Copy each such file back from a backup, under the same name. Or else: {RESTORE}")
    raise typer.Exit(bool(found))


def backup(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder, which becomes a warehouse.")],
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """It holds the data, results, warehouse.toml and your own views, but no source files or plots."""
    from warehouse.commands.backup import backup

    commit = backup(root_of(context, directory), folder, console)
    if as_json:
        print_json({"folder": folder.expanduser().resolve(), "commit": commit})
