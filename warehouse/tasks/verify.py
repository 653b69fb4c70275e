"""Checks every stored file against the digest that it had when it was written."""

from dataclasses import dataclass
from pathlib import Path

from warehouse.errors import count
from warehouse.listener import Listener
from warehouse.parallel import cores, ordered_map
from warehouse.session import file_errors
from warehouse.store.catalog import STORED
from warehouse.store.manifest import MANIFEST, Manifest, StoredFile, fault_of, read_manifest


@dataclass(frozen=True)
class Damage:
    file: str
    table: str
    problem: str


def verify(root: Path, listener: Listener) -> list[Damage]:
    """It takes no lock, and needs neither warehouse.toml nor a catalog, which is rebuilt when damaged."""
    with file_errors():
        manifest = read_manifest(root)
        files = [(table, file) for table, own in manifest.tables.items() for file in own]
        total, done, found = sum(file.size for _, file in files), 0, []
        faults = ordered_map(lambda item: fault_of(root, item[1], digest=True), files, cores())
        for (table, file), fault in zip(files, faults, strict=True):
            done += file.size
            listener.progress("Verifying", done / total)
            found += [Damage(file.path, table, fault)] if fault else []
        # `vacuum` may have removed what a later commit no longer needs.
        needed = {file.path for own in read_manifest(root).tables.values() for file in own}
        found = [damage for damage in found if damage.file in needed]
        found += _manifest_faults(root, manifest, needed - {damage.file for damage in found})
    checked = f"{count(len(files), 'file')} of commit {manifest.commit}, {total / 1e6:,.1f} MB"
    listener.say(f"Checked {checked}: {count(len(found), 'fault') if found else 'all intact'}.")
    return found


def _manifest_faults(root: Path, manifest: Manifest, intact: set[str]) -> list[Damage]:
    """The manifest has no digest, so its names and counters are checked against the files."""
    found = [
        Damage(MANIFEST, table, "lists a table that this release lacks; a newer one may have written it")
        for table in sorted(manifest.tables.keys() - STORED.keys())
    ]
    for kind, last in (("load", manifest.last_load_id), ("run", manifest.last_run_id)):
        files = [file for file in manifest.tables.get(f"{kind}s", ()) if file.path in intact]
        if (highest := _highest(root, files, f"{kind}_id")) > last:
            found.append(
                Damage(MANIFEST, f"{kind}s", f"counts {count(last, kind)}, but there are {highest:,}")
            )
    return found


def _highest(root: Path, files: list[StoredFile], column: str) -> int:
    import pyarrow.parquet as pq

    tables = (pq.ParquetFile(root / file.path).read([column]) for file in files)
    return max((number for table in tables for number in table[column].to_pylist()), default=0)
