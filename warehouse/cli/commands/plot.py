"""The command that draws stored results."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.commands.results import Name, Trait, print_text
from warehouse.cli.scripts import print_json


def plot(
    context: typer.Context,
    result: Annotated[
        list[str] | None,
        typer.Argument(help="An analysis and perhaps a trait, or a run's number. Default: all results."),
    ] = None,
    trait: Trait = None,
    name: Name = None,
    kind: Annotated[
        str | None, typer.Option(help="Draw only this plot, as its file is named: manhattan, qq...")
    ] = None,
    form: Annotated[
        Literal["png", "svg", "pdf"] | None,
        typer.Option("--format", help="Default: by --output's ending, else png."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder, or one plot's file. Default: plots/.")
    ] = None,
    dpi: Annotated[int | None, typer.Option(min=30, max=1200, help="Dots per inch. Default: 300.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """It computes nothing: a stale result is drawn as it is stored, with a warning."""
    from warehouse.commands.plot import Wanted, plot

    wanted = Wanted(" ".join(result) if result else None, trait, name, kind)
    drawn = plot(root_of(context, directory), wanted, form, output, dpi, console)
    if as_json:
        print_json([vars(own) | {"path": own.path.resolve()} for own in drawn])
    else:
        print_text("\n".join(str(nearby(own.path)) for own in drawn))


def nearby(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
