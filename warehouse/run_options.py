"""Settles the options of a run from arguments, warehouse.toml and defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from warehouse.analytics import find_analysis
from warehouse.errors import DataError, UsageError
from warehouse.project import SETTINGS, Project, checked
from warehouse.schema.analysis import NamesOrFile
from warehouse.schema.options import build, options_of


def resolve_options(project: Project, analysis: str, given: Mapping[str, Any]) -> Any:
    """An argument beats warehouse.toml, which beats the default."""
    cls = find_analysis(analysis).options
    from_file = with_names(analysis, project.analyses.get(analysis, {}), project.root)
    checked(cls, from_file, f"{project.root / SETTINGS}, [{analysis}]")
    options: Any = build(cls, from_file | dict(given), analysis)
    if not options.name.strip():
        raise UsageError(f"{analysis}: the name is empty.")
    return options


def with_names(analysis: str, values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Put the names that a file lists in the place of its path, so that a run records the names."""
    values = {key: value for key, value in values.items() if value is not None}
    for option in options_of(find_analysis(analysis).options):
        if NamesOrFile in option.marks and option.name in values:
            names = values[option.name]
            if isinstance(names, str | Path):
                from warehouse.loaders.table.names import read_names

                names = read_names(folder / names)
            if not hasattr(names, "__iter__") or not (names := sorted(set(map(str, names)))):
                raise DataError(f"The list of {option.name} is empty.", fix="Give a file with a name a line.")
            values[option.name] = names
    return values
