"""The commands that query the warehouse."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from warehouse import commands
from warehouse.cli.commands import console
from warehouse.cli.scripts import print_json
from warehouse.errors import UsageError


def sql(
    root: Path,
    query: Annotated[
        str | None, typer.Argument(help="One query, or - to read it from standard input.")
    ] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="A script of queries to run.")] = None,
    form: Annotated[
        Literal["table", "csv", "tsv", "spreadsheet", "json", "parquet", "xlsx"] | None,
        typer.Option("--format", help="Default: from --output, or table. spreadsheet is CSV for Excel."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="File to write.")] = None,
    as_json: bool = False,
) -> None:
    """Piped input runs as a script, which stops at the first error."""
    from warehouse.cli.output import choose_format, write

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
        with commands.sql.run_query(root, query, None, console) as relation:
            write(relation, chosen, output)
        return
    from warehouse.cli import shell

    if file or not sys.stdin.isatty():
        shell.run_script(root, shell.read_script(file), str(file or "The input"), chosen, output)
    elif output or chosen not in shell.FORMATS:
        raise UsageError("A file takes the result of one query.", fix="Give the query, or --file.")
    else:
        shell.interact(root, chosen)


def tables(
    root: Path,
    shows_empty: Annotated[
        bool, typer.Option("--all", help="Also list the empty views of results, as --json always does.")
    ] = False,
    as_json: bool = False,
) -> None:
    """Each file views/NAME.sql in the warehouse's folder is a view too."""
    from warehouse.cli.listings import print_views

    if as_json:
        print_json([view._asdict() for view in commands.browsing.tables(root, console)])
    else:
        print_views(
            commands.browsing.overview(root, console, shows_empty=shows_empty), "warehouse tables --all"
        )


def describe(
    root: Path,
    view: Annotated[str, typer.Argument(help="A view or macro, such as blups, history.blups or carriers.")],
    as_json: bool = False,
) -> None:
    from warehouse.cli.listings import print_columns

    found, columns = commands.browsing.describe(root, view, console)
    if as_json:
        print_json(found._asdict() | {"columns": [column._asdict() for column in columns]})
    else:
        print_columns(found, columns)
