"""The commands that query the warehouse."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.scripts import print_json
from warehouse.errors import UsageError


def sql(
    context: typer.Context,
    query: Annotated[
        str | None, typer.Argument(help="One query, or - to read it from standard input.")
    ] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="A script of queries to run.")] = None,
    form: Annotated[
        Literal["table", "csv", "tsv", "spreadsheet", "json", "parquet", "xlsx"] | None,
        typer.Option("--format", help="Default: from --output, or table. spreadsheet is CSV for Excel."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="File to write.")] = None,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Piped input runs as a script, which stops at the first error."""
    from warehouse.cli.output import choose_format, write
    from warehouse.commands.sql import run_query

    root = root_of(context, directory)
    if file and query is not None:
        raise UsageError("Give a query or --file, not both.")
    if file and output and file.resolve() == output.resolve():
        raise UsageError(f"{output} is the script itself.", fix="Write the result elsewhere.")
    if as_json and (form not in (None, "json") or query is None):
        raise UsageError("--json takes one query and no --format.", fix="For a script, give --format json.")
    chosen = choose_format(root, "json" if as_json else form, output)
    if query is not None:
        if query == "-":
            from warehouse.cli.shell import read_script

            query = read_script(None)
        with run_query(root, query, None, console) as relation:
            write(relation, chosen, output)
        return
    from warehouse.cli import shell

    if file or not sys.stdin.isatty():
        shell.run_script(root, shell.read_script(file), str(file or "The input"), chosen, output)
    elif output or chosen not in shell.FORMATS:
        raise UsageError("A file takes the result of one query.", fix="Give the query, or --file.")
    else:
        shell.interact(root, chosen)


def tables(context: typer.Context, as_json: AsJson = False, directory: Directory = None) -> None:
    """Each file views/NAME.sql in the warehouse's folder is a view too."""
    from warehouse.cli.listings import print_views
    from warehouse.commands import browsing

    views = browsing.tables(root_of(context, directory), console)
    if as_json:
        print_json([view._asdict() for view in views])
    else:
        print_views(views)


def describe(
    context: typer.Context,
    view: Annotated[str, typer.Argument(help="Such as blups, or history.blups.")],
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    from warehouse.cli.listings import print_columns
    from warehouse.commands import browsing

    found, columns = browsing.describe(root_of(context, directory), view, console)
    if as_json:
        print_json(found._asdict() | {"columns": [column._asdict() for column in columns]})
    else:
        print_columns(found, columns)
