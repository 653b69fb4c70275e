"""Settles a file's options, and decides whether it is new, changed or loaded already.

A flag beats warehouse.toml. So that the next run does not undo it, the load records what warehouse.toml
said at the time, and the flag holds until that option is edited there.
"""

import dataclasses
import functools
import glob
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warehouse.loaders import kind_of, plain_name
from warehouse.project import Project, Source
from warehouse.schema.options import build, options_of
from warehouse.schema.settings import GenotypeOptions, TableOptions
from warehouse.store import provenance
from warehouse.store.catalog import Connection
from warehouse.store.draft import sha256_of

Values = Mapping[str, Any]
OPTIONS: dict[str, type] = {"genotypes": GenotypeOptions, "phenotypes": TableOptions}
# Keys of a load's recorded options that are no options themselves.
MAP_DIGEST = "sample_map_sha256"
OVERRULED = "overruled"  # for each option that a flag set, its value in warehouse.toml then, or null


@dataclass(frozen=True)
class Earlier:
    load_id: int
    source: str
    sha256: str
    size: int
    modified_ns: int
    options: dict[str, Any]
    overruled: dict[str, Any]


def current_loads(connection: Connection) -> list[Earlier]:
    rows = connection.execute(
        "select load_id, source, sha256, size, modified_ns, options from loads where is_current order by 1"
    ).fetchall()
    loads = []
    for load_id, source, digest, size, modified_ns, text in rows:
        options = json.loads(text)
        overruled = options.pop(OVERRULED, {})
        loads.append(Earlier(load_id, source, digest, size, modified_ns, options, overruled))
    return loads


def source_name(root: Path, path: Path) -> str:
    """Return the path as it is recorded: relative inside the warehouse, so that the folder can move."""
    full = path.parent.resolve() / path.name
    return (full.relative_to(root) if full.is_relative_to(root) else full).as_posix()


def matches(root: Path, source: Source) -> list[Path]:
    """Return the files that a wildcard matches, or else the one path, whether or not it exists."""
    pattern = Path(source.pattern).expanduser()
    if (root / pattern).exists() or not set("*?[") & set(source.pattern):
        return [root / pattern]
    found = glob.glob(str(pattern), root_dir=root, recursive=True)  # noqa: PTH207 (may be absolute)
    return [root / name for name in sorted(found) if (root / name).is_file()]


def listed_files(project: Project) -> dict[str, Values]:
    """Return the name of each file in warehouse.toml, with the options of the first entry that matches it."""
    listed: dict[str, Values] = {}
    for source in project.sources:
        for path in matches(project.root, source):
            listed.setdefault(source_name(project.root, path), source.options)
    return listed


def option_names(path: Path) -> set[str]:
    return {option.name for option in options_of(OPTIONS[kind_of(path)])}


class Candidate:
    """A file that exists and may need loading. `listed` is its entry in warehouse.toml, if it has one."""

    def __init__(
        self,
        root: Path,
        path: Path,
        loads: list[Earlier],
        listed: Values | None,
        flags: Values | None = None,
        *,
        replace: bool = False,
    ) -> None:
        self.root, self.path, self.loads, self.replace = root, path, loads, replace
        self.kind, self.source, self.stat = kind_of(path), source_name(root, path), path.stat()
        names = option_names(path)
        flags = {name: value for name, value in (flags or {}).items() if name in names}
        entry = listed or {}
        self.previous = self._previous(flags.get("dataset"), entry.get("dataset"))
        before = self.previous.options if self.previous else {}
        overruled = self.previous.overruled if self.previous else {}
        held = [name for name, value in overruled.items() if entry.get(name) == value]
        standing = before if listed is None else {**entry, **{name: before.get(name) for name in held}}
        self._standing = {name: value for name, value in standing.items() if name in names}
        self._given = self._standing | flags
        self.overruled = {name: entry.get(name) for name in sorted({*held, *flags})}
        self.options, self.recorded = self._resolve(self._given)

    @functools.cached_property
    def sha256(self) -> str:
        return sha256_of(self.path)

    def loaded_as(self, *, trust_time: bool) -> Earlier | None:
        """Return the load that holds this content under these options, if there is one.

        With `trust_time`, a file of the recorded size and time is not read.
        """
        if load := self.previous:
            standing = self._resolve(self._standing)[1]
            if _differences(load, self.recorded) or _differences(load, standing):
                return None
            is_untouched = (load.size, load.modified_ns) == (self.stat.st_size, self.stat.st_mtime_ns)
            return load if (trust_time and is_untouched) or self._has_content_of(load) else None
        # A copy under another name is the same load, unless it is given other options than that had.
        for load in self.loads:
            if not _differences(load, self.recorded) & self._given.keys() and self._has_content_of(load):
                return load
        return None

    def _has_content_of(self, load: Earlier) -> bool:
        return load.size == self.stat.st_size and load.sha256 == self.sha256

    def _previous(self, flagged_dataset: str | None, listed_dataset: str | None) -> Earlier | None:
        """Return the load of this path that a new one would replace. --dataset can give a VCF several."""
        loads = [load for load in self.loads if load.source == self.source]
        dataset = flagged_dataset or listed_dataset or plain_name(self.path).stem
        named = [load for load in loads if load.options.get("dataset") == dataset]
        if flagged_dataset and not named and not self.replace:
            return None
        unflagged = [load for load in loads if "dataset" not in load.overruled]
        return next(reversed(named or unflagged or loads), None)

    def _resolve(self, given: Values) -> tuple[Any, dict[str, Any]]:
        """Return the file's options, and the record of those that are not at their default."""
        options: Any = build(OPTIONS[self.kind], given, str(self.path))
        if isinstance(options, GenotypeOptions):
            options = dataclasses.replace(options, dataset=options.dataset or plain_name(self.path).stem)
        recorded = {name: value for name, value in vars(options).items() if value}
        if "sample_map" in recorded:
            sample_map = self.root / Path(recorded["sample_map"]).expanduser()
            options = dataclasses.replace(options, sample_map=str(sample_map))
            recorded["sample_map"] = source_name(self.root, sample_map)
            recorded[MAP_DIGEST] = sha256_of(sample_map) if sample_map.is_file() else None
        return options, json.loads(provenance.as_json(recorded))


def _differences(load: Earlier, recorded: Values) -> set[str]:
    """Return the options that differ. A sample map counts by its content or, once it is gone, by its name."""
    names = {name for name in {*load.options, *recorded} if load.options.get(name) != recorded.get(name)}
    if recorded.get(MAP_DIGEST):
        names.discard("sample_map")
        if MAP_DIGEST in names:
            names.add("sample_map")
    return names - {MAP_DIGEST}
