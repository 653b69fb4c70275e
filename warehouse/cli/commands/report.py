"""The command that writes the report."""

from pathlib import Path
from typing import Annotated

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.scripts import print_json


def report(
    context: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="File to write. Default: report.html in the warehouse."),
    ] = None,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """It works offline, and shows the stored results: it fits nothing, and marks those that are stale.
    The main tables go into an Excel workbook of the same name.
    """
    from warehouse.commands import report as task

    paths = task.report(root_of(context, directory), output, console)
    for path in paths:
        size = path.stat().st_size
        console.say(f"Wrote {path} ({f'{size / 1e6:.1f} MB' if size >= 1e6 else f'{size / 1e3:.0f} kB'}).")
    if as_json:
        print_json({"files": paths})
