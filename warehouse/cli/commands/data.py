"""The commands that create a warehouse and bring data into it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse import commands
from warehouse.cli.commands import console
from warehouse.cli.commands.results import print_text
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
    example: Annotated[bool, "Start with the simulated example."] = False,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Start from a study: {', '.join(recipe_names())}.")
    ] = None,
) -> None:
    root = commands.init.init_warehouse((context.obj or Path()) / folder, example, recipe)
    step = "warehouse run gwas (the example's data is simulated)" if example else "warehouse load FILE..."
    if recipe:
        step = f"read warehouse.toml, then {'' if example else f'{step} and '}warehouse run all"
    console.say(f"Made a warehouse in {root}. Next, in that folder: {step}")


def load(
    root: Path,
    files: Annotated[list[Path] | None, typer.Argument(help="Default: all [[sources]].")] = None,
    *,
    replace: Annotated[bool, "Replace another file's data."] = False,
    dry_run: Annotated[bool, "Show how each column would be read, and store nothing."] = False,
    as_json: bool = False,
    context: typer.Context,
    **flags: Any,
) -> Any:
    """On a terminal, a load that is in doubt asks. Elsewhere it stops, with the command for each answer."""
    from warehouse.loaders.sources.listing import expand_wildcards
    from warehouse.store.session import file_errors

    options = typed(flags, LoadOptions)
    with file_errors():
        files = expand_wildcards(files or [])
    if dry_run:
        tried = commands.dry_run.try_load(root, files, options, replace, console)
        context.meta[SO_FAR] = {"columns": list(map(vars, tried.columns))}
        if tried.columns and not as_json:
            print_text(commands.dry_run.describe(tried.columns))
        if tried.error:
            raise tried.error
        tried.report(console)
        return context.meta[SO_FAR] | {"sources": list(map(vars, tried.outcomes))}
    loaded = commands.load.load_data(root, files, options, replace, console)
    if files and (step := commands.load.next_step(loaded)):
        console.say(step)
    return list(map(vars, loaded))


with_flags(load, LoadOptions)


class Quiet(Listener):
    """Prints only errors and warnings, so that cron sends no mail when all is well."""

    def report(self, notes: Sequence[Note], heading: str = "", *, indent: bool = False) -> None:
        if warnings := [note for note in notes if note.level == "warning"]:
            console.report(warnings, heading, indent=indent)

    def error(self, message: str) -> None:
        console.error(message)


def ingest(
    root: Path,
    context: typer.Context,
    dry_run: Annotated[bool, "Try the files, and store nothing."] = False,
    refresh: Annotated[bool, "Then recompute the stale results."] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Print all, even without a terminal.")
    ] = False,
    as_json: bool = False,
) -> None:
    """Without a terminal it prints only warnings, errors and what --refresh changed. The exit status is 1 if
    a source or a result failed."""
    if dry_run and refresh:
        raise UsageError("A dry run stores nothing to refresh from.", fix="Leave out --refresh.")
    listener = console if verbose or dry_run or sys.stderr.isatty() else Quiet()
    outcomes = commands.ingest.ingest(root, dry_run, listener)
    listener.say(commands.ingest.tally(outcomes, dry_run))
    so_far = context.meta[SO_FAR] = {"dry_run": dry_run, "sources": list(map(vars, outcomes)), "results": []}
    done = commands.refresh.refresh(root, listener) if refresh else []
    if as_json:
        print_json(so_far | {"results": list(map(vars, done))})
    elif done:
        print_text(commands.refresh.describe(done))
    raise typer.Exit("failed" in {item.outcome for item in outcomes} | {item.outcome for item in done})


def merge(
    root: Path,
    datasets: Annotated[list[str], typer.Argument(help="Two or more. The first gives names and alleles.")],
    *,
    into: Annotated[str, "Name of the new dataset."],
    all_variants: Annotated[bool, "Keep every variant, not only those in all datasets."] = False,
    same_strand: Annotated[bool, "All datasets use one strand, so match A/T and C/G sites too."] = False,
    fix_strand: Annotated[bool, "Match a site on the other strand, as T/C with A/G."] = False,
    replace: Annotated[bool, "Replace a merge of that name."] = False,
) -> Any:
    """Swapped REF and ALT are recoded, and the view merged_variants lists what is not matched.

    The merge is rebuilt whenever one of its datasets changes. `warehouse undo` removes it.
    """
    choices = {"all_variants": all_variants, "same_strand": same_strand, "fix_strand": fix_strand}
    load_id = commands.merge.merge_datasets(root, datasets, into, console, replace=replace, **choices)
    return {"dataset": into, "load_id": load_id}
