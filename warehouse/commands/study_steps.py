"""Runs the steps of a study. Each is committed separately, so a failure or Ctrl-C loses no other."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from warehouse.commands.run import plot_limit
from warehouse.commands.study_outcomes import Outcome
from warehouse.errors import DataError, InputError, UsageError, WarehouseError, count, listing
from warehouse.execution.progress import Listener
from warehouse.execution.resources import TooLargeError
from warehouse.notes import Note
from warehouse.report import plots
from warehouse.report.drawing import Batch, Painter
from warehouse.runs.needs import absent_data, default_study
from warehouse.runs.options import resolve_options
from warehouse.runs.runner import Runner, Stored
from warehouse.runs.study_order import Key, Step, title
from warehouse.schema.study_values import NothingFoundError
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.project import SETTINGS, Project
from warehouse.store.run_inputs import KeptInputs
from warehouse.store.screening import store_screening
from warehouse.store.session import computing, file_errors

MAX_HELD_BATCHES = 100  # of plots that are drawn, and wait in memory to be written


@dataclass
class Study:
    project: Project
    listener: Listener
    painter: Painter
    plot_format: str | None
    force: bool
    last_run_id: int  # before the study; later runs count as new, whichever step made them
    last_commit: int | None  # None once another command has committed between the steps
    with_results: set[Key] = field(default_factory=set)  # the steps with a result for at least one trait
    warned: set[tuple[str, Note]] = field(default_factory=set)  # the warnings shown so far, by trait
    fresh_details: dict[Key, str] = field(default_factory=dict)  # what a step says when it has nothing to do
    plots: list[Path] = field(default_factory=list)  # those that the steps' results have
    batches: dict[Key, list[Batch]] = field(default_factory=dict)  # the plots that are being drawn
    kept: KeptInputs = field(default_factory=KeptInputs)


def default_steps(project: Project, draft: Draft, listener: Listener) -> list[Step]:
    # The steps need the screened plots anyway, and choosing the steps reads them several times.
    if traits := draft.connection.execute("select trait from traits").fetchall():
        store_screening(draft, [trait for (trait,) in traits])
    if not (suited := default_study(draft.connection)):
        raise DataError("There is nothing to analyse.", fix="Load data first: warehouse load FILE...")
    listener.say(f"{SETTINGS} has no [[analyses]], so these suit the data: {', '.join(suited)}.")
    return [Step(name, resolve_options(project, name, {}, None), is_optional=True) for name in suited]


def run_steps(study: Study, steps: list[Step]) -> list[Outcome]:
    """Run the steps, and start their plots. `finish_plots` must follow."""
    done: dict[Key, Outcome] = {}
    for number, step in enumerate(steps, 1):
        study.listener.say(f"[{number}/{len(steps)}] {title(step.key)}")
        ending = _blocked(study, step, done) or _attempt(study, step.key, partial(_run, study, step))
        done[step.key] = Outcome(*step.key, *ending)
        if sum(batch.is_done for batches in study.batches.values() for batch in batches) > MAX_HELD_BATCHES:
            done = dict(zip(done, finish_plots(study, list(done.values())), strict=True))
    return list(done.values())


def finish_plots(study: Study, done: list[Outcome]) -> list[Outcome]:
    """Write the plots, and add their number, or their failure, to the outcomes."""

    def finish(step: Outcome) -> tuple[str, str]:
        paths = study.painter.finish(study.batches.pop(step.key, []))
        study.plots += paths
        is_counted = paths and step.outcome in ("ran", "fresh")
        parts = [step.detail, f"{count(len(paths), 'plot')} drawn" if is_counted else ""]
        return step.outcome, "; ".join(filter(None, parts))

    return [Outcome(*step.key, *_attempt(study, step.key, partial(finish, step))) for step in done]


def _blocked(study: Study, step: Step, done: dict[Key, Outcome]) -> tuple[str, str] | None:
    for outcome, verb in (("failed", "failed"), ("skipped", "was skipped")):
        for key in step.needs:
            if done[key].outcome == outcome and key not in study.with_results:
                return outcome if step.is_optional else "failed", f"It needs {title(key)}, which {verb}."
    return None


def _attempt(study: Study, key: Key, work: Callable[[], tuple[str, str]]) -> tuple[str, str]:
    try:
        return work()
    except WarehouseError as error:
        return _failed(study, error)
    except Exception as error:  # a bug in one analysis must not stop the others
        fix = f"To see where: warehouse run {key[0]} --name {key[1]}"
        return _failed(study, WarehouseError(f"Unexpected {error!r}.", fix=fix))


def _failed(study: Study, error: WarehouseError) -> tuple[str, str]:
    study.listener.error(str(error))
    return "failed", error.message


def _run(study: Study, step: Step) -> tuple[str, str]:
    project, listener = study.project, study.listener

    def work(draft: Draft) -> tuple[Draft, Runner, WarehouseError | None, str | None]:
        study.kept.check_out(draft.base.commit)
        runner = Runner(project, listener, draft, study.kept)
        try:
            given = {"name": step.options.name}
            runner.run(step.analysis, given, force=study.force, keep=not project.entries)
        except (DataError, InputError, TooLargeError, UsageError) as error:  # other traits stay committed
            return draft, runner, error, _reason_to_skip(project, step, error, draft.connection)
        return draft, runner, None, None

    draft, runner, error, absent = computing(project, listener, work)
    study.kept.check_in(draft)
    ending = None
    if error and absent:
        listener.say(f"  Skipped: {error.message}")
        ending = "skipped", absent
    elif error:
        ending = _failed(study, error)
    study.last_commit = draft.commit if draft.base.commit == study.last_commit else None
    with file_errors():
        for result in runner.made:
            plots.remove_plots(project.root, result.analysis, result.trait, result.name)
    stored = [outcome for outcome in runner.outcomes.values() if isinstance(outcome, Stored)]
    if ending and not stored:
        return ending
    study.with_results.add(step.key)
    new = [result for result in stored if result.run_id > study.last_run_id]
    _warn(study, new)
    failed = [trait for trait, outcome in runner.outcomes.items() if isinstance(outcome, DataError)]
    limit = plot_limit(step.options)
    _start_missing_plots(study, step, stored[: limit.max_results] if limit else stored)
    end = f". {ending[1]}" if ending else ""
    study.fresh_details[step.key] = _detail(stored, [], failed) + end
    return ending[0] if ending else "ran" if new else "fresh", _detail(stored, new, failed) + end


def _detail(stored: list[Stored], new: list[Stored], failed_traits: list[str]) -> str:
    parts = [listing((result.trait for result in new or stored if result.trait), 3)]
    if new and len(new) < len(stored):
        parts.append(f"{len(stored) - len(new):,} fresh")
    if failed_traits:
        parts.append(f"not possible for {listing(failed_traits, 3)}")
    return "; ".join(filter(None, parts))


def _warn(study: Study, results: list[Stored]) -> None:
    """Report each warning once per study, with the traits for which it first appeared."""
    traits_of = defaultdict(list)
    for result in results:
        for note in result.notes:
            if note.level == "warning" and not note.source and (result.trait, note) not in study.warned:
                study.warned.add((result.trait, note))
                traits_of[note].append(result.trait)
    for note, traits in traits_of.items():
        text = f"{listing(traits)}: {note.text}" if any(traits) else note.text
        study.listener.report([replace(note, text=text)], indent=True)


def _reason_to_skip(
    project: Project, step: Step, error: WarehouseError, connection: Connection
) -> str | None:
    """Return why a step that cannot run is skipped, or None if it counts as failed."""
    if not (step.is_optional and isinstance(error, DataError)):
        return None
    if not project.entries:  # the user did not ask for this analysis
        return error.message
    absent = absent_data(connection, step.analysis, step.options)
    return absent or (error.message if isinstance(error, NothingFoundError) else None)


def _start_missing_plots(study: Study, step: Step, stored: list[Stored]) -> None:
    if study.plot_format and plots.has_plots(step.analysis):
        drawn = {result.run_id: _plots_of(study, result) for result in stored}
        study.plots += [path for paths in drawn.values() for path in paths]
        undrawn = [run_id for run_id, paths in drawn.items() if not paths]
        study.batches[step.key] = study.painter.start(undrawn, study.plot_format)


def _plots_of(study: Study, result: Stored) -> list[Path]:
    files = plots.files_of(study.project.root, result.analysis, result.trait, result.name)
    return [path for path in files if path.suffix[1:] == study.plot_format]
