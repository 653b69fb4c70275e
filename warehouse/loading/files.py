"""Decides whether a file is new, changed or loaded already, and records each load."""

import dataclasses
import glob
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warehouse.errors import InputError, UsageError, listing
from warehouse.listener import Listener
from warehouse.loaders import kind_of, plain_name
from warehouse.loading.overlap import describe_overlap
from warehouse.project import SETTINGS, Project
from warehouse.schema.options import build, options_of
from warehouse.schema.settings import GenotypeOptions, LoadOptions, TableOptions
from warehouse.store import provenance
from warehouse.store.draft import Draft, sha256_of

OPTIONS = {"genotypes": GenotypeOptions, "phenotypes": TableOptions}
MAP_DIGEST = "sample_map_sha256"


@dataclass(frozen=True)
class Loaded:
    source: str
    kind: str
    outcome: str  # loaded, replaced or unchanged
    load_id: int
    summary: list[str]


@dataclass(frozen=True)
class Earlier:
    load_id: int
    source: str
    sha256: str
    size: int
    modified_ns: int
    options: dict[str, Any]


def current_loads(connection: Any) -> list[Earlier]:
    rows = connection.execute(
        "select load_id, source, sha256, size, modified_ns, options from loads where is_current order by 1"
    ).fetchall()
    return [Earlier(*row[:5], json.loads(row[5])) for row in rows]  # type: ignore[call-arg]


def load_files(
    draft: Draft,
    project: Project,
    paths: Iterable[Path],
    given: Mapping[str, Any],
    replace: bool,
    listener: Listener,
) -> list[Loaded]:
    """Load the named files. Options not given come from warehouse.toml, else from the file's last load."""
    build(LoadOptions, given, "load")
    paths = [_existing(path) for path in paths]
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() - {
        option.name for path in paths for option in options_of(OPTIONS[kind_of(path)])
    }:
        raise UsageError(f"--{name.replace('_', '-')} applies to none of these files.")
    if "sample_map" in given:
        given["sample_map"] = source_name(project.root, Path(given["sample_map"]))
    listed = {source_name(project.root, path): options for path, options in listed_files(project)}
    loaded = []
    for path in paths:
        loads, source = current_loads(draft.connection), source_name(project.root, path)
        same = [load.options for load in loads if load.source == source]
        usual = listed.get(source, same[-1] if same else {})
        loaded.append(_load(draft, path, {**usual, **given}, loads, replace, listener))
    return loaded


def load_sources(draft: Draft, project: Project, listener: Listener) -> list[Loaded]:
    """Load the files listed in warehouse.toml that are new or changed."""
    loaded = []
    loads = current_loads(draft.connection) if project.sources else []
    for path, options in changed_sources(project, loads):
        if not path.exists():
            fix = f"Correct or remove its [[sources]] entry in {SETTINGS}."
            raise InputError(f"{path}: there is no such file.", fix=fix)
        loaded.append(
            _load(draft, _existing(path), options, current_loads(draft.connection), False, listener)
        )
    return [load for load in loaded if load.outcome != "unchanged"]


def listed_files(project: Project) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each file listed in warehouse.toml once, with the options of the first entry that matches it."""
    seen = set()
    for source in project.sources:
        path = project.root / Path(source.pattern).expanduser()
        paths = [path]
        if not path.exists() and set("*?[") & set(source.pattern):
            pattern = str(Path(source.pattern).expanduser())
            found = glob.glob(pattern, root_dir=project.root, recursive=True)  # noqa: PTH207 (may be absolute)
            paths = [project.root / name for name in sorted(found) if (project.root / name).is_file()]
        yield from ((path, source.options) for path in paths if path not in seen)
        seen.update(paths)


def changed_sources(project: Project, loads: list[Earlier]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield the listed files that need loading. One that was loaded and has since been removed does not."""
    by_source = {load.source: load for load in loads}
    for path, given in listed_files(project):
        earlier = by_source.get(source_name(project.root, path))
        if not path.exists():
            if not earlier:
                yield path, given
            continue
        recorded = _resolve(project.root, path, given)[1]
        alike = [load for load in ([earlier] if earlier else loads) if _same_options(load, recorded, given)]
        stat = path.stat()
        alike = [load for load in alike if load.size == stat.st_size]
        is_untouched = earlier and alike and earlier.modified_ns == stat.st_mtime_ns
        if not is_untouched and not (alike and sha256_of(path) in {load.sha256 for load in alike}):
            yield path, given


def describe(loaded: list[Loaded], draft: Draft) -> list[str]:
    verbs = {"loaded": "Loaded", "replaced": "Reloaded", "unchanged": "Already loaded, so nothing changed:"}
    messages = ["\n  ".join([f"{verbs[load.outcome]} {load.source}", *load.summary]) for load in loaded]
    return messages + describe_overlap(draft.connection) if loaded else []


def _existing(path: Path) -> Path:
    if not path.is_file():
        problem = "this is a folder or a pipe" if path.exists() else "there is no such file"
        raise InputError(f"{path}: {problem}.", fix="Give the path of a VCF or a table.")
    return path


def source_name(root: Path, path: Path) -> str:
    """Return the path as it is recorded: relative inside the warehouse, so that the folder can move."""
    full = path.parent.resolve() / path.name
    return (full.relative_to(root) if full.is_relative_to(root) else full).as_posix()


def _resolve(root: Path, path: Path, given: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the options that apply to the file, and the record of those that are not at their default."""
    cls = OPTIONS[kind_of(path)]
    own = {option.name for option in options_of(cls)}
    options = build(cls, {name: value for name, value in given.items() if name in own}, str(path))
    if isinstance(options, GenotypeOptions):
        options = dataclasses.replace(options, dataset=options.dataset or plain_name(path).stem)
    recorded = {name: value for name, value in vars(options).items() if value}
    if "sample_map" in recorded:
        sample_map = root / Path(recorded["sample_map"]).expanduser()
        options = dataclasses.replace(options, sample_map=str(sample_map))
        recorded[MAP_DIGEST] = sha256_of(sample_map) if sample_map.exists() else None
    return options, json.loads(provenance.as_json(recorded))


def _same_options(load: Earlier, recorded: dict[str, Any], given: Mapping[str, Any]) -> bool:
    """A copy of a VCF under another name is no new dataset unless one is asked for by name."""
    ignored = {"sample_map"} | (set() if "dataset" in given else {"dataset"})
    if recorded.get(MAP_DIGEST, "") is None:  # the map is gone, so it cannot have changed
        ignored.add(MAP_DIGEST)
    return all(load.options.get(k) == recorded.get(k) for k in {*load.options, *recorded} - ignored)


def _load(
    draft: Draft,
    path: Path,
    given: Mapping[str, Any],
    loads: list[Earlier],
    replace: bool,
    listener: Listener,
) -> Loaded:
    kind, source = kind_of(path), source_name(draft.root, path)
    options, recorded = _resolve(draft.root, path, given)
    stat, digest = path.stat(), sha256_of(path)
    same_path = [load for load in loads if load.source == source]
    for load in same_path or loads:
        if load.sha256 == digest and _same_options(load, recorded, given):
            return Loaded(
                source,
                kind,
                "unchanged",
                load.load_id,
                [f"It was loaded before as {load.source}."] * (not same_path),
            )

    replaced = same_path
    if kind == "genotypes":
        replaced = [load for load in loads if load.options.get("dataset") == options.dataset]
        if replaced and replaced[0] not in same_path and not replace:
            raise InputError(
                f"{path}: the dataset {options.dataset!r} exists already, from {replaced[0].source}.",
                fix="Name another with --dataset, or give --replace. To make one dataset of a file per "
                "chromosome, join them first with bcftools concat.",
            )
    load_id = draft.new_load_id()
    trials_before = _trials(draft) if replaced else set()
    for load in replaced:
        draft.append_row("replacements", {"replaced_load_id": load.load_id, "by_load_id": load_id})
    if kind == "genotypes":
        from warehouse.loading.genotypes import load_genotypes

        summary = load_genotypes(draft, load_id, path, options, listener)
    else:
        from warehouse.loading.phenotypes import load_phenotypes

        summary = load_phenotypes(draft, load_id, path, options, replace)
    if (path.stat().st_size, path.stat().st_mtime_ns) != (stat.st_size, stat.st_mtime_ns):
        raise InputError(f"{path} changed while it was being read.", fix="Load it when it is complete.")
    summary += [f"It takes the place of load {load.load_id}, of {load.source}." for load in replaced]
    if replaced and (lost := trials_before - _trials(draft)):
        summary.append(f"Warning: only the earlier file had {listing(sorted(lost))}, which no longer count.")
    record = {"load_id": load_id, "kind": kind, "source": source, "sha256": digest, "size": stat.st_size}
    record |= {"modified_ns": stat.st_mtime_ns, "options": provenance.as_json(recorded), "summary": summary}
    draft.append_row("loads", record | {"versions": provenance.versions(), "loaded_at": provenance.now()})
    return Loaded(source, kind, "replaced" if replaced else "loaded", load_id, summary)


def _trials(draft: Draft) -> set[str]:
    query = "select concat_ws(' ', trial_name, nullif(location, trial_name), year, season) from trials"
    return {name for (name,) in draft.connection.execute(query).fetchall()}
