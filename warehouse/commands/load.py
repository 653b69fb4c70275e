"""Loads the files given, or else the sources in warehouse.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warehouse.errors import UsageError
from warehouse.execution.progress import Listener
from warehouse.loaders import load
from warehouse.loaders.sources.questions import QuestionError
from warehouse.notes import Note
from warehouse.store.draft import Draft
from warehouse.store.project import SETTINGS, Project, read_project
from warehouse.store.session import derive_traits, writing


@dataclass(frozen=True)
class Outcome:
    """What happened to one file, as the API and --json report it."""

    source: str
    kind: str | None
    outcome: str  # loaded, replaced, phased or unchanged; for `ingest` also waiting or failed
    load_id: int | None = None
    summary: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, loaded: load.Loaded) -> "Outcome":
        return cls(loaded.source, loaded.kind, loaded.outcome, loaded.load_id, loaded.summary)


def load_data(
    root: Path, paths: list[Path], options: Mapping[str, Any], replace: bool, listener: Listener
) -> list[Outcome]:
    """A load in doubt ends before it asks, and then starts again, so that no writer waits for a person."""
    check_options(paths, options, replace)
    project, answers = read_project(root), dict[str, str]()
    while True:
        try:
            with writing(project, listener) as draft:
                if paths:
                    loaded = load.load_files(
                        draft, project, paths, options, replace, listener, answers=answers
                    )
                else:
                    loaded = load.load_sources(draft, project, listener, answers)
                messages = _finish(loaded, draft, listener)
            break
        except QuestionError as question:
            if (answer := question.ask(listener)) is None:
                raise
            answers[question.message] = answer
    for heading, notes in messages or [(f"Nothing is new among the sources in {SETTINGS}.", [])]:
        listener.report(notes, heading)
    return list(map(Outcome.of, loaded))


def check_options(paths: list[Path], options: Mapping[str, Any], replace: bool) -> None:
    if not paths and (replace or any(value is not None for value in options.values())):
        raise UsageError("Options need a file to apply to.", fix=f"Put the options of sources in {SETTINGS}.")


def next_step(outcomes: list[Outcome]) -> str:
    """Return what to type after these loads, or "" if nothing changed."""
    changed = [outcome for outcome in outcomes if outcome.outcome != "unchanged"]
    if not changed:
        return ""
    step = "Next: `warehouse check`, then `warehouse run all`."
    has_columns = any(outcome.kind in ("phenotypes", "passports") for outcome in changed)
    return step + (" To see how each column is read, add --dry-run." if has_columns else "")


def load_new_sources(draft: Draft, project: Project, listener: Listener) -> None:
    """Load and report the sources that are new or changed, before a run."""
    for heading, notes in _finish(load.load_sources(draft, project, listener), draft, listener):
        listener.report(notes, heading)


def _finish(loaded: list[load.Loaded], draft: Draft, listener: Listener) -> list[tuple[str, list[Note]]]:
    """Formulas are checked last, because a dictionary is loaded before the traits that it names."""
    derived = derive_traits(draft, [file.load_id for file in loaded if file.outcome != "unchanged"])
    messages = load.finish(loaded, draft, listener)
    return [*messages[:-1], ("", derived), *messages[-1:]] if derived else messages
