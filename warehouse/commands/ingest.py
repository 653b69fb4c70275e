"""Loads what is new or changed among the sources, each file on its own, for a scheduler to call."""

import errno
import filecmp
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import duckdb

from warehouse.errors import StoreError, WarehouseError, count
from warehouse.execution.progress import Listener
from warehouse.loaders import load
from warehouse.loaders.shared.overlap import describe_overlap
from warehouse.loaders.shared.suspects import KINDS_SCREENED, describe_suspects
from warehouse.loaders.sources import listing
from warehouse.loaders.sources.candidate import Candidate
from warehouse.loaders.sources.incomplete import still_arriving
from warehouse.loaders.upgrade import upgrade_plots
from warehouse.schema.server import Server
from warehouse.store.draft import Draft
from warehouse.store.manifest import read_manifest
from warehouse.store.project import SETTINGS, Project, read_project
from warehouse.store.session import apply_filters, file_errors, writing

COMMIT_SECONDS = 30  # of loading, so that a kill or a full disk does not cost a long night's work
ARRIVING = "It is still being copied, so it is left for the next time."


@dataclass(frozen=True)
class Outcome:
    source: str
    kind: str | None
    outcome: str  # loaded, replaced, unchanged, waiting or failed
    load_id: int | None = None
    summary: list[str] = field(default_factory=list)


class Due(NamedTuple):
    listed: listing.Listed
    file: Candidate  # as it was when the sources were surveyed


def ingest(root: Path, dry_run: bool, listener: Listener) -> list[Outcome]:
    """A dry run does all the same work, in a temporary folder."""
    project = read_project(root)
    if not project.sources:
        listener.say(f"Warning: {SETTINGS} lists no [[sources]].")
    with file_errors():
        outcomes = [o for server in project.servers for o in _pull(project.root, server, dry_run, listener)]
        for outcome in outcomes:
            listener.say(_message(outcome, dry_run))
        pulled, queue = {outcome.source for outcome in outcomes}, None
        while queue is None or queue:
            with _rehearsing(project, listener) if dry_run else writing(project, listener) as draft:
                if queue is None:
                    upgrade_plots(draft, listener)
                    queue = _survey(draft, project, outcomes, listener)
                until = float("inf") if dry_run else time.monotonic() + COMMIT_SECONDS
                done = _load_some(draft, queue, until, listener)
                has_loaded = any(outcome.load_id for outcome in done)
                notes = describe_overlap(draft.connection) if has_loaded and not queue else []
                load_ids = [o.load_id for o in done if o.load_id and o.kind in KINDS_SCREENED]
                notes += describe_suspects(draft.connection, load_ids)
            for outcome in done:
                if outcome.outcome != "unchanged":
                    listener.say(_message(outcome, dry_run))
            listener.report(notes)
            outcomes += done
    # A dry run leaves a snapshot as it is, though the pull would change it.
    return [o for o in outcomes if o.outcome != "unchanged" or o.source not in pulled]


def tally(outcomes: list[Outcome], dry_run: bool) -> str:
    kinds = [outcome.outcome for outcome in outcomes]
    parts = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in sorted(set(kinds)))
    return f"{count(len(kinds), 'source')}: {parts or 'none'}." + " This was a dry run." * dry_run


def _pull(root: Path, server: Server, dry_run: bool, listener: Listener) -> list[Outcome]:
    """Fetch a server's records into files among the sources. A dry run only says which files would change."""
    from warehouse.loaders.brapi import pull

    own, name = root / server.folder, Path(server.folder).as_posix()
    if not dry_run:
        return [_failure(name, None, error) for error in pull(server, own, listener)]
    with tempfile.TemporaryDirectory(prefix="warehouse-") as scratch:
        if own.exists():
            shutil.copytree(own, scratch, dirs_exist_ok=True)
        outcomes = [_failure(name, None, error) for error in pull(server, Path(scratch), listener)]
        for path in sorted(Path(scratch).rglob("*.csv")):
            old = own / path.relative_to(scratch)
            if not (old.exists() and filecmp.cmp(path, old, shallow=False)):
                outcome = "replaced" if old.exists() else "loaded"
                outcomes.append(Outcome(listing.source_name(root, old), None, outcome))
    return outcomes


@contextmanager
def _rehearsing(project: Project, listener: Listener) -> Iterator[Draft]:
    with (
        tempfile.TemporaryDirectory(prefix="warehouse-") as scratch,
        closing(Draft(project.root, read_manifest(project.root), Path(scratch))) as draft,
    ):
        apply_filters(draft, project.filters, listener)
        yield draft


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
    outcomes += [
        Outcome(file.source, None, "unchanged") for own, file in settled if (own, file) not in copies
    ]
    watched = [*(path for _, file in due for path in file.paths), *(project.root / o.source for o in failed)]
    arriving = still_arriving(watched, project.ingest.settle_seconds)
    others = [_waiting(o.source) if project.root / o.source in arriving else o for o in failed]
    others += [_waiting(file.source) for _, file in due if arriving.intersection(file.paths)]
    for outcome in others:
        listener.say(_message(outcome, False))
    outcomes += others
    return sorted(
        (d for d in due if arriving.isdisjoint(d.file.paths)), key=lambda d: load.load_order(d.file)
    )


def _load_some(draft: Draft, queue: list[Due], until: float, listener: Listener) -> list[Outcome]:
    """Take files off the queue until the time is up."""
    tried: list[Due] = []
    done = []
    while queue and (not tried or time.monotonic() < until):
        tried.append(queue.pop(0))
        done.append(_load_one(draft, tried[-1], listener))
    # A table may have needed a later one, as a Field Book export needs its layout.
    last = max((index for index, outcome in enumerate(done) if outcome.load_id), default=0)
    for index, outcome in enumerate(done[:last]):
        if outcome.outcome == "failed" and outcome.kind != "genotypes":
            done[index] = _load_one(draft, tried[index], listener)
    return done


def _load_one(draft: Draft, due: Due, listener: Listener) -> Outcome:
    draft.compact()
    try:
        with draft.attempt():
            load.check_unchanged(due.file)
            if not (file := load.find_due(draft.root, due.listed, listing.read_loads(draft.connection))):
                return Outcome(due.file.source, None, "unchanged")
            loaded = load.load_file(draft, file, listener)
            loaded.notes.extend(load.update_derived([loaded], draft, listener))
            return Outcome(loaded.source, loaded.kind, loaded.outcome, loaded.load_id, loaded.summary)
    except load.ChangedError:
        return _waiting(due.file.source)
    except Exception as error:
        return _failure(due.file.source, due.file.kind, error)


def _waiting(source: str) -> Outcome:
    return Outcome(source, None, "waiting", summary=[ARRIVING])


def _failure(source: str, kind: str | None, error: Exception) -> Outcome:
    """Report what is wrong with a source. A fault of the warehouse would fail them all, so it stops."""
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if is_full or isinstance(error, StoreError | duckdb.IOException | duckdb.FatalException):
        raise error
    if "Query interrupted" in str(error):  # DuckDB's form of Ctrl-C
        raise error
    text = str(error) if isinstance(error, WarehouseError | OSError) else f"It could not be read: {error!r}"
    return Outcome(source, kind, "failed", summary=text.splitlines())


def _message(outcome: Outcome, dry_run: bool) -> str:
    verbs = {"loaded": "Loaded", "replaced": "Reloaded", "waiting": "Waiting for", "failed": "Error: skipped"}
    if dry_run:
        verbs |= {"loaded": "Would load", "replaced": "Would reload"}
    return "\n  ".join([f"{verbs[outcome.outcome]} {outcome.source}", *outcome.summary])
