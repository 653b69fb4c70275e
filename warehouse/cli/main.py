"""Lists the commands, and imports only the one that is called, to keep start-up short."""

import gc
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import warehouse
from warehouse import analytics
from warehouse.cli.commands import CATALOGUE, console
from warehouse.cli.flags import Directory, with_common_flags
from warehouse.errors import UsageError, WarehouseError

PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}
STUDY_SUMMARY = "Run the study in warehouse.toml, and skip what is fresh."


class Command(TyperCommand):
    """A command with our layout of the help, which is imported only when it is shown."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        from warehouse.cli import help

        help.write_flags(self, ctx, formatter)
        help.write_examples(ctx, formatter)


class Group(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not args[0].startswith("-"):
            from warehouse.cli import help

            ctx.fail(help.no_such_command(ctx, args[0]))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        from warehouse.cli import help

        help.write_commands(self, ctx, formatter)
        help.write_examples(ctx, formatter)


class Commands(Group):
    def invoke(self, ctx: Any) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except (WarehouseError, typer.TyperException) as error:
            if as_json:
                from warehouse.cli.scripts import SO_FAR, print_error

                print_error(error, ctx.meta.get(SO_FAR, {}))
            raise

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name in CATALOGUE:
            module, summary = CATALOGUE[name]
            functions = vars(importlib.import_module(f"warehouse.cli.commands.{module}"))
            command = _built(name, summary, functions.get(f"{name}_") or functions[name])
        return name, command, rest


class Analyses(Group):
    def __init__(self, **settings: Any) -> None:
        """List the analyses by name alone. Only the help imports the declarations of them all."""
        super().__init__(**settings)
        self.commands = {name: Command(name) for name in ("all", *analytics.CATALOGUE)}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for name, command in self.commands.items():
            command.short_help = _summary_of(name)
        super().format_commands(ctx, formatter)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        from warehouse.cli.commands.run import command_of

        name, command, rest = super().resolve_command(ctx, args)
        return name, _built(name, _summary_of(name), command_of(name)) if name else command, rest


def _summary_of(analysis: str) -> str:
    return STUDY_SUMMARY if analysis == "all" else analytics.declaration_of(analysis).summary


def _built(name: str, summary: str, function: Callable[..., None]) -> Any:
    """Build a command. Its help is the summary followed by the function's docstring."""
    single = typer.Typer(**PLAIN)
    command = with_common_flags(function)
    single.command(name, cls=Command, help=f"{summary}\n\n{inspect.getdoc(function) or ''}")(command)
    return typer.main.get_command(single)


app = typer.Typer(
    cls=Commands, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]}, **PLAIN
)
analyses = typer.Typer(
    cls=Analyses, no_args_is_help=True, help="Run an analysis and store its results.", **PLAIN
)
app.add_typer(analyses, name="run")
for _name, (_, _summary) in CATALOGUE.items():
    app.command(_name, help=_summary, short_help=_summary)(lambda: None)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"warehouse {warehouse.__version__}")
        raise typer.Exit


@app.callback()
def common(
    context: typer.Context,
    directory: Directory = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """A genomic data warehouse for plant breeders: genotypes and trials in; SQL, BLUPs and GWAS out."""
    context.obj = directory


class HiddenPandas:
    """An import hook that hides pandas until a library that may need it is in use.

    pandas is installed for statsmodels. pyarrow imports it only to check the type of its arguments, which
    would slow down every load of genotypes.
    """

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas" and not sys.modules.keys() & {"statsmodels", "dask", "torch", "transformers"}:
            raise ModuleNotFoundError("The command line does not use pandas.", name=name)


def main() -> None:
    sys.meta_path.insert(0, HiddenPandas())
    for stream in (sys.stdout, sys.stderr):  # Windows would write to pipes and files in its old code page.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    # Imports make many objects and no garbage, and collecting among them takes a tenth of a short command.
    gc.set_threshold(200_000)
    # OpenBLAS's idle threads otherwise spin for about 0.1 s at start-up and after each call.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    try:
        # On Windows, typer would turn --trial "*PYT*" into names of files, and %TEMP% in SQL into a folder.
        app(prog_name="warehouse", windows_expand_args=False)
    except WarehouseError as error:
        console.error(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        console.close()
        gc.freeze()  # nothing needs collecting on the way out
