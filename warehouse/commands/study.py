"""Runs a whole study. Each analysis is committed separately, so a failure or Ctrl-C loses no other."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from warehouse.commands.load import load_new_sources
from warehouse.commands.run import check_plot_format, plot_limit
from warehouse.commands.status import stale_results
from warehouse.errors import DataError, InputError, UsageError, WarehouseError, count, listing
from warehouse.execution.progress import Listener
from warehouse.execution.resources import TooLargeError
from warehouse.notes import Note, warning
from warehouse.report import plots
from warehouse.runs.needs import absent_data, default_study
from warehouse.runs.options import resolve_options
from warehouse.runs.runner import Runner, Stored
from warehouse.runs.study_order import Key, Step, ordered_steps, title
from warehouse.schema.study_values import NothingFoundError
from warehouse.store.catalog import Connection
from warehouse.store.project import SETTINGS, Project, read_project
from warehouse.store.session import file_errors, reading, writing
from warehouse.text.table import table

OUTCOMES = ("ran", "fresh", "skipped", "failed")


@dataclass(frozen=True)
class Outcome:
    analysis: str
    name: str
    outcome: str  # one of OUTCOMES
    detail: str


@dataclass(frozen=True)
class Study:
    project: Project
    listener: Listener
    plot_format: str | None
    force: bool
    last_run_id: int  # before the study; later runs count as new, whichever step made them
    with_results: set[Key] = field(default_factory=set)  # the steps with a result for at least one trait
    warned: set[tuple[str, Note]] = field(default_factory=set)  # the warnings shown so far, by trait


def run_all(root: Path, plot_format: str | None, force: bool, listener: Listener) -> list[Outcome]:
    check_plot_format(plot_format)
    project = read_project(root)
    steps = ordered_steps(project)
    with writing(project, listener) as draft:
        load_new_sources(draft, project, listener)
        study = Study(project, listener, plot_format, force, draft.manifest.last_run_id)
        suited = [] if steps else default_study(draft.connection)
    if suited:
        listener.say(f"{SETTINGS} has no [[analyses]], so these suit the data: {', '.join(suited)}.")
        steps = [Step(name, resolve_options(project, name, {}, None), is_optional=True) for name in suited]
    if not steps:
        raise DataError("There is nothing to analyse.", fix="Load data first: warehouse load FILE...")
    done: dict[Key, Outcome] = {}
    for number, step in enumerate(steps, 1):
        listener.say(f"[{number}/{len(steps)}] {title(step.key)}")
        done[step.key] = Outcome(*step.key, *(_blocked(study, step, done) or _attempt(study, step)))
    if stale := stale_results(root, Listener()):  # such as the results of skipped steps
        text = f"The study leaves {count(len(stale), 'result')} stale: {listing(stale)}."
        fix = "`warehouse status` says why. `refresh` recomputes them, and `drop` removes one."
        listener.report([warning("stale_results", f"{text} {fix}")])
    return list(done.values())


def describe(done: list[Outcome]) -> str:
    counts = Counter(step.outcome for step in done)
    tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])
    return f"{table(list(Outcome.__annotations__), [list(vars(step).values()) for step in done])}\n\n{tally}."


def _blocked(study: Study, step: Step, done: dict[Key, Outcome]) -> tuple[str, str] | None:
    for outcome, verb in (("failed", "failed"), ("skipped", "was skipped")):
        for key in step.needs:
            if done[key].outcome == outcome and key not in study.with_results:
                return outcome if step.is_optional else "failed", f"It needs {title(key)}, which {verb}."
    return None


def _attempt(study: Study, step: Step) -> tuple[str, str]:
    try:
        return _run(study, step)
    except WarehouseError as error:
        return _failed(study, error)
    except Exception as error:  # a bug in one analysis must not stop the others
        fix = f"To see where: warehouse run {step.analysis} --name {step.options.name}"
        return _failed(study, WarehouseError(f"Unexpected {error!r}.", fix=fix))


def _failed(study: Study, error: WarehouseError) -> tuple[str, str]:
    study.listener.error(str(error))
    return "failed", error.message


def _run(study: Study, step: Step) -> tuple[str, str]:
    project, listener, ending = study.project, study.listener, None
    with writing(project, listener) as draft:
        runner = Runner(project, listener, draft)
        try:
            given = {"name": step.options.name}
            runner.run(step.analysis, given, force=study.force, keep=not project.entries)
        except (DataError, InputError, TooLargeError, UsageError) as error:  # other traits stay committed
            if absent := _reason_to_skip(project, step, error, draft.connection):
                listener.say(f"  Skipped: {error.message}")
            ending = ("skipped", absent) if absent else _failed(study, error)
    with file_errors():
        for result in runner.made:
            plots.remove_plots(project.root, result.analysis, result.trait, result.name)
    stored = [outcome for outcome in runner.outcomes.values() if isinstance(outcome, Stored)]
    if ending and not stored:
        return ending
    study.with_results.add(step.key)
    new = [result for result in stored if result.run_id > study.last_run_id]
    _warn(study, new)
    parts = [listing((result.trait for result in new or stored if result.trait), 3)]
    if new and len(new) < len(stored):
        parts.append(f"{len(stored) - len(new):,} fresh")
    if failed := [trait for trait, outcome in runner.outcomes.items() if isinstance(outcome, DataError)]:
        parts.append(f"not possible for {listing(failed, 3)}")
    limit = plot_limit(step.options)
    if n_plots := _draw_missing(study, stored[: limit.max_results] if limit else stored):
        parts.append(f"{count(n_plots, 'plot')} drawn")
    detail = "; ".join(filter(None, parts))
    return (ending[0], f"{detail}. {ending[1]}") if ending else ("ran" if new else "fresh", detail)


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


def _draw_missing(study: Study, stored: list[Stored]) -> int:
    root, ending = study.project.root, study.plot_format
    drawable = (result for result in stored if plots.has_plots(result.analysis))
    undrawn = [result.run_id for result in drawable if not _is_drawn(study, result)]
    if not ending or not undrawn:
        return 0
    with reading(study.project, study.listener) as connection:
        return sum(len(plots.draw(root, connection, run_id, ending)) for run_id in undrawn)


def _is_drawn(study: Study, result: Stored) -> bool:
    files = plots.files_of(study.project.root, result.analysis, result.trait, result.name)
    return any(path.suffix[1:] == study.plot_format for path in files)
