"""The command of each analysis."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from warehouse import commands
from warehouse.analytics import find_analysis
from warehouse.cli.commands import Scheduler, console
from warehouse.cli.commands.results import nearby, print_text, rows_of
from warehouse.cli.flags import typed, with_flags
from warehouse.cli.scripts import print_json

STUDY_HELP = (
    "New sources are loaded first. Without [[analyses]], it runs those that suit the loaded data. If one "
    "fails, the others still run, and the exit status is 1."
)


def command_of(analysis: str) -> Callable[..., None]:
    """Return the command of an analysis, or of `all`, which takes no analysis options."""

    def run(
        root: Path,
        *,
        plots: Annotated[bool, typer.Option(help="Draw the analysis's plots, if it has any.")] = True,
        plot_format: Annotated[Literal["png", "pdf", "svg"], "Format of plots."] = "png",
        force: Annotated[bool, "Compute even if the result is fresh."] = False,
        scheduler: Scheduler = None,
        as_json: bool = False,
        **flags: Any,
    ) -> None:
        ending = plot_format if plots else None
        if analysis == "all":
            _run_all(root, ending, force, scheduler, as_json)
        else:
            given = typed(flags, find_analysis(analysis).options)
            with commands.cluster.using(scheduler, root, console):
                ran = commands.run.run_analysis(root, analysis, given, ending, force, console)
            _print_run(root, analysis, ran, as_json)

    if analysis == "all":
        run.__doc__ = STUDY_HELP
        return with_flags(run, None)
    return with_flags(run, find_analysis(analysis).options)


def _run_all(root: Path, ending: str | None, force: bool, scheduler: str | None, as_json: bool) -> None:
    with commands.cluster.using(scheduler, root, console):
        done = commands.study.run_all(root, ending, force, console)
    if as_json:
        print_json(list(map(vars, done)))
    else:
        print_text(commands.study.describe(done))
    raise typer.Exit(any(step.outcome == "failed" for step in done))


def _print_run(root: Path, analysis: str, ran: "commands.run.Ran", as_json: bool) -> None:
    """The JSON has the results' records and headline figures, and names the views that hold the rest."""
    if not as_json:
        print_text(ran.text)
        if ran.plots:
            print("\nPlots:", *map(nearby, ran.plots), sep="\n  ")
        return
    views = find_analysis(analysis).writes
    where = f"where run_id in ({', '.join(map(str, ran.run_ids))}) order by run_id"
    results = rows_of(root, f"select run_id, trait, name, notes from runs {where}")
    summaries = (rows_of(root, f"from history.{view} {where}") for view in views if view.endswith("_summary"))
    figures = {"results": results, "summary": [row for rows in summaries for row in rows], "views": views}
    print_json({"analysis": analysis, **figures, "text": ran.text, "plots": ran.plots})
