"""The commands that make a warehouse, fill it and tidy it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.console import say
from warehouse.cli.flags import typed, with_flags
from warehouse.cli.scripts import print_json
from warehouse.commands.init import recipe_names
from warehouse.schema.settings import LoadOptions


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where to make it.")] = Path(),
    example: Annotated[bool, typer.Option("--example", help="Start with the simulated example.")] = False,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Start from a study: {', '.join(recipe_names())}.")
    ] = None,
) -> None:
    from warehouse.commands.init import init_warehouse

    root = init_warehouse((context.obj or Path()) / folder, example, recipe)
    step = "warehouse run gwas (the example's data is simulated)" if example else "warehouse load FILE..."
    if recipe:
        step = (
            f"read warehouse.toml, then {'' if example else 'warehouse load FILE... and '}warehouse run all"
        )
    say(f"Made a warehouse in {root}. Next, in that folder: {step}")


def load(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Default: the sources in warehouse.toml.")
    ] = None,
    *,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overrule another file's dataset or plots.")
    ] = False,
    as_json: AsJson = False,
    directory: Directory = None,
    **flags: Any,
) -> None:
    from warehouse.commands.load import load_data

    loaded = load_data(root_of(context, directory), files or [], typed(flags, LoadOptions), replace, console)
    if as_json:
        print_json(list(map(vars, loaded)))


with_flags(load, LoadOptions)


def vacuum(
    context: typer.Context,
    grace_minutes: Annotated[
        float, typer.Option(help="Keep files that were in use this recently, for clients still reading them.")
    ] = 60,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Afterwards, undo cannot bring back a replaced load, and earlier runs leave the schema `history`."""
    from warehouse.commands.vacuum import vacuum

    freed = vacuum(root_of(context, directory), grace_minutes, console)
    if as_json:
        print_json({"bytes_freed": freed})
