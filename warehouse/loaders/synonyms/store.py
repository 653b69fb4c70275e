"""Stores synonyms.

The views resolve only one step, so a synonym has one main name, and a main name is never a synonym.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from warehouse.errors import DataError, InputError, count, listing
from warehouse.loaders import Request
from warehouse.loaders.shared.conditions import CURRENT
from warehouse.loaders.shared.overlap import NAMES_IN_FILES, synonym_conflicts
from warehouse.loaders.synonyms.parse import Pair, read_synonyms
from warehouse.notes import Note, info, warning
from warehouse.schema.table_options import TableOptions
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft

MAX_JOINS_LISTED = 10
StoredPair = tuple[str, str, str]  # file and line, synonym, accession


def store_file(draft: Draft, load_id: int, path: Path, options: TableOptions, _: Request) -> list[Note]:

    pairs, notes = read_synonyms(path, options)
    return store_listed(draft, load_id, path, pairs) + notes


def store_listed(draft: Draft, load_id: int, path: Path, pairs: Iterable[Pair]) -> list[Note]:
    """Store (line, synonym, accession) as synonyms, and return notes on what they join."""
    listed = [(f"{path}, line {line}", synonym, main) for line, synonym, main in pairs if synonym != main]
    if contradiction := _first_contradiction([*_stored(draft.connection), *listed]):
        raise InputError(contradiction[0], fix=contradiction[1])
    targets = {synonym: main for _, synonym, main in listed}
    if not targets:
        return [info("synonyms", "The file lists no synonym.")]
    rows = pl.DataFrame({"synonym": list(targets), "accession": list(targets.values())})
    draft.append("synonyms", rows, load_id=load_id)
    return [
        *_joins(draft.connection, targets),
        *(found.note for found in synonym_conflicts(draft.connection) if targets.keys() & found.names),
        *_widened_exclusions(draft.connection, load_id),
    ]


def check_synonyms(connection: Connection) -> None:
    """Refuse a state in which the current loads contradict each other, which an undo can cause."""
    if contradiction := _first_contradiction(_stored(connection)):
        raise DataError(contradiction[0], fix=contradiction[1])


def _stored(connection: Connection) -> list[StoredPair]:
    return connection.execute(
        f"select source, synonym, accession from (select * from stored.synonyms {CURRENT}) "
        "inner join stored.loads using (load_id) order by load_id, synonym"
    ).fetchall()


def _first_contradiction(synonyms: list[StoredPair]) -> tuple[str, str] | None:
    """Return the first contradiction, and its fix."""
    targets: dict[str, tuple[str, str]] = {}
    mains: dict[str, tuple[str, str]] = {}
    for where, synonym, main in synonyms:
        problem = f"{where}: {synonym!r} is given as a synonym of {main!r}, but"
        other, elsewhere = targets.setdefault(synonym, (main, where))
        if other != main:
            hint = " If it marks a missing value, give --missing NA." if synonym == "NA" else ""
            fix = f"A name can mean only one accession. Remove one of the two, and load the file again.{hint}"
            return f"{problem} as one of {other!r} in {elsewhere}.", fix
        if main in targets:
            other, elsewhere = targets[main]
            fix = "Keep one of the two." if other == synonym else f"Give {other!r} as its accession."
            return f"{problem} {main!r} is itself a synonym of {other!r} in {elsewhere}.", fix
        if synonym in mains:
            other, elsewhere = mains[synonym]
            fix = f"Give {main!r} as the accession of {other!r} too, or make {synonym!r} the main name here."
            return f"{problem} it is the main name of {other!r} in {elsewhere}.", fix
        mains.setdefault(main, (synonym, where))
    return None


def _joins(connection: Connection, targets: dict[str, str]) -> list[Note]:
    held = defaultdict(list)
    for name, kind, n in connection.execute(
        f"""
        select name, kind, count(distinct item) from ({NAMES_IN_FILES})
        where name in (select unnest([synonym, accession]) from synonyms) group by all order by all
        """
    ).fetchall():
        held[name].append(count(n, kind))

    def described(name: str) -> str:
        return f"{name!r} ({', '.join(held.get(name, ['no data']))})"

    used = sorted(targets.keys() & held.keys(), key=lambda name: (targets[name] not in held, name))
    n_accessions = len(set(targets.values()))
    notes = [info("synonyms", f"{count(len(targets), 'synonym')} of {count(n_accessions, 'accession')}.")]
    texts = [f"{described(name)} joins {described(targets[name])}." for name in used[:MAX_JOINS_LISTED]]
    if len(used) > MAX_JOINS_LISTED:
        texts.append(f"{len(used) - MAX_JOINS_LISTED:,} more names are joined. See the view `synonyms`.")
    notes += [info("names_joined", text) for text in texts]
    if unused := [repr(name) for name in targets if name not in held]:
        notes.append(info("synonyms_unused", f"No file has these names yet: {listing(unused)}."))
    return notes


def _widened_exclusions(connection: Connection, load_id: int) -> list[Note]:
    rows = connection.execute(
        """
        select distinct exclusion_id, accession from stored.standing_exclusions
        where plot_id is null and sample is null
            and accession in (select accession from stored.synonyms where load_id = $1)
        order by all
        """,
        [load_id],
    ).fetchall()
    return [
        warning("exclusion_widened", f"Exclusion {number} applies to {name!r} under all its names.")
        for number, name in rows
    ]
