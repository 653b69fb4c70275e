"""The command for cron."""

import sys
from typing import Annotated

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.commands.results import print_text
from warehouse.cli.scripts import SO_FAR, print_json
from warehouse.errors import UsageError
from warehouse.execution.progress import Listener


class Quiet(Listener):
    """Passes on errors, and warnings under the line that says what they are about."""

    def say(self, message: str) -> None:
        heading, *lines = message.split("\n")
        warnings = [line for line in lines if line.lstrip().startswith("Warning")]
        if heading.startswith(("Error", "Warning")):
            console.say(message)
        elif warnings:
            console.say("\n".join([heading, *warnings]))


def ingest(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Try the files, and store nothing.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Then recompute the stale results.")] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Say all, also without a terminal.")
    ] = False,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Without a terminal it prints only warnings, errors and what --refresh moved. The exit status is 1 if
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
    raise typer.Exit("failed" in [*(own.outcome for own in outcomes), *(own.outcome for own in done)])
