"""The commands. Each imports what it needs when it runs, as start-up is most of a small command's time."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

import warehouse
from warehouse.analytics import CATALOGUE, find_analysis
from warehouse.cli.console import Console, say
from warehouse.cli.flags import typed, with_flags
from warehouse.errors import UsageError, WarehouseError
from warehouse.project import find_root
from warehouse.schema.settings import LoadOptions

PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}
Directory = Annotated[
    Path | None,
    typer.Option(
        "-C", "--directory", help="The warehouse. Default: WAREHOUSE_DIR, else the nearest one upwards."
    ),
]
console = Console()


class Analyses(TyperGroup):
    """Lists analyses from the catalogue, and imports only the one that is called."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        return name, _analysis_command(name) if name else command, rest


app = typer.Typer(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]}, **PLAIN)
analyses = typer.Typer(
    cls=Analyses, no_args_is_help=True, help="Run an analysis and store its results.", **PLAIN
)
app.add_typer(analyses, name="run")
for _name, (_, _summary) in CATALOGUE.items():
    analyses.command(_name, help=_summary)(lambda: None)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"warehouse {warehouse.__version__}")
        raise typer.Exit


@app.callback()
def common(
    context: typer.Context,
    directory: Directory = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A genomic data warehouse for plant breeders: VCFs and trial records in; SQL, BLUPs and GWAS out."""
    context.obj = directory


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where to make it.")] = Path(),
    example: Annotated[bool, typer.Option("--example", help="Start with the simulated example.")] = False,
) -> None:
    """Make a warehouse."""
    from warehouse import actions

    root = actions.init((context.obj or Path()) / folder, example)
    step = "warehouse run gwas (the example's data is simulated)" if example else "warehouse load FILE..."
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
    directory: Directory = None,
    **flags: Any,
) -> None:
    """Load VCFs and tables of phenotypes: all of them or none."""
    from warehouse import actions

    actions.load(
        find_root(directory or context.obj), files or [], typed(flags, LoadOptions), replace, console
    )


app.command()(with_flags(load, LoadOptions))


@app.command()
def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="One query, or - to read it from standard input.")],
    form: Annotated[
        Literal["table", "csv", "spreadsheet", "json", "parquet"] | None,
        typer.Option(
            "--format", help="Default: by --output's ending, else table. spreadsheet is CSV for Excel."
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="File to write.")] = None,
    directory: Directory = None,
) -> None:
    """Run a read-only query. "show tables" lists the views."""
    from warehouse import actions
    from warehouse.cli.output import choose_format, write

    root = find_root(directory or context.obj)
    chosen = choose_format(root, form, output)
    with actions.query(root, sys.stdin.read() if query == "-" else query, None, console) as relation:
        write(relation, chosen, output)


@app.command()
def status(context: typer.Context, directory: Directory = None) -> None:
    """Show what is loaded, and which results are stale."""
    from warehouse.report.text import table
    from warehouse.status import Item, status

    items = status(find_root(directory or context.obj), console)
    print(table(Item._fields, items) if items else "The warehouse is empty. Next: warehouse load FILE...")


def _analysis_command(analysis: str) -> Any:
    cls = find_analysis(analysis).options

    def run(
        context: typer.Context,
        *,
        plots: Annotated[bool, typer.Option(help="Draw the analysis's plots, if it has any.")] = True,
        plot_format: Annotated[Literal["png", "pdf", "svg"], typer.Option(help="Format of plots.")] = "png",
        force: Annotated[bool, typer.Option("--force", help="Compute even if the result is fresh.")] = False,
        directory: Directory = None,
        **flags: Any,
    ) -> None:
        from warehouse import actions

        root = find_root(directory or context.obj)
        ran = actions.run(root, analysis, typed(flags, cls), plot_format if plots else None, force, console)
        print(ran.text)
        if ran.plots:
            paths = (
                path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
                for path in ran.plots
            )
            print("\nPlots:", *paths, sep="\n  ")

    single = typer.Typer(**PLAIN)
    single.command(analysis, help=CATALOGUE[analysis][1])(with_flags(run, cls))
    return typer.main.get_command(single)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports make many objects and no garbage, and collecting among them takes a tenth of a short command.
    gc.set_threshold(200_000)
    # OpenBLAS's idle threads otherwise spin for about 0.1 s at start-up and after each call.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    try:
        app(prog_name="warehouse")
    except WarehouseError as error:
        console.say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        console.close()
        gc.freeze()  # nothing needs collecting on the way out
