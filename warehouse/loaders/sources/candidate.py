"""Resolves a file's options, and decides whether the file is new, changed or already loaded.

A flag overrides warehouse.toml. The load records what warehouse.toml said at the time, and the flag stays in
force until that option is edited there.
"""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

from warehouse.loaders import ANNOTATION_FORMATS, KINDS, kind_of
from warehouse.loaders.detect import format_of
from warehouse.loaders.shared.paths import companions, dataset_name
from warehouse.loaders.sources.listing import FILE_OPTIONS, LoadRecord, Loads, Values, source_name
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.schema.options import build, options_of
from warehouse.schema.table_options import TableOptions
from warehouse.store import provenance
from warehouse.store.manifest import sha256_of

FORMAT_OPTIONS = ("format", "sheet", "marker_map")  # the options that affect which format is detected
DIGEST = "_sha256"  # the suffix of recorded options that hold the digest of a companion file


class Candidate:
    """A file that exists and may need loading. `listed` is its entry in warehouse.toml, if it has one."""

    def __init__(
        self,
        root: Path,
        path: Path,
        loads: Loads,
        listed: Values | None,
        flags: Values | None = None,
        *,
        replace: bool = False,
        source: str | None = None,  # its recorded name, if that is known
    ) -> None:
        self.root, self.path, self.loads, self.replace = root, path, loads, replace
        self.source = source = source or source_name(root, path)
        self.stat, self.is_listed = path.stat(), listed is not None
        self._listed, self._flags = listed, flags or {}
        path_loads = [load for load in loads.by_source.get(source, ()) if load.kind != "merge"]
        sheet = self._flags.get("sheet") or (listed or {}).get("sheet")
        on_sheet = [load for load in path_loads if load.options.get("sheet") == sheet]
        self._path_loads = on_sheet if on_sheet or sheet else path_loads
        last = self._path_loads[-1] if self._path_loads else None
        self._format_options = self._inherited_options(last) | dict(self._flags)
        self.kind = last.kind if last and self._reads_as(last) else kind_of(self.format)

        names = {option.name for option in options_of(KINDS[self.kind].options)}
        if self.kind in ("passports", *ANNOTATION_FORMATS) and not self._format_options.get("format"):
            for_others = _plot_options(self._flags, self.kind)
            self._flags = {name: value for name, value in self._flags.items() if name not in for_others}
        self.flags = {name: value for name, value in self._flags.items() if name in names}
        self.previous = self._previous(self.flags.get("dataset"), (listed or {}).get("dataset"))
        inherited = self._inherited_options(self.previous)
        self._inherited = {name: value for name, value in inherited.items() if name in names}
        self._given = self._inherited | self.flags
        overruled = sorted({*self._flags_in_force(self.previous), *self.flags})
        self.overruled = {name: (listed or {}).get(name) for name in overruled}
        self.options, self.recorded = self._resolve(self._given)

    @property
    def call(self) -> tuple[Path, Values]:
        """The path and flags of a command that would repeat this load."""
        return self.path, {**self.flags, "replace": self.replace}

    def seen_with(self, loads: Loads) -> "Candidate":
        return Candidate(
            self.root, self.path, loads, self._listed, self._flags, replace=self.replace, source=self.source
        )

    def with_flags(self, answer: Values) -> "Candidate":
        flags = {**self._flags, **answer}
        replace = flags.pop("replace", self.replace)
        return Candidate(
            self.root, self.path, self.loads, self._listed, flags, replace=replace, source=self.source
        )

    def _reads_as(self, load: LoadRecord) -> bool:
        """Return whether a load's kind still applies.

        Comparing digests is faster than detecting the format.
        """
        has_same_options = all(
            self._format_options.get(name) == load.options.get(name) for name in FORMAT_OPTIONS
        )
        return has_same_options and (self.is_untouched(load) or self._has_content_of(load))

    @functools.cached_property
    def format(self) -> str:
        form, sheet, marker_map = map(self._format_options.get, FORMAT_OPTIONS)
        found = format_of(self.path, form, sheet, marker_map and self.root / Path(marker_map).expanduser())
        if form or found not in ("passports", *ANNOTATION_FORMATS):
            return found
        had_traits = any(load.kind == "phenotypes" for load in self._path_loads)
        return (
            "phenotypes"
            if had_traits or self._has_columns(_plot_options(self._format_options, found))
            else found
        )

    def _has_columns(self, given: Values) -> bool:
        """Return whether the file has the columns that these options name.

        They may be meant for another file.
        """
        if not given:
            return False
        from warehouse.loaders.shared.table.roles import match_names
        from warehouse.loaders.shared.text import top_rows

        options = build(TableOptions, {**given, "rename": self._format_options.get("rename")}, str(self.path))
        named = [*options.numeric, *options.categorical, *options.rename, options.column.get("accession", "")]
        cells = [
            cell for row in top_rows(self.path, self._format_options.get("sheet")) for cell in row if cell
        ]
        return bool(match_names(named, cells))

    @functools.cached_property
    def sha256(self) -> str:
        return sha256_of(self.path)

    @property
    def paths(self) -> list[Path]:
        """The file, and the others that are read with it."""
        named = (getattr(self.options, name, None) for name in FILE_OPTIONS)
        return [self.path, *companions(self.path), *map(Path, filter(None, named))]

    def is_untouched(self, load: LoadRecord) -> bool:
        stamp = (self.source, self.stat.st_size, self.stat.st_mtime_ns)
        return (load.source, load.size, load.modified_ns) == stamp

    def loaded_as(self, *, trust_time: bool) -> LoadRecord | None:
        """Return the load that holds this content under these options, if there is one.

        With `trust_time`, a file of the recorded size and time is not read.
        """
        if load := self.previous:
            inherited = self._resolve(self._inherited)[1] if self.flags else self.recorded
            if _differences(load, self.recorded) or _differences(load, inherited):
                return None
            return load if (trust_time and self.is_untouched(load)) or self._has_content_of(load) else None
        # A copy under another name counts as the same load, unless it has different options.
        relevant = {*self._given, "companions", "sheet"}
        for load in self.loads.current:
            if self._has_content_of(load) and not _differences(load, self.recorded) & relevant:
                return load
        return None

    def withdrawn_as(self) -> LoadRecord | None:
        """Return the undone or replaced load that has this content and these options, if there is one.

        This includes a version that was later corrected, since loading a copy of it would restore the errors.
        """
        for load in self.loads.withdrawn + ([] if self.previous else self.loads.corrected):
            if self.previous and self.previous.source == load.source and self.previous.load_id > load.load_id:
                continue  # the file has changed since
            differences = _differences(load, self.recorded) - load.overruled.keys()
            differences -= {"dataset"} - self._given.keys()
            if not differences and (self.is_untouched(load) or self._has_content_of(load)):
                return load
        return None

    def moved_from(self) -> LoadRecord | None:
        """Return the load whose file is gone, if this is that file under a new name."""
        load = None if self._path_loads else self.loaded_as(trust_time=True)
        if not load or (self.root / load.source).exists():
            return None
        return None if _differences(load, self.recorded) - {"dataset"} else load

    def _has_content_of(self, load: LoadRecord) -> bool:
        return load.size == self.stat.st_size and load.sha256 == self.sha256

    def _flags_in_force(self, load: LoadRecord | None) -> list[str]:
        """Return the options that a flag set for a load, and that have not been edited in warehouse.toml
        since.
        """
        overruled = load.overruled if load else {}
        return [name for name, value in overruled.items() if (self._listed or {}).get(name) == value]

    def _inherited_options(self, load: LoadRecord | None) -> dict[str, Any]:
        before = load.options if load else {}
        if self._listed is None:
            return dict(before)
        return {**self._listed, **{name: before.get(name) for name in self._flags_in_force(load)}}

    def _previous(self, flagged_dataset: str | None, listed_dataset: str | None) -> LoadRecord | None:
        """Return the load of this path that a new one would replace. --dataset can give a file several."""
        dataset = flagged_dataset or listed_dataset or dataset_name(self.path)
        named = [load for load in self._path_loads if load.options.get("dataset") == dataset]
        if flagged_dataset and not named and not self.replace:
            return None
        unflagged = [load for load in self._path_loads if "dataset" not in load.overruled]
        return next(reversed(named or unflagged or self._path_loads), None)

    def _resolve(self, given: Values) -> tuple[Any, dict[str, Any]]:
        """Return the file's options, and the record of those that are not at their default."""
        options: Any = build(KINDS[self.kind].options, given, str(self.path))
        if isinstance(options, GenotypeOptions):
            options = dataclasses.replace(options, dataset=options.dataset or dataset_name(self.path))
        recorded = {name: value for name, value in vars(options).items() if value}
        for name in recorded.keys() & FILE_OPTIONS:
            other = self.root / Path(recorded[name]).expanduser()
            options = dataclasses.replace(options, **{name: str(other)})
            recorded |= {name: source_name(self.root, other), name + DIGEST: _digest(other)}
        if others := companions(self.path):
            recorded["companions" + DIGEST] = [_digest(other) for other in others]
        return options, json.loads(provenance.as_json(recorded))


def _plot_options(given: Values, kind: str) -> Values:
    """Return the options that apply to a table of plots but not to a file of this kind."""
    names = ["numeric", "categorical"]
    if kind in ANNOTATION_FORMATS and "accession" in (given.get("column") or {}):
        names.append("column")
    return {name: given[name] for name in names if given.get(name)}


def _digest(path: Path) -> str | None:
    return sha256_of(path) if path.is_file() else None


def _differences(load: LoadRecord, recorded: Values) -> set[str]:
    """Return the options that differ.

    Companion files are compared by content, or by name if they are gone.
    """
    names = {name for name in {*load.options, *recorded} if load.options.get(name) != recorded.get(name)}
    for key in (key for key in {*load.options, *recorded} if key.endswith(DIGEST)):
        if recorded.get(key):
            names.discard(key.removesuffix(DIGEST))
            if key in names:
                names.add(key.removesuffix(DIGEST))
        names.discard(key)
    return names
