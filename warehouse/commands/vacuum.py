"""Frees the space of replaced data and superseded results."""

from pathlib import Path

from warehouse.errors import UsageError, count
from warehouse.execution.progress import Listener
from warehouse.store.project import read_project
from warehouse.store.session import file_errors, writing
from warehouse.store.vacuum import Swept, make_room, mark_purged, remove_purged, sweep


def vacuum(root: Path, grace_minutes: float, listener: Listener) -> int:
    """Return the bytes freed."""
    if not grace_minutes >= 0:
        raise UsageError(f"The grace period is {grace_minutes:g} minutes.", fix="Give 0 or more.")
    project = read_project(root)

    def swept() -> Swept:
        with file_errors():
            return sweep(root, 60 * grace_minutes, listener)

    # On a full disk, each step frees the space that the next one needs.
    freed = swept().freed_bytes
    make_room(root)
    with writing(project, listener) as draft:
        loads, runs = mark_purged(draft)
    freed += swept().freed_bytes
    make_room(root)
    with writing(project, listener) as draft:
        remove_purged(draft, rewrite=True)
    last = swept()
    freed += last.freed_bytes
    removed = f"{count(len(loads), 'replaced or undone load')} and {count(len(runs), 'earlier run')}"
    listener.say(f"Removed the rows of {removed}, and freed {freed / 1e6:,.1f} MB.")
    if last.waiting_bytes:
        listener.say(
            f"Kept {last.waiting_bytes / 1e6:,.1f} MB that clients may still be reading. Run vacuum again "
            f"in {grace_minutes:g} minutes, or now with --grace-minutes 0 if no client is open."
        )
    return freed
