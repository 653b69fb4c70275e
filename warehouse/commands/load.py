"""Loads the files given, or else the sources in warehouse.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.errors import UsageError
from warehouse.execution.progress import Listener
from warehouse.store.project import SETTINGS, read_project
from warehouse.store.session import writing

if TYPE_CHECKING:
    from warehouse.loaders.load import Loaded


def load_data(
    root: Path, paths: list[Path], options: Mapping[str, Any], replace: bool, listener: Listener
) -> "list[Loaded]":
    from warehouse.loaders import load as files

    if not paths and (replace or any(value is not None for value in options.values())):
        raise UsageError("Options need a file to apply to.", fix=f"Those of a source go in {SETTINGS}.")
    project = read_project(root)
    with writing(project, listener) as draft:
        if paths:
            loaded = files.load_files(draft, project, paths, options, replace, listener)
        else:
            loaded = files.load_sources(draft, project, listener)
        messages = files.finish(loaded, draft, listener)
    for heading, notes in messages or [(f"Nothing is new among the sources in {SETTINGS}.", [])]:
        listener.report(notes, heading)
    return loaded
