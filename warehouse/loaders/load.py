"""Loads the files that are new or changed, and records each load."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warehouse.errors import InputError, UsageError, count, listing
from warehouse.execution.progress import Listener
from warehouse.loaders import KINDS, Request
from warehouse.loaders.dispatch import store_by_kind
from warehouse.loaders.exclusions import unmatched
from warehouse.loaders.genotypes.chromosome_files import joining_flags
from warehouse.loaders.shared.ambiguity import AmbiguousError
from warehouse.loaders.shared.conditions import first_column
from warehouse.loaders.shared.overlap import describe_overlap
from warehouse.loaders.shared.suspects import KINDS_SCREENED, describe_suspects
from warehouse.loaders.sources import listing as sources
from warehouse.loaders.sources.candidate import Candidate
from warehouse.loaders.sources.incomplete import still_arriving
from warehouse.loaders.sources.listing import LoadRecord, read_loads, source_name
from warehouse.loaders.sources.moves import RenamedError, follow_move, record_move, refuse_reused_path, relate
from warehouse.loaders.sources.questions import Answers, flag_name, with_answer, with_commands
from warehouse.loaders.upgrade import mark_reviewed, upgrade_plots
from warehouse.notes import Note, info, warning
from warehouse.schema.options import build
from warehouse.schema.settings import LoadOptions
from warehouse.store import provenance
from warehouse.store.draft import Draft
from warehouse.store.phase import may_lack_phase
from warehouse.store.project import SETTINGS, Project

Found = tuple[sources.Listed, Candidate]
HEADINGS = {
    "loaded": "Loaded",
    "replaced": "Reloaded",
    "phased": "Added the phase of",
    "unchanged": "Already loaded, so nothing changed:",
}


@dataclass(frozen=True)
class Loaded:
    source: str
    kind: str
    outcome: str  # a key of HEADINGS
    load_id: int
    notes: list[Note]

    @property
    def heading(self) -> str:
        return f"{HEADINGS[self.outcome]} {self.source}"

    @property
    def summary(self) -> list[str]:
        return list(map(str, self.notes))


class ChangedError(InputError):
    """A file changed while it was being read."""


def load_files(
    draft: Draft,
    project: Project,
    paths: Iterable[Path],
    given: Mapping[str, Any],
    replace: bool,
    listener: Listener,
    on_unchanged: Callable[[Candidate], None] = lambda file: None,
    answers: Answers | None = None,
) -> list[Loaded]:
    """Load the named files. Options not given come from warehouse.toml, else from the file's last load."""
    build(LoadOptions, given, "load")
    paths = sources.without_companions([_require_file(path.expanduser()) for path in paths], [])
    flags = {name: value for name, value in given.items() if value is not None}
    for name in flags.keys() & sources.FILE_OPTIONS:
        flags[name] = source_name(project.root, Path(flags[name]).expanduser())
    listed = sources.listed_files(project)

    def candidate(path: Path) -> Candidate:
        entries = [entry for name, entry in listed if name == source_name(project.root, path)]
        entry = next((e for e in entries if flags.get("sheet") in (None, e.get("sheet"))), None)
        return Candidate(project.root, path, read_loads(draft.connection), entry, flags, replace=replace)

    upgrade_plots(draft, listener)
    files = list(map(candidate, paths))
    if unused_flags := sorted(flags.keys() - {name for file in files for name in file.flags}):
        raise UsageError(f"{flag_name(unused_flags[0])} applies to none of these files.")
    joins = joining_flags(files)
    files = [file.with_flags(joins[file.path]) if file.path in joins else file for file in files]
    loaded: dict[int, Loaded] = {}
    in_order = sorted(enumerate(files), key=lambda item: load_order(item[1]))
    for position, (index, inspected) in enumerate(in_order):
        file = inspected.seen_with(read_loads(draft.connection)) if loaded else inspected
        if load := file.loaded_as(trust_time=False):
            notes = (
                []
                if load.source == file.source
                else [info("loaded_before", f"It was loaded before as {load.source}.")]
            )
            follow_move(draft, file)
            on_unchanged(file)
            phase_notes = _add_missing_phase(draft, load, file, listener)
            outcome = "phased" if phase_notes else "unchanged"
            loaded[index] = Loaded(file.source, file.kind, outcome, load.load_id, notes + phase_notes)
            continue
        try:
            loaded[index] = load_file(draft, file, listener, answers)
        except AmbiguousError as error:
            others = [other for _, other in in_order]
            raise with_commands(error, file, others[:position], others[position + 1 :]) from None
    return [loaded[index] for index in sorted(loaded)]


def _add_missing_phase(draft: Draft, load: LoadRecord, file: Candidate, listener: Listener) -> list[Note]:
    if not may_lack_phase(draft.manifest, load.load_id) or file.format not in ("vcf", "bcf"):
        return []
    from warehouse.loaders.genotypes.late_phase import add_phase

    notes = add_phase(draft, load.load_id, file.path, file.format, file.options, listener)
    check_unchanged(file)
    return notes


def load_sources(
    draft: Draft, project: Project, listener: Listener, answers: Answers | None = None
) -> list[Loaded]:
    """Load the new and changed files that warehouse.toml lists. A deleted file keeps its data."""
    upgrade_plots(draft, listener)
    if not project.sources:
        return []
    loads, listed_files = read_loads(draft.connection), sources.listed_files(project, listener)
    found = [(listed, file) for listed in listed_files if (file := find_listed(project.root, listed, loads))]
    waiting = [(listed, file) for listed, file in found if is_due(file)]
    copies = follow_copies(draft, [item for item in found if not is_due(item[1])], waiting)
    if arriving := still_arriving([path for _, file in waiting for path in file.paths], 0):
        text = f"Skipped {listing(sorted(arriving))} until the next time, as it is still being written."
        listener.report([warning("file_incomplete", text)])
        waiting = [(listed, file) for listed, file in waiting if arriving.isdisjoint(file.paths)]
    loaded = []
    for listed, due in in_load_order(waiting + copies, [file for _, file in found]):
        if file := find_due(listed, due, read_loads(draft.connection)):
            loaded.append(load_file(draft, file, listener, answers))
    return loaded


def in_load_order(due: list[Found], listed_files: list[Candidate]) -> list[Found]:
    """Sort the files to load, and give those that hold a chromosome each the flags that join them."""
    joins = joining_flags([*(file for _, file in due), *(file for file in listed_files if file.previous)])
    due = [
        (listed, file.with_flags(joins[file.path]) if file.path in joins else file) for listed, file in due
    ]
    return sorted(due, key=lambda item: load_order(item[1]))


def find_due(listed: sources.Listed, due: Candidate, loads: sources.Loads) -> Candidate | None:
    """Return a listed file if it still needs loading, after the loads since it was found."""
    file = find_listed(due.root, listed, loads)
    file = file.with_flags(due.flags) if file and due.flags else file
    return file if file and is_due(file) else None


def find_listed(root: Path, listed: sources.Listed, loads: sources.Loads) -> Candidate | None:
    """Return a listed file, or None if it was loaded and has since been deleted."""
    path = root / listed.name
    if not path.exists():
        if all(load.source != listed.name for load in (*loads.current, *loads.withdrawn)):
            fix = f"Correct or remove its [[sources]] entry in {SETTINGS}."
            raise InputError(f"{path}: there is no such file.", fix=fix)
        return None
    return Candidate(root, _require_file(path), loads, listed.options, source=listed.name)


def is_due(file: Candidate) -> bool:
    return not (file.loaded_as(trust_time=True) or file.withdrawn_as())


def follow_copies(draft: Draft, settled: list[Found], waiting: list[Found]) -> list[Found]:
    """Record the renamed files, and return the files that are copies of files still to be loaded.

    Such a copy may need loading once its original has been replaced.
    """
    changing, copies = {file.source for _, file in waiting}, []
    for listed, file in settled:
        if not file.previous and (load := file.loaded_as(trust_time=True)):
            follow_move(draft, file)
            if load.source in changing:
                copies.append((listed, file))
    return copies


def load_order(file: Candidate) -> tuple[int, bool]:
    """Sort files by kind, since each can change how later ones are read. Batches follow their dataset."""
    return list(KINDS).index(file.kind), bool(file.recorded.get("join"))


def finish(loaded: list[Loaded], draft: Draft, listener: Listener) -> list[tuple[str, list[Note]]]:
    """Update the derived datasets, and return headings with the notes to report under each."""
    if not loaded:
        return []
    notes = update_derived(loaded, draft, listener) + describe_overlap(draft.connection)
    changed = [load for load in loaded if load.outcome != "unchanged"]
    load_ids = [load.load_id for load in changed if load.kind in KINDS_SCREENED]
    notes += describe_suspects(draft.connection, load_ids)
    return [*((load.heading, warnings_last(load.notes)) for load in loaded), ("", warnings_last(notes))]


def warnings_last(notes: list[Note]) -> list[Note]:
    return sorted(notes, key=lambda note: note.level == "warning")


def update_derived(loaded: list[Loaded], draft: Draft, listener: Listener) -> list[Note]:
    """Rebuild the joined and merged datasets that these loads affect."""
    if not any(load.kind in ("genotypes", "synonyms") and load.outcome != "unchanged" for load in loaded):
        return []
    from warehouse.loaders.merging.derived import follow_genotypes

    return follow_genotypes(draft, listener)


def _require_file(path: Path) -> Path:
    if not path.is_file():
        problem = "this is a folder or a pipe" if path.exists() else "there is no such file"
        raise InputError(f"{path}: {problem}.", fix="Give the path of a genotype file or a table.")
    return path


def load_file(draft: Draft, file: Candidate, listener: Listener, answers: Answers | None = None) -> Loaded:
    try:
        with draft.attempt():
            return _load_file(draft, file, listener)
    except AmbiguousError as error:
        if answers and (answered := with_answer(error, file, answers)):
            others = {question: answer for question, answer in answers.items() if question != error.message}
            return load_file(draft, answered, listener, others)
        raise with_commands(error, file) from None
    except RenamedError as renamed:
        record_move(draft, renamed.load, file.source)
        loaded = load_file(draft, file.seen_with(read_loads(draft.connection)), listener, answers)
        loaded.notes.append(info("file_renamed", f"It is {renamed.load.source}, renamed and edited."))
        return loaded


def _load_file(draft: Draft, file: Candidate, listener: Listener) -> Loaded:
    mark_reviewed(draft)
    replaced, digest = _replaced_by(file), file.sha256
    load_id = draft.new_load_id()
    trials_before = _trial_names(draft) if replaced else set()
    excluded = unmatched.count_excluded(draft, file.kind)
    for load in replaced:
        draft.append_row("replacements", {"replaced_load_id": load.load_id, "by_load_id": load_id})
    notes = _store_rows(draft, load_id, file, listener)
    if file.kind in ("phenotypes", "synonyms", "passports"):
        from warehouse.loaders.copies.settle import settle_arrival

        notes += settle_arrival(draft, load_id, file.source, file.options.copies)
    notes += (
        _describe_replaced(file, replaced)
        + unmatched.follow(draft, excluded)
        + _describe_excluded(draft, load_id)
    )
    if replaced and (lost := trials_before - _trial_names(draft)):
        if file.previous and not file.replace:
            causes = [note.text for note in notes if note.code == "columns_changed"]
            refuse_reused_path(draft, file, file.previous, load_id, causes)
        text = f"Only the earlier file had {listing(sorted(lost))}. These trials no longer count."
        notes.append(warning("trials_dropped", text))
    if file.is_listed and file.overruled:
        flags = ", ".join(map(flag_name, file.overruled))
        text = f"Later runs keep {flags} for this file, until you edit that option in {SETTINGS}."
        notes.append(info("flags_kept", text))
    notes += relate(draft, file, load_id)
    options = file.recorded | ({sources.OVERRULED: file.overruled} if file.overruled else {})
    row = {"load_id": load_id, "kind": file.kind, "source": file.source, "sha256": digest}
    row |= {"size": file.stat.st_size, "modified_ns": file.stat.st_mtime_ns, "loaded_at": provenance.now()}
    row |= {"options": provenance.as_json(options), "versions": provenance.versions()}
    draft.append_row("loads", row | {"summary": list(map(str, notes))})
    notes += unmatched.lapsed(draft, file.kind, excluded)
    return Loaded(file.source, file.kind, "replaced" if replaced else "loaded", load_id, notes)


def _replaced_by(file: Candidate) -> list[LoadRecord]:
    """Return the file's previous load and, with --replace, the load that has the same dataset name."""
    replaced = [file.previous] if file.previous else []
    dataset = file.recorded.get("dataset")
    problem = f"{file.path}: the dataset {dataset!r}"
    for load in file.loads.current if dataset else ():
        if load.options.get("dataset") != dataset or load in replaced:
            continue
        if load.kind == "imputation":
            raise InputError(f"{problem} is imputed.", fix="Name another with --dataset.")
        if load.kind == "merge" and load.options.get("datasets"):
            fix = "Name another with --dataset, or join the file to one of the datasets that it merges."
            raise InputError(f"{problem} is a merge of others.", fix=fix)
        if load.kind == "merge" or load.options.get("join") or file.options.join:
            continue
        if not file.replace:
            fix = "Name another with --dataset, add the file to it with --join, or give --replace."
            raise InputError(f"{problem} exists already, from {load.source}.", fix=fix)
        replaced.append(load)
    return replaced


def _store_rows(draft: Draft, load_id: int, file: Candidate, listener: Listener) -> list[Note]:
    for name in sources.FILE_OPTIONS:
        if (other := getattr(file.options, name, None)) and not Path(other).is_file():
            fix = f"Correct the path of the {name.replace('_', ' ')}."
            raise InputError(f"{other}: there is no such file.", fix=fix)
    request = Request(file.format, file.replace, listener)
    try:
        notes = store_by_kind(draft, load_id, file.path, file.options, request)
    except InputError:
        check_unchanged(file)
        raise
    check_unchanged(file)
    return notes


def check_unchanged(file: Candidate) -> None:
    after = file.path.stat()
    if (after.st_size, after.st_mtime_ns) != (file.stat.st_size, file.stat.st_mtime_ns):
        fix = "Load it when it is complete."
        raise ChangedError(f"{file.path} changed while it was being read.", fix=fix)


def _describe_replaced(file: Candidate, replaced: list[LoadRecord]) -> list[Note]:
    """Describe what happens to the earlier loads that the file affects."""
    notes = [
        info("load_replaced", f"It replaces load {load.load_id}, of {load.source}.") for load in replaced
    ]
    if file.previous and file.previous.kind != file.kind and "format" not in file.flags:
        text = f"The file is read as {file.kind}, but its last version as {file.previous.kind}. See --format."
        notes.append(warning("kind_changed", text))
    return notes + [
        info("dataset_kept", f"The dataset {load.options['dataset']}, from the same path, is kept too.")
        for load in file.loads.current
        if load.source == file.source and load.kind == "genotypes" and load not in replaced
    ]


def _describe_excluded(draft: Draft, load_id: int) -> list[Note]:
    """Report the exclusions that apply to this file, since a correction may have made them unnecessary."""
    if not draft.manifest.tables.get("exclusions"):
        return []
    query = "select exclusion_id, count(*) from excluded_observations where load_id = ? group by 1 order by 1"
    return [
        warning(
            "values_excluded",
            f"Exclusion {number} leaves out {count(n, 'value')} of this file. "
            f"To remove it: warehouse exclude --restore {number}",
        )
        for number, n in draft.connection.execute(query, [load_id]).fetchall()
    ]


def _trial_names(draft: Draft) -> set[str]:
    query = "select concat_ws(' ', trial_name, nullif(location, trial_name), year, season) from trials"
    return set(first_column(draft.connection, query))
