"""Tries a load in a temporary folder, and reports how each column would be read."""

import functools
import itertools
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warehouse.commands.load import Outcome, check_options
from warehouse.errors import InputError
from warehouse.execution.progress import Listener
from warehouse.loaders import load
from warehouse.loaders.shared.table.readings import collecting
from warehouse.loaders.sources.candidate import Candidate
from warehouse.loaders.sources.listing import source_name
from warehouse.store.draft import Draft
from warehouse.store.manifest import read_manifest
from warehouse.store.project import Project, read_project
from warehouse.store.session import file_errors, prepare_draft
from warehouse.text.table import printable, table

HEADINGS = {
    "loaded": "Would load",
    "replaced": "Would reload",
    "phased": "Would add the phase of",
    "unchanged": "Already loaded:",
}
MAX_COLUMNS_SHOWN = 200


@dataclass(frozen=True)
class Column:
    """How one column would be read, as the API and --json report it."""

    source: str
    sheet: str | None
    column: str
    read_as: str
    why: str
    examples: list[str]
    problem: str | None  # what would stop the whole load


@dataclass
class Tried:
    loaded: list[load.Loaded] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    error: InputError | None = None

    @property
    def outcomes(self) -> list[Outcome]:
        return [Outcome(item.source, item.kind, item.outcome, None, item.summary) for item in self.loaded]

    def report(self, listener: Listener) -> None:
        for item in self.loaded:
            listener.report(load.warnings_last(item.notes), f"{HEADINGS[item.outcome]} {item.source}")
        listener.say("This was a dry run, so nothing was stored.")


@contextmanager
def temporary_draft(project: Project, listener: Listener) -> Iterator[Draft]:
    with (
        tempfile.TemporaryDirectory(prefix="warehouse-") as scratch,
        closing(Draft(project.root, read_manifest(project.root), Path(scratch))) as draft,
    ):
        prepare_draft(draft, project.filters, listener)
        yield draft


def try_load(
    root: Path, paths: list[Path], options: Mapping[str, Any], replace: bool, listener: Listener
) -> Tried:
    """Return what a load would do. A file that it would refuse still has its columns described."""
    check_options(paths, options, replace)
    project, tried = read_project(root), Tried()
    with file_errors(), temporary_draft(project, listener) as draft, collecting() as readings:
        try:
            if paths:
                read_again = functools.partial(_read_again, project)
                tried.loaded = load.load_files(draft, project, paths, options, replace, listener, read_again)
            else:
                tried.loaded = load.load_sources(draft, project, listener)
        except InputError as error:
            tried.error = error
    problem = str(tried.error) if tried.error else None
    for (path, _), found in readings.items():
        tried.columns += [
            Column(source_name(project.root, path), **vars(item), problem=problem) for item in found
        ]
    return tried


def _read_again(project: Project, file: Candidate) -> None:
    """Read a table that is loaded already, so that its columns are described too."""
    if file.kind not in ("genotypes", "genome", "genes", "proteins"):
        with temporary_draft(project, Listener()) as draft, suppress(InputError):
            load.load_file(draft, file, Listener())


def describe(columns: list[Column]) -> str:
    """Return a table of the columns of each file."""
    parts = []
    for (source, sheet), group in itertools.groupby(columns, lambda item: (item.source, item.sheet)):
        rows = [(item.column, item.read_as, item.why, ", ".join(item.examples)) for item in group]
        text = table(["column", "read as", "why", "examples"], rows[:MAX_COLUMNS_SHOWN])
        if len(rows) > MAX_COLUMNS_SHOWN:
            text += f"\nThese are the first {MAX_COLUMNS_SHOWN} of {len(rows):,} columns; --json gives all."
        parts.append(printable(source if sheet is None else f"{source}, sheet {sheet!r}") + f"\n{text}")
    return "\n\n".join(parts)
