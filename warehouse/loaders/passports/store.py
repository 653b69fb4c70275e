"""Stores a passport table, and reports how it relates to the stored data."""

from pathlib import Path

from warehouse.errors import count, listing
from warehouse.loaders import Request
from warehouse.loaders.passports.parse import read_passports
from warehouse.loaders.shared.conditions import CURRENT, first_column
from warehouse.loaders.shared.overlap import NAMES_IN_FILES
from warehouse.loaders.synonyms.store import store_listed
from warehouse.notes import Note, info, warning
from warehouse.schema.table_options import TableOptions
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft


def store_file(draft: Draft, load_id: int, path: Path, options: TableOptions, _: Request) -> list[Note]:

    query = f"select distinct name from ({NAMES_IN_FILES}) where name in ('NA', '0')"
    read = read_passports(path, options, first_column(draft.connection, query))
    draft.append("passport_entries", read.entries, load_id=load_id)
    draft.append("passport_values", read.values, load_id=load_id)
    joined = store_listed(draft, load_id, path, read.synonyms) if options.synonyms else []
    notes = [_headline(draft.connection, load_id, len(read.entries)), *read.notes, *joined]
    return notes + _overrides(draft.connection, load_id) + _shadowed_attributes(draft.connection, load_id)


def _headline(connection: Connection, load_id: int, n_accessions: int) -> Note:
    [(matched,)] = connection.execute(
        """
        select count(*) from stored.passport_entries as entries
        left join synonyms on entries.accession = synonym
        where entries.load_id = $1 and coalesce(synonyms.accession, entries.accession) in (
            select accession from stored.named_samples union select accession from stored.named_plots
        )
        """,
        [load_id],
    ).fetchall()
    text = f"Passports of {count(n_accessions, 'accession')}, of which {matched:,} have samples or plots."
    return info("loaded", text)


def _overrides(connection: Connection, load_id: int) -> list[Note]:
    rows = connection.execute(
        """
        select source, count(*), min([accession, attribute, old.value, new.value])
        from (
            select * from stored.named_passport_values where load_id != $1
            qualify load_id = max(load_id) over (partition by accession, attribute)
        ) as old
        inner join stored.loads using (load_id)
        inner join passport_attributes as new using (accession, attribute)
        where new.load_id = $1 and new.value != old.value
        group by source order by source
        """,
        [load_id],
    ).fetchall()
    return [
        warning(
            "passports_overridden",
            f"The file overrides {count(n, 'value')} of {source}, such as {attribute} of {accession!r}: "
            f"{old!r} becomes {new!r}.",
        )
        for source, n, (accession, attribute, old, new) in rows
    ]


def _shadowed_attributes(connection: Connection, load_id: int) -> list[Note]:
    query = f"""
        select distinct attribute from stored.passport_values
        where load_id = $1 and lower(attribute) in (
            select lower(attribute) from attributes union select lower(trait) from stored.traits {CURRENT}
        )
        order by all
    """
    if not (names := first_column(connection, query, load_id)):
        return []
    text = f"Tables of phenotypes also have {listing(names)}, and analyses use their values."
    return [warning("attribute_shadowed", f"{text} For the passport's value, write passport_{names[0]}.")]
