"""Finds the files that warehouse.toml lists, and reads the records of earlier loads."""

import functools
import glob
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from warehouse.execution.progress import Listener
from warehouse.loaders.shared.paths import companions
from warehouse.notes import warning
from warehouse.schema.file_options import InputFile
from warehouse.schema.options import options_of
from warehouse.schema.settings import LoadOptions
from warehouse.store.catalog import Connection
from warehouse.store.project import SETTINGS, Project, Source

Values = Mapping[str, Any]
DERIVED = ("merge", "imputation")  # the kinds of load that have no file
OVERRULED = "overruled"  # the recorded option that holds the settings which flags overrode
FILE_OPTIONS = [option.name for option in options_of(LoadOptions) if InputFile in option.marks]
# Wildcards skip indexes and the temporary files of browsers, copy programs and office programs.
IGNORED_PREFIXES = ("~$", ".")
IGNORED_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", "~", ".tbi", ".csi")


@dataclass(frozen=True)
class LoadRecord:
    load_id: int
    kind: str
    source: str
    sha256: str
    size: int
    modified_ns: int
    options: dict[str, Any]
    overruled: dict[str, Any]


@dataclass(frozen=True)
class Loads:
    current: list[LoadRecord]
    withdrawn: list[LoadRecord]  # undone, or replaced by another file; ingest does not load them again
    corrected: list[LoadRecord]  # earlier versions of a file; ingest does not load copies of them

    @functools.cached_property
    def by_source(self) -> dict[str, list[LoadRecord]]:
        """The current loads of each path."""
        found: dict[str, list[LoadRecord]] = {}
        for load in self.current:
            found.setdefault(load.source, []).append(load)
        return found


class Listed(NamedTuple):
    name: str
    options: Values


def read_loads(connection: Connection) -> Loads:
    """Each load has the path at which its file was last seen."""
    rows = connection.execute(
        """
        with moved as (
            select
                moved_load_id as load_id,
                arg_max(source, move_id) as new_source,
                arg_max(modified_ns, move_id) as new_modified_ns,
                bool_or(source is null) as has_left
            from stored.moves group by all
        ),
        found as (
            select * replace (
                coalesce(new_source, source) as source, coalesce(new_modified_ns, modified_ns) as modified_ns
            )
            from loads left join moved using (load_id)
        ),
        replaced as (
            select replaced_load_id as load_id, list(source) as by_sources
            from stored.replacements inner join found on load_id = by_load_id group by all
        )
        select
            case
                when is_current then 'current'
                when is_undone or list_distinct(by_sources) != [source] then 'withdrawn'
                when has_left is not true then 'corrected'
            end as state,
            new_source is not null, load_id, kind, source, sha256, size, modified_ns, options
        from found left join replaced using (load_id)
        qualify is_current or (state is not null and load_id = max(load_id) over (partition by sha256))
        order by load_id
        """
    ).fetchall()
    loads = Loads([], [], [])
    for state, has_moved, load_id, kind, source, digest, size, modified_ns, text in rows:
        options = json.loads(text)
        overruled = options.pop(OVERRULED, {})
        if has_moved and kind == "genotypes":
            overruled.setdefault("dataset", None)  # the dataset keeps the name from its old path
        load = LoadRecord(load_id, kind, source, digest, size, modified_ns, options, overruled)
        getattr(loads, state).append(load)
    return loads


def source_name(root: Path, path: Path, resolve: Callable[[Path], Path] = Path.resolve) -> str:
    """Return the path as it is recorded: relative inside the warehouse, so that the folder can move."""
    full = (resolve(path.parent) / path.name).as_posix()
    return full.removeprefix(f"{root.as_posix()}/")


def matches(root: Path, source: Source) -> list[Path]:
    """Return the files that a wildcard matches, or else the one path, whether or not it exists."""
    pattern = Path(source.pattern).expanduser()
    if (root / pattern).exists() or not set("*?[") & set(source.pattern):
        return [root / pattern]
    found = glob.glob(str(pattern), root_dir=root, recursive=True)  # noqa: PTH207 (may be absolute)
    paths = [root / name for name in sorted(found, key=_natural_order)]
    paths = [path for path in paths if path.is_file() and not _is_ignored(path.name)]
    return without_companions(paths, [root / source.options[o] for o in FILE_OPTIONS if o in source.options])


def expand_wildcards(paths: list[Path]) -> list[Path]:
    """Do what the shells of Windows leave to the program. A pattern that matches nothing stays as it is."""
    here = Path()
    return [found for path in paths for found in matches(here, Source(str(path), {})) or [path]]


def without_companions(paths: list[Path], named: list[Path]) -> list[Path]:
    """Leave out the files that only accompany another, as `*` matches a .bim beside its .bed."""
    spare = {*named, *(other for path in paths for other in companions(path))}
    return [path for path in paths if path not in spare] if spare else paths


def listed_files(project: Project, listener: Listener | None = None) -> list[Listed]:
    """Return each file or sheet in warehouse.toml, with the options of the first entry that matches it."""
    listed: dict[tuple[str, str | None], Listed] = {}
    resolve = functools.cache(Path.resolve)  # many files share a folder
    for source in project.sources:
        paths = matches(project.root, source)
        if listener and not paths and not source.is_optional:
            listener.report([warning("no_matching_file", f"No file matches {source.pattern} in {SETTINGS}.")])
        for path in paths:
            name = source_name(project.root, path, resolve)
            listed.setdefault((name, source.options.get("sheet")), Listed(name, source.options))
    return list(listed.values())


def _natural_order(name: str) -> tuple[list[list[str]], str]:
    """Put a later version after an earlier one: `week9` before `week10`, and `x.csv` before `x (1).csv`."""
    padded = re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)
    return [part.split(".") for part in re.split(r"[/\\]", padded)], name


def _is_ignored(name: str) -> bool:
    return name.startswith(IGNORED_PREFIXES) or name.lower().endswith(IGNORED_SUFFIXES)
