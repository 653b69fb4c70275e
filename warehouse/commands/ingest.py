"""Loads the new and changed sources one by one, so that a bad file does not stop the others."""

import dataclasses
import errno
import filecmp
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import duckdb

from warehouse.commands.dry_run import temporary_draft
from warehouse.commands.load import Outcome
from warehouse.errors import DataError, InputError, StoreError, WarehouseError, count
from warehouse.execution.progress import Listener
from warehouse.loaders import load
from warehouse.loaders.shared.overlap import describe_overlap
from warehouse.loaders.shared.suspects import KINDS_SCREENED, describe_suspects
from warehouse.loaders.sources import listing
from warehouse.loaders.sources.candidate import Candidate
from warehouse.loaders.sources.incomplete import still_arriving
from warehouse.loaders.upgrade import upgrade_plots
from warehouse.notes import Note, info, warning
from warehouse.schema.server import Server
from warehouse.store.draft import Draft
from warehouse.store.project import SETTINGS, Project, read_project
from warehouse.store.session import derive_traits, file_errors, raise_if_interrupted, writing

COMMIT_SECONDS = 30  # between commits, so that a crash or a full disk loses little work
ARRIVING = "It is still being copied, so it is left for the next time."
Attempt = tuple[Outcome, list[Note]]


class Due(NamedTuple):
    listed: listing.Listed
    file: Candidate  # as it was when the sources were surveyed


def ingest(root: Path, dry_run: bool, listener: Listener) -> list[Outcome]:
    """Return the outcome of each source. A dry run does the same work in a temporary folder."""
    project = read_project(root)
    if not project.sources:
        listener.report([warning("no_sources", f"{SETTINGS} lists no [[sources]].")])
    with file_errors():
        outcomes = [o for server in project.servers for o in _pull(project.root, server, dry_run, listener)]
        for outcome in outcomes:
            _report(outcome, [], dry_run, listener)
        pulled, queue = {outcome.source for outcome in outcomes}, None
        while queue is None or queue:
            with temporary_draft(project, listener) if dry_run else writing(project, listener) as draft:
                if queue is None:
                    upgrade_plots(draft, listener)
                    queue = _survey(draft, project, outcomes, listener)
                until = float("inf") if dry_run else time.monotonic() + COMMIT_SECONDS
                attempts = _load_some(draft, queue, until, listener)
                done = [outcome for outcome, _ in attempts]
                has_loaded = any(outcome.load_id for outcome in done)
                notes = describe_overlap(draft.connection) if has_loaded and not queue else []
                load_ids = [o.load_id for o in done if o.load_id and o.kind in KINDS_SCREENED]
                notes += derive_traits(draft)
                notes += describe_suspects(draft.connection, load_ids)
            for outcome, file_notes in attempts:
                _report(outcome, file_notes, dry_run, listener)
            listener.report(notes)
            outcomes += done
    # A dry run does not update snapshots, so one that the pull would change also appears as unchanged.
    return [o for o in outcomes if o.outcome != "unchanged" or o.source not in pulled]


def tally(outcomes: list[Outcome], dry_run: bool) -> str:
    kinds = [outcome.outcome for outcome in outcomes]
    parts = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in sorted(set(kinds)))
    return f"{count(len(kinds), 'source')}: {parts or 'none'}.{' This was a dry run.' if dry_run else ''}"


def _pull(root: Path, server: Server, dry_run: bool, listener: Listener) -> list[Outcome]:
    """Fetch a server's records into files among the sources. A dry run only says which files would change."""
    from warehouse.loaders.brapi import pull

    folder, name = root / server.folder, Path(server.folder).as_posix()
    if not dry_run:
        return [_failure(name, None, error) for error in pull(server, folder, listener)]
    with tempfile.TemporaryDirectory(prefix="warehouse-") as scratch:
        if folder.exists():
            shutil.copytree(folder, scratch, dirs_exist_ok=True)
        outcomes = [_failure(name, None, error) for error in pull(server, Path(scratch), listener)]
        for path in sorted(Path(scratch).rglob("*.csv")):
            old = folder / path.relative_to(scratch)
            if not (old.exists() and filecmp.cmp(path, old, shallow=False)):
                outcome = "replaced" if old.exists() else "loaded"
                outcomes.append(Outcome(listing.source_name(root, old), None, outcome))
    return outcomes


def _survey(draft: Draft, project: Project, outcomes: list[Outcome], listener: Listener) -> list[Due]:
    """Return the files to load, in order, and add the others to `outcomes`."""
    loads, due, failed = listing.read_loads(draft.connection), [], []
    settled: list[load.Found] = []
    for listed in listing.listed_files(project, listener):
        try:
            if file := load.find_listed(project.root, listed, loads):
                if load.is_due(file):
                    due.append(Due(listed, file))
                else:
                    settled.append((listed, file))
            else:
                outcomes.append(Outcome(listed.name, None, "unchanged"))
        except Exception as error:
            failed.append(_failure(listed.name, None, error))
    copies = load.follow_copies(draft, settled, list(due))
    due += [Due(*copy) for copy in copies]
    unchanged = (file for item, file in settled if (item, file) not in copies)
    outcomes += [Outcome(file.source, None, "unchanged") for file in unchanged]
    watched = [*(path for _, file in due for path in file.paths), *(project.root / o.source for o in failed)]
    arriving = still_arriving(watched, project.ingest.settle_seconds)
    others = [_waiting(o.source) if project.root / o.source in arriving else o for o in failed]
    others += [_waiting(file.source) for _, file in due if arriving.intersection(file.paths)]
    for outcome in others:
        _report(outcome, [], False, listener)
    outcomes += others
    ready: list[load.Found] = [item for item in due if arriving.isdisjoint(item.file.paths)]
    return [Due(*item) for item in load.in_load_order(ready, [file for _, file in settled])]


def _load_some(draft: Draft, queue: list[Due], until: float, listener: Listener) -> list[Attempt]:
    """Load files from the queue until the time `until`."""
    tried: list[Due] = []
    done = []
    while queue and (not tried or time.monotonic() < until):
        batches = _take_batches(queue)
        tried += batches
        done += _load_batches(draft, batches, listener)
    # Retry failed tables: one may need a later file, as a Field Book export needs its layout.
    last = max((index for index, (outcome, _) in enumerate(done) if outcome.load_id), default=0)
    for index, (outcome, _) in enumerate(done[:last]):
        if outcome.outcome == "failed" and outcome.kind != "genotypes":
            done[index] = _load_one(draft, tried[index], listener)
    return done


def _take_batches(queue: list[Due]) -> list[Due]:
    """Remove the next file from the queue, together with the other files of its dataset."""
    first = queue.pop(0)
    dataset = first.file.kind == "genotypes" and first.file.options.dataset
    others = [due for due in queue if due.file.kind == "genotypes" and due.file.options.dataset == dataset]
    queue[:] = [due for due in queue if due not in others] if others else queue
    return [first, *others]


def _load_batches(draft: Draft, batches: list[Due], listener: Listener) -> list[Attempt]:
    """Load files and join them once. If they do not fit together, find the misfits by halving."""
    if len(batches) == 1:
        return [_load_one(draft, batches[0], listener)]
    try:
        with draft.attempt():
            done = [_load_one(draft, due, listener, rebuilds=False) for due in batches]
            if last := max((i + 1 for i, (outcome, _) in enumerate(done) if outcome.load_id), default=0):
                from warehouse.loaders.merging.derived import follow_genotypes

                outcome, notes = done[last - 1]
                joined = follow_genotypes(draft, listener)
                summary = [*outcome.summary, *map(str, joined)]
                done[last - 1] = dataclasses.replace(outcome, summary=summary), notes + joined
            return done
    except (DataError, InputError):
        half = len(batches) // 2
        return _load_batches(draft, batches[:half], listener) + _load_batches(draft, batches[half:], listener)


def _load_one(draft: Draft, due: Due, listener: Listener, *, rebuilds: bool = True) -> Attempt:
    """With `rebuilds`, the file fails if the joined and merged datasets cannot be rebuilt with it."""
    draft.compact()
    try:
        with draft.attempt():
            load.check_unchanged(due.file)
            if not (file := load.find_due(*due, listing.read_loads(draft.connection))):
                return Outcome(due.file.source, None, "unchanged"), []
            loaded = load.load_file(draft, file, listener)
            if rebuilds:
                loaded.notes.extend(load.update_derived([loaded], draft, listener))
            return Outcome.of(loaded), loaded.notes
    except load.ChangedError:
        return _waiting(due.file.source), []
    except Exception as error:
        return _failure(due.file.source, due.file.kind, error), []


def _waiting(source: str) -> Outcome:
    return Outcome(source, None, "waiting", summary=[ARRIVING])


def _failure(source: str, kind: str | None, error: Exception) -> Outcome:
    """Describe a source's error. An error of the warehouse itself is raised, as it affects all sources."""
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if is_full or isinstance(error, StoreError | duckdb.IOException | duckdb.FatalException):
        raise error
    raise_if_interrupted(error)
    text = str(error) if isinstance(error, WarehouseError | OSError) else f"It could not be read: {error!r}"
    return Outcome(source, kind, "failed", summary=text.splitlines())


def _report(outcome: Outcome, notes: list[Note], dry_run: bool, listener: Listener) -> None:
    verbs = {"loaded": ("Loaded", "Would load"), "replaced": ("Reloaded", "Would reload")}
    if outcome.outcome == "failed":
        listener.error("\n  ".join([f"skipped {outcome.source}", *outcome.summary]))
    elif outcome.outcome == "waiting":
        listener.report([info("file_still_arriving", ARRIVING)], f"Waiting for {outcome.source}")
    elif outcome.outcome in verbs:
        verb, dry_verb = verbs[outcome.outcome]
        listener.report(load.warnings_last(notes), f"{dry_verb if dry_run else verb} {outcome.source}")
