"""The commands that create a warehouse and bring data into it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.commands.results import print_text
from warehouse.cli.console import say
from warehouse.cli.flags import typed, with_flags
from warehouse.cli.scripts import SO_FAR, print_json
from warehouse.commands.init import recipe_names
from warehouse.errors import UsageError
from warehouse.execution.progress import Listener
from warehouse.notes import Note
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
        step = f"read warehouse.toml, then {'' if example else f'{step} and '}warehouse run all"
    say(f"Made a warehouse in {root}. Next, in that folder: {step}")


def load(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Default: the sources in warehouse.toml.")
    ] = None,
    *,
    replace: Annotated[bool, typer.Option("--replace", help="Replace another file's data.")] = False,
    as_json: AsJson = False,
    directory: Directory = None,
    **flags: Any,
) -> None:
    from warehouse.commands.load import load_data

    loaded = load_data(root_of(context, directory), files or [], typed(flags, LoadOptions), replace, console)
    if as_json:
        print_json(list(map(vars, loaded)))


with_flags(load, LoadOptions)


class Quiet(Listener):
    """Prints only errors and warnings, so that cron sends no mail when all is well."""

    def report(self, notes: Sequence[Note], heading: str = "", *, indent: bool = False) -> None:
        if warnings := [note for note in notes if note.level == "warning"]:
            console.report(warnings, heading, indent=indent)

    def error(self, message: str) -> None:
        console.error(message)


def ingest(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Try the files, and store nothing.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Then recompute the stale results.")] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Print all, even without a terminal.")
    ] = False,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Without a terminal it prints only warnings, errors and what --refresh changed. The exit status is 1 if
    a source or a result failed."""
    from warehouse.commands.ingest import ingest, tally

    if dry_run and refresh:
        raise UsageError("A dry run stores nothing to refresh from.", fix="Leave out --refresh.")
    root = root_of(context, directory)
    listener = console if verbose or dry_run or sys.stderr.isatty() else Quiet()
    outcomes, done = ingest(root, dry_run, listener), []
    listener.say(tally(outcomes, dry_run))
    so_far = context.meta[SO_FAR] = {"dry_run": dry_run, "sources": list(map(vars, outcomes)), "results": []}
    if refresh:
        from warehouse.commands import refresh as task

        if (done := task.refresh(root, listener)) and not as_json:
            print_text(task.describe(done))
    if as_json:
        print_json(so_far | {"results": list(map(vars, done))})
    raise typer.Exit(
        "failed" in [source.outcome for source in outcomes] + [result.outcome for result in done]
    )


def merge(
    context: typer.Context,
    datasets: Annotated[list[str], typer.Argument(help="Two or more. The first gives names and alleles.")],
    *,
    into: Annotated[str, typer.Option("--into", help="Name of the new dataset.")],
    all_variants: Annotated[
        bool, typer.Option("--all-variants", help="Keep every variant, not only those in all datasets.")
    ] = False,
    same_strand: Annotated[
        bool,
        typer.Option("--same-strand", help="All datasets use one strand, so match A/T and C/G sites too."),
    ] = False,
    fix_strand: Annotated[
        bool, typer.Option("--fix-strand", help="Match a site on the other strand, as T/C with A/G.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a merge of that name.")] = False,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Swapped REF and ALT are recoded, and the view merged_variants lists what is not matched.

    The merge is rebuilt whenever one of its datasets changes. `warehouse undo` removes it.
    """
    from warehouse.commands.merge import merge_datasets

    choices = {"all_variants": all_variants, "same_strand": same_strand, "fix_strand": fix_strand}
    load_id = merge_datasets(root_of(context, directory), datasets, into, console, replace=replace, **choices)
    if as_json:
        print_json({"dataset": into, "load_id": load_id})
