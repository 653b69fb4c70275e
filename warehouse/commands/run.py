"""Runs one analysis, and draws its plots."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warehouse.commands.load import load_new_sources
from warehouse.errors import UsageError
from warehouse.execution.processes import process_pool
from warehouse.execution.progress import Listener
from warehouse.notes import Note
from warehouse.report import plots, texts
from warehouse.report.drawing import Painter
from warehouse.report.plots import FORMATS
from warehouse.runs.options import resolve_options
from warehouse.runs.runner import Runner, Stored
from warehouse.schema.analysis import LimitsPlots
from warehouse.schema.options import marked_values
from warehouse.store.draft import Draft
from warehouse.store.project import read_project
from warehouse.store.session import computing, file_errors


@dataclass(frozen=True)
class Ran:
    run_ids: list[int]
    text: str  # the headline figures and top rows
    plots: list[Path]


def run_analysis(
    root: Path,
    analysis: str,
    options: Mapping[str, Any],
    plot_format: str | None,
    force: bool,
    listener: Listener,
) -> Ran:
    """Load new sources, update upstream results and run the analysis, all in one commit; then draw."""
    check_plot_format(plot_format)
    project = read_project(root)
    settled = resolve_options(project, analysis, options, None)  # so that a wrong option fails early

    def work(draft: Draft) -> tuple[list[Stored], list[Stored], str]:
        load_new_sources(draft, project, listener)
        runner = Runner(project, listener, draft)
        stored = runner.run(analysis, options, force=force)
        text = texts.summarize(draft.connection, analysis, [result.run_id for result in stored])
        return stored, runner.made, text

    with process_pool(project.limits) as pool:
        stored, made, text = computing(project, listener, work)
        run_ids = [result.run_id for result in stored]
        _report_notes(analysis, stored, listener)
        with file_errors():
            for result in made:
                plots.remove_plots(root, result.analysis, result.trait, result.name)
        paths, drawn = [], run_ids
        if plot_format and (limit := plot_limit(settled)) and len(run_ids) > limit.max_results:
            drawn = run_ids[: limit.max_results]
            listener.say(f"Only the first {len(drawn)} results are drawn. {limit.advice}")
        if plot_format and plots.has_plots(analysis):
            painter = Painter(project, pool, listener)
            paths = painter.finish(painter.start(drawn, plot_format))
    return Ran(run_ids, text, paths)


def _report_notes(analysis: str, stored: list[Stored], listener: Listener) -> None:
    """Print first, and once, what several traits' results say alike, such as their model."""
    traits_of: dict[Note, list[str]] = defaultdict(list)
    for result in stored:
        for note in dict.fromkeys(result.notes):
            if result.trait and not note.is_caveat:
                traits_of[note].append(result.trait)
    shared: dict[tuple[str, ...], list[Note]] = defaultdict(list)
    for note, traits in traits_of.items():
        if len(traits) > 1:
            shared[tuple(traits)].append(note)
    for names in sorted(shared, key=len, reverse=True):
        which = f"all {len(names):,} traits" if len(names) == len(stored) > 2 else ", ".join(names)
        listener.report(shared[names], f"{analysis} for {which}:")
    for result in stored:
        title = f"{analysis} for {result.trait}" if result.trait else analysis
        heading = title if result.is_new else f"{title} is up to date"
        own = [note for note in result.notes if len(traits_of[note]) < 2]
        if own or not result.is_new:
            listener.report(own, heading + (":" if own else "."))


def check_plot_format(plot_format: str | None) -> None:
    if plot_format not in (None, *FORMATS):
        raise UsageError(f"The plot format is {plot_format!r}.", fix=f"Choose one of {', '.join(FORMATS)}.")


def plot_limit(options: Any) -> LimitsPlots | None:
    return next((mark for mark, _ in marked_values(type(options), vars(options), LimitsPlots)), None)
