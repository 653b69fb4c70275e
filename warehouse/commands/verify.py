"""Checks every stored file against the checksum that it had when it was written."""

from dataclasses import dataclass
from pathlib import Path

from warehouse.errors import count
from warehouse.execution.parallel import cores, ordered_map
from warehouse.execution.progress import Listener
from warehouse.store.catalog import stored_tables
from warehouse.store.manifest import MANIFEST, fault_of, read_manifest
from warehouse.store.session import file_errors


@dataclass(frozen=True)
class Damage:
    file: str
    table: str
    problem: str


def verify(root: Path, listener: Listener) -> list[Damage]:
    """Return the damaged files. This takes no lock, and needs neither warehouse.toml nor a catalog."""
    with file_errors():
        manifest = read_manifest(root)
        files = [(table, file) for table, stored in manifest.tables.items() for file in stored]
        files += manifest.materialized.items()
        total, done, found = sum(file.size for _, file in files), 0, []
        faults = ordered_map(lambda item: fault_of(root, item[1], digest=True), files, cores())
        for (table, file), fault in zip(files, faults, strict=True):
            done += file.size
            listener.progress("Verifying", done / total)
            found += [Damage(file.path, table, fault)] if fault else []
        # `vacuum` may have removed what a later commit no longer needs.
        needed = {file.path for file in read_manifest(root).files}
        found = [damage for damage in found if damage.file in needed]
        unknown = sorted(manifest.tables.keys() - stored_tables().keys())
        found += [Damage(MANIFEST, table, "lists a table that only a newer release has") for table in unknown]
    checked = f"{count(len(files), 'file')} of commit {manifest.commit}, {total / 1e6:,.1f} MB"
    listener.say(f"Checked {checked}: {count(len(found), 'fault') if found else 'all intact'}.")
    return found
