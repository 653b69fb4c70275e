"""Runs a whole study. Each analysis is a commit of its own, so a failure or Ctrl-C loses no other."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from warehouse.commands.run import check_plot_format, plot_limit
from warehouse.commands.status import stale_results
from warehouse.errors import DataError, InputError, UsageError, WarehouseError, count, listing
from warehouse.execution.progress import Listener
from warehouse.execution.resources import TooLargeError
from warehouse.loaders import load as files
from warehouse.notes import Note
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
    last_run_id: int  # before the study: a later one is its own, even if made for another step
    with_results: set[Key] = field(default_factory=set)  # the steps that have some, if not for every trait
    warned: set[tuple[str, Note]] = field(default_factory=set)  # traits, and what has been said of them


def run_all(root: Path, plot_format: str | None, force: bool, listener: Listener) -> list[Outcome]:
    check_plot_format(plot_format)
    project = read_project(root)
    steps = ordered_steps(project)
    with writing(project, listener) as draft:
        for heading, notes in files.finish(files.load_sources(draft, project, listener), draft, listener):
            listener.report(notes, heading)
        study = Study(project, listener, plot_format, force, draft.manifest.last_run_id)
        suited = [] if steps else default_study(draft.connection)
    if suited:
        listener.say(f"{SETTINGS} has no [[analyses]], so these suit the data: {', '.join(suited)}.")
        steps = [Step(own, resolve_options(project, own, {}, None), is_optional=True) for own in suited]
    if not steps:
        raise DataError(
            "There is nothing to analyse.", fix="Load genotypes or trials: warehouse load FILE..."
        )
    done: dict[Key, Outcome] = {}
    for number, step in enumerate(steps, 1):
        listener.say(f"[{number}/{len(steps)}] {title(step.key)}")
        done[step.key] = Outcome(*step.key, *(_blocked(study, step, done) or _attempt(study, step)))
    if stale := stale_results(root, Listener()):  # of skipped steps, of former traits, or made by hand
        listener.say(
            f"Warning: the study leaves {count(len(stale), 'result')} stale: {listing(stale)}. "
            "`warehouse status` says why; `refresh` recomputes them, and `drop` removes one."
        )
    return list(done.values())


def describe(done: list[Outcome]) -> str:
    counts = Counter(own.outcome for own in done)
    tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])
    return f"{table(list(Outcome.__annotations__), [list(vars(own).values()) for own in done])}\n\n{tally}."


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
    except Exception as error:  # a fault in one analysis must not cost a night's other results
        fix = f"To see where: warehouse run {step.analysis} --name {step.options.name}"
        return _failed(study, WarehouseError(f"Unexpected {error!r}.", fix=fix))


def _failed(study: Study, error: WarehouseError) -> tuple[str, str]:
    study.listener.say(f"Error: {error}")
    return "failed", error.message


def _run(study: Study, step: Step) -> tuple[str, str]:
    project, listener, ending = study.project, study.listener, None
    with writing(project, listener) as draft:
        runner = Runner(project, listener, draft)
        try:
            runner.run(
                step.analysis, {"name": step.options.name}, force=study.force, keep=not project.entries
            )
        except (DataError, InputError, TooLargeError, UsageError) as error:  # other traits stay committed
            if absent := _excuse(project, step, error, draft.connection):
                listener.say(f"  Skipped: {error.message}")
            ending = ("skipped", absent) if absent else _failed(study, error)
    with file_errors():
        for result in runner.made:
            plots.remove_plots(project.root, result.analysis, result.trait, result.name)
    stored = [own for own in runner.outcomes.values() if isinstance(own, Stored)]
    if ending and not stored:
        return ending
    study.with_results.add(step.key)
    new = [result for result in stored if result.run_id > study.last_run_id]
    _warn(study, new)
    parts = [listing((result.trait for result in new or stored if result.trait), 3)]
    if new and len(new) < len(stored):
        parts.append(f"{len(stored) - len(new):,} fresh")
    if failed := [trait for trait, own in runner.outcomes.items() if isinstance(own, DataError)]:
        parts.append(f"not possible for {listing(failed, 3)}")
    limit = plot_limit(step.options)
    if n_plots := _draw_missing(study, stored[: limit.max_results] if limit else stored):
        parts.append(f"{count(n_plots, 'plot')} drawn")
    detail = "; ".join(filter(None, parts))
    return (ending[0], f"{detail}. {ending[1]}") if ending else ("ran" if new else "fresh", detail)


def _warn(study: Study, results: list[Stored]) -> None:
    """Say each warning once in a study, with the traits that it first came up for."""
    traits_of = defaultdict(list)
    for result in results:
        for note in result.notes:
            if note.level == "warning" and not note.source and (result.trait, note) not in study.warned:
                study.warned.add((result.trait, note))
                traits_of[note].append(result.trait)
    for note, traits in traits_of.items():
        study.listener.say(f"  {listing(traits)}: {note}" if any(traits) else f"  {note}")


def _excuse(project: Project, step: Step, error: WarehouseError, connection: Connection) -> str | None:
    """Return why a step that cannot run is skipped, unless it has failed."""
    if not (step.is_optional and isinstance(error, DataError)):
        return None
    if not project.entries:  # nobody asked for it
        return error.message
    absent = absent_data(connection, step.analysis, step.options)
    return absent or (error.message if isinstance(error, NothingFoundError) else None)


def _draw_missing(study: Study, stored: list[Stored]) -> int:
    root, ending = study.project.root, study.plot_format
    bare = [own.run_id for own in stored if plots.has_plots(own.analysis) and not _is_drawn(study, own)]
    if not ending or not bare:
        return 0
    with reading(study.project, study.listener) as connection:
        return sum(len(plots.draw(root, connection, run_id, ending)) for run_id in bare)


def _is_drawn(study: Study, result: Stored) -> bool:
    files = plots.files_of(study.project.root, result.analysis, result.trait, result.name)
    return any(path.suffix[1:] == study.plot_format for path in files)
