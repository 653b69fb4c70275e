"""Stores synonyms. The views resolve one step, so no name may have two targets, nor a target be a synonym."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from warehouse.errors import DataError, InputError, count, listing
from warehouse.loaders import Request
from warehouse.loaders.shared.conditions import CURRENT
from warehouse.loaders.shared.overlap import NAMES_IN_FILES, joined_twice
from warehouse.loaders.synonyms.parse import Pair, read_synonyms
from warehouse.schema.table_options import TableOptions
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft

MOST_SHOWN = 10
Placed = tuple[str, str, str]  # where it is said, synonym, accession


def store_file(draft: Draft, load_id: int, path: Path, options: TableOptions, _: Request) -> list[str]:
    """Store the file's synonyms, and return the sentences that say what they joined."""
    pairs, notes = read_synonyms(path, options)
    return store_listed(draft, load_id, path, pairs) + notes


def store_listed(draft: Draft, load_id: int, path: Path, pairs: Iterable[Pair]) -> list[str]:
    """Store (line, synonym, accession) as synonyms, and return the sentences that say what they joined."""
    listed = [(f"{path}, line {line}", synonym, main) for line, synonym, main in pairs if synonym != main]
    if breach := _breach([*_stored(draft.connection), *listed]):
        raise InputError(breach[0], fix=breach[1])
    targets = {synonym: main for _, synonym, main in listed}
    if not targets:
        return ["It lists no synonym."]
    rows = pl.DataFrame({"synonym": list(targets), "accession": list(targets.values())})
    draft.append("synonyms", rows, load_id=load_id)
    return [
        *_joins(draft.connection, targets),
        *(twice.warning for twice in joined_twice(draft.connection) if targets.keys() & twice.names),
        *_widened(draft.connection, load_id),
    ]


def check_synonyms(connection: Connection) -> None:
    """Refuse a state in which the current loads contradict each other, as taking one back can cause."""
    if breach := _breach(_stored(connection)):
        raise DataError(breach[0], fix=breach[1])


def _stored(connection: Connection) -> list[Placed]:
    return connection.execute(
        f"select source, synonym, accession from (select * from stored.synonyms {CURRENT}) "
        "inner join stored.loads using (load_id) order by load_id, synonym"
    ).fetchall()


def _breach(synonyms: list[Placed]) -> tuple[str, str] | None:
    """Return the first contradiction, and its fix."""
    targets: dict[str, tuple[str, str]] = {}
    mains: dict[str, tuple[str, str]] = {}
    for where, synonym, main in synonyms:
        said = f"{where}: {synonym!r} is given as a synonym of {main!r}, but"
        other, elsewhere = targets.setdefault(synonym, (main, where))
        if other != main:
            hint = " If it marks a missing value, give --missing NA." if synonym == "NA" else ""
            fix = (
                f"A name can mean only one accession: remove one of the two, and load that file again.{hint}"
            )
            return f"{said} of {other!r} in {elsewhere}.", fix
        if main in targets:
            other, elsewhere = targets[main]
            fix = "Keep one of the two." if other == synonym else f"Give {other!r} as its accession."
            return f"{said} {main!r} is itself one of {other!r} in {elsewhere}.", fix
        if synonym in mains:
            other, elsewhere = mains[synonym]
            fix = f"Give {main!r} as the accession of {other!r} too, or make {synonym!r} the main name here."
            return f"{said} is the main name of {other!r} in {elsewhere}.", fix
        mains.setdefault(main, (synonym, where))
    return None


def _joins(connection: Connection, targets: dict[str, str]) -> list[str]:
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
    notes = [f"{count(len(targets), 'synonym')} of {count(len(set(targets.values())), 'accession')}."]
    notes += [f"{described(name)} joins {described(targets[name])}." for name in used[:MOST_SHOWN]]
    if len(used) > MOST_SHOWN:
        notes.append(f"So do {len(used) - MOST_SHOWN:,} more: see the view `synonyms`.")
    if idle := [repr(name) for name in targets if name not in held]:
        notes.append(f"No file has these yet: {listing(idle)}.")
    return notes


def _widened(connection: Connection, load_id: int) -> list[str]:
    rows = connection.execute(
        """
        select distinct exclusion_id, accession from stored.standing_exclusions
        where plot_id is null and sample is null
            and accession in (select accession from stored.synonyms where load_id = $1)
        order by all
        """,
        [load_id],
    ).fetchall()
    return [f"Warning: exclusion {number} applies to {name!r} under all its names." for number, name in rows]
