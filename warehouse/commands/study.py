"""Runs a whole study, unless nothing has changed since it was last completed."""

from dataclasses import astuple, replace
from pathlib import Path

from warehouse.commands.load import load_new_sources
from warehouse.commands.study_outcomes import Outcome as Outcome
from warehouse.commands.study_outcomes import describe as describe
from warehouse.errors import count, listing
from warehouse.execution.progress import Listener
from warehouse.notes import warning
from warehouse.runs.memo import Memo
from warehouse.runs.staleness import states_after_runs
from warehouse.store.project import Project, read_project
from warehouse.store.session import writing

WORKER_MODULES = ("scipy.optimize", "warehouse.report.drawing", "warehouse.report.raster")


def run_all(root: Path, plot_format: str | None, force: bool, listener: Listener) -> list[Outcome]:
    project = read_project(root)
    memo = Memo(project, f"study with plots as {plot_format}")
    if not force and memo.recall():
        with writing(project, listener) as draft:
            load_new_sources(draft, project, listener)
        if outcomes := memo.recall():
            return [Outcome(*outcome) for outcome in outcomes]
    return _run(project, plot_format, force, memo, listener)


def _run(
    project: Project, plot_format: str | None, force: bool, memo: Memo, listener: Listener
) -> list[Outcome]:
    from warehouse.commands.run import check_plot_format
    from warehouse.commands.study_steps import Study, default_steps, finish_plots, run_steps
    from warehouse.execution.processes import process_pool
    from warehouse.report.drawing import Painter
    from warehouse.runs.study_order import ordered_steps

    check_plot_format(plot_format)
    steps = ordered_steps(project)
    with process_pool(project.limits) as pool:
        with writing(project, listener) as draft:
            load_new_sources(draft, project, listener)
            if plot_format:
                pool.expect_work(WORKER_MODULES)
            steps = steps or default_steps(project, draft, listener)
        painter = Painter(project, pool, listener)
        study = Study(
            project, listener, painter, plot_format, force, draft.manifest.last_run_id, draft.commit
        )
        done = run_steps(study, steps)
        manifest, states = states_after_runs(project, study.kept)  # those of skipped steps may be stale
        stale = [result.title for result in states if result.reasons]
        done = finish_plots(study, done)
    if stale:
        text = f"The study leaves {count(len(stale), 'result')} stale: {listing(stale)}."
        fix = "`warehouse status` says why. `refresh` recomputes them, and `drop` removes one."
        listener.report([warning("stale_results", f"{text} {fix}")])
    # A dataset that a step has made may give an earlier step more to do.
    is_alone = manifest.commit == study.last_commit and manifest.last_load_id == draft.manifest.last_load_id
    is_complete = not stale and all(step.outcome != "failed" for step in done)
    if is_alone and is_complete and not any(state.looks_outside for state in states):
        memo.remember([astuple(_repeated(step, study.fresh_details)) for step in done], manifest, study.plots)
    return done


def _repeated(step: Outcome, details: dict[tuple[str, str], str]) -> Outcome:
    """Return the outcome that a step would have if it were run again."""
    outcome = "fresh" if step.outcome == "ran" else step.outcome
    return replace(step, outcome=outcome, detail=details.get((step.analysis, step.name), step.detail))
