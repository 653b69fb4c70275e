"""Loads the files that are new or changed, and records each load."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warehouse.errors import InputError, UsageError, listing
from warehouse.listener import Listener
from warehouse.loading import sources
from warehouse.loading.overlap import describe_overlap
from warehouse.loading.sources import Candidate, Earlier, current_loads, source_name
from warehouse.project import SETTINGS, Project
from warehouse.schema.options import build
from warehouse.schema.settings import LoadOptions
from warehouse.store import provenance
from warehouse.store.draft import Draft


@dataclass(frozen=True)
class Loaded:
    source: str
    kind: str
    outcome: str  # loaded, replaced or unchanged
    load_id: int
    summary: list[str]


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
    paths = [_existing(path.expanduser()) for path in paths]
    flags = {name: value for name, value in given.items() if value is not None}
    if idle := sorted(flags.keys() - {name for path in paths for name in sources.option_names(path)}):
        raise UsageError(f"{_flag(idle[0])} applies to none of these files.")
    if flags.get("sample_map"):
        flags["sample_map"] = source_name(project.root, Path(flags["sample_map"]).expanduser())
    listed, loaded = sources.listed_files(project), []
    for path in paths:
        entry = listed.get(source_name(project.root, path))
        file = Candidate(project.root, path, current_loads(draft.connection), entry, flags, replace=replace)
        if load := file.loaded_as(trust_time=False):
            notes = [] if load.source == file.source else [f"It was loaded before as {load.source}."]
            loaded.append(Loaded(file.source, file.kind, "unchanged", load.load_id, notes))
        else:
            loaded.append(_load(draft, file, listener, is_listed=entry is not None))
    return loaded


def load_sources(draft: Draft, project: Project, listener: Listener) -> list[Loaded]:
    """Load the files listed in warehouse.toml that are new or changed. One since removed keeps its data."""
    loaded = []
    loads = current_loads(draft.connection) if project.sources else []
    for source in project.sources:
        if not sources.matches(project.root, source):
            listener.say(f"Warning: no file matches the source {source.pattern} in {SETTINGS}.")
    for name, entry in sources.listed_files(project).items():
        path = project.root / name
        if path.exists():
            file = Candidate(project.root, _existing(path), loads, entry)
            if not file.loaded_as(trust_time=True):
                loaded.append(_load(draft, file, listener, is_listed=True))
                loads = current_loads(draft.connection)
        elif all(load.source != name for load in loads):
            fix = f"Correct or remove its [[sources]] entry in {SETTINGS}."
            raise InputError(f"{path}: there is no such file.", fix=fix)
    return loaded


def describe(loaded: list[Loaded], draft: Draft) -> list[str]:
    verbs = {"loaded": "Loaded", "replaced": "Reloaded", "unchanged": "Already loaded, so nothing changed:"}
    messages = ["\n  ".join([f"{verbs[load.outcome]} {load.source}", *load.summary]) for load in loaded]
    return messages + describe_overlap(draft.connection) if loaded else []


def _existing(path: Path) -> Path:
    if not path.is_file():
        problem = "this is a folder or a pipe" if path.exists() else "there is no such file"
        raise InputError(f"{path}: {problem}.", fix="Give the path of a VCF or a table.")
    return path


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _load(draft: Draft, file: Candidate, listener: Listener, *, is_listed: bool) -> Loaded:
    replaced, digest = _replaced_by(file), file.sha256
    load_id = draft.new_load_id()
    trials_before = _trials(draft) if replaced else set()
    for load in replaced:
        draft.append_row("replacements", {"replaced_load_id": load.load_id, "by_load_id": load_id})
    summary = _read(draft, load_id, file, listener) + _relations(file, replaced)
    if replaced and (lost := trials_before - _trials(draft)):
        summary.append(f"Warning: only the earlier file had {listing(sorted(lost))}, which no longer count.")
    if is_listed and file.overruled:
        flags = ", ".join(map(_flag, file.overruled))
        summary.append(f"Later runs keep {flags} for this file, until you edit that option in {SETTINGS}.")
    options = file.recorded | ({sources.OVERRULED: file.overruled} if file.overruled else {})
    draft.append_row(
        "loads",
        {
            "load_id": load_id,
            "kind": file.kind,
            "source": file.source,
            "sha256": digest,
            "size": file.stat.st_size,
            "modified_ns": file.stat.st_mtime_ns,
            "options": provenance.as_json(options),
            "summary": summary,
            "versions": provenance.versions(),
            "loaded_at": provenance.now(),
        },
    )
    return Loaded(file.source, file.kind, "replaced" if replaced else "loaded", load_id, summary)


def _replaced_by(file: Candidate) -> list[Earlier]:
    """Return the file's previous load and, if that is allowed, the one whose dataset it takes."""
    replaced = [file.previous] if file.previous else []
    dataset = file.recorded.get("dataset")
    for load in file.loads:
        if dataset and load.options.get("dataset") == dataset and load not in replaced:
            if not file.replace:
                raise InputError(
                    f"{file.path}: the dataset {dataset!r} exists already, from {load.source}.",
                    fix="Name another with --dataset, or give --replace. To make one dataset of a file per "
                    "chromosome, join them first with bcftools concat.",
                )
            replaced.append(load)
    return replaced


def _read(draft: Draft, load_id: int, file: Candidate, listener: Listener) -> list[str]:
    if file.kind == "genotypes":
        if file.options.sample_map and not Path(file.options.sample_map).is_file():
            fix = "Correct the path of the sample map."
            raise InputError(f"{file.options.sample_map}: there is no such file.", fix=fix)
        from warehouse.loading.genotypes import load_genotypes

        summary = load_genotypes(draft, load_id, file.path, file.options, listener)
    else:
        from warehouse.loading.phenotypes import load_phenotypes

        summary = load_phenotypes(draft, load_id, file.path, file.options, file.replace)
    after = file.path.stat()
    if (after.st_size, after.st_mtime_ns) != (file.stat.st_size, file.stat.st_mtime_ns):
        raise InputError(f"{file.path} changed while it was being read.", fix="Load it when it is complete.")
    return summary


def _relations(file: Candidate, replaced: list[Earlier]) -> list[str]:
    """Say what becomes of earlier loads that the file concerns."""
    notes = [f"It takes the place of load {load.load_id}, of {load.source}." for load in replaced]
    return notes + [
        f"The dataset {load.options['dataset']}, from the same path, stays beside it."
        for load in file.loads
        if load.source == file.source and load not in replaced
    ]


def _trials(draft: Draft) -> set[str]:
    query = "select concat_ws(' ', trial_name, nullif(location, trial_name), year, season) from trials"
    return {name for (name,) in draft.connection.execute(query).fetchall()}
