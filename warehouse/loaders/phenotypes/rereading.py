"""Warns where a column is read otherwise than it was in an earlier load, as after an upgrade."""

import polars as pl

from warehouse.errors import listing
from warehouse.loaders.phenotypes.measurements import DAY_OF_YEAR
from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.shared.conditions import CURRENT, first_column, one_of
from warehouse.loaders.shared.table.readings import DECLARED
from warehouse.notes import Note, warning
from warehouse.store.catalog import Connection

MIN_DATE_NUMBER = 19000101
READ_AGAIN = "To read that file in the same way, run `warehouse undo {}` and load it again."


def changed_columns(connection: Connection, load_id: int, read: Phenotypes) -> list[Note]:
    """Compare a file's columns with those of its previous version."""
    replaced = f"select replaced_load_id from stored.replacements where by_load_id = {load_id}"
    rows = connection.execute(
        f"""
        select lower(trait), 'trait' from stored.traits where load_id in ({replaced})
        union
        select lower(attribute), 'attribute' from stored.plot_attributes where load_id in ({replaced})
        """
    ).fetchall()
    before = dict(rows)
    changes = [
        f"{name} as {now} instead of {before[name.lower()]}"
        for name, (now, why) in read.readings.items()
        if before.get(name.lower(), now) != now and now != "empty" and why != DECLARED
    ]
    dated = read.traits.filter(unit=DAY_OF_YEAR)["trait"]
    query = f"""
        select distinct trait from stored.observations
        where load_id in ({replaced}) and {one_of("trait", dated)} and value > {MIN_DATE_NUMBER} order by all
    """
    changes += (
        [f"{name} as days instead of numbers" for name in first_column(connection, query)]
        if len(dated)
        else []
    )
    text = (
        f"This version of the file is read otherwise than the last: {listing(changes, 8)}. "
        "To make a column a trait or an attribute, give --numeric or --attribute with its name."
    )
    return ([warning("columns_changed", text)] if changes else []) + _changed_entries(
        connection, replaced, read
    )


def _changed_entries(connection: Connection, replaced: str, read: Phenotypes) -> list[Note]:
    """Warn if the accessions come from another column, or if other accessions are the checks."""
    query = (
        f"select accession, bool_or(is_check) from stored.plots where load_id in ({replaced}) group by all"
    )
    before = dict(connection.execute(query).fetchall())
    now = dict(read.plots.drop_nulls("accession").group_by("accession").agg(pl.any("is_check")).rows())
    common = sorted(before.keys() & now.keys())
    if before and now and not common:
        text = (
            f"The accessions are {listing(sorted(now), 3)}, but the file's last version had none of them. "
            "To see how each column is read, add --dry-run."
        )
        return [warning("accessions_changed", text)]
    changes = [
        f"{name} is {'a' if now[name] else 'no longer a'} check"
        for name in common
        if bool(before[name]) != now[name]
    ]
    text = f"The checks differ from those of this file's last version: {listing(changes, 8)}."
    return [warning("checks_changed", text)] if changes else []


def former_attributes(connection: Connection, new_traits: set[str]) -> list[Note]:
    """Warn of traits that an earlier file stored as attributes, as when all its plots scored the same."""
    if not new_traits:
        return []
    rows = connection.execute(
        f"""
        select attribute, source
        from (select distinct attribute, load_id from stored.plot_attributes) {CURRENT}
        inner join stored.loads using (load_id)
        where {one_of("lower(attribute)", map(str.lower, new_traits))}
        order by all
        """
    ).fetchall()
    return [
        warning(
            "trait_was_attribute",
            f"{name} is a trait here, but an attribute in {source}. To count those values too, "
            "load that file again with --numeric.",
        )
        for name, source in rows
    ]


def former_traits(connection: Connection, read: Phenotypes, stored_traits: set[str]) -> list[Note]:
    """Warn of columns of the design that an earlier file stored as traits."""
    stored = set(map(str.lower, stored_traits))
    roles = {
        name.lower(): now
        for name, (now, why) in read.readings.items()
        if name.lower() in stored and now not in ("trait", "attribute", "empty", "value") and why != DECLARED
    }
    if not roles:
        return []
    rows = connection.execute(
        f"""
        select trait, lower(trait), source, load_id
        from stored.traits {CURRENT} inner join stored.loads using (load_id)
        where {one_of("lower(trait)", roles)} order by all
        """
    ).fetchall()
    return [
        warning(
            "design_was_trait",
            f"{name} is the {roles[folded]} here, but a trait in {source}. {READ_AGAIN.format(load)}",
        )
        for name, folded, source, load in rows
    ]


def former_dates(connection: Connection, read: Phenotypes) -> list[Note]:
    """Warn of traits that are days here, but that an earlier file stored as numbers such as 20240731."""
    if (traits := read.traits.filter(unit=DAY_OF_YEAR)["trait"]).is_empty():
        return []
    rows = connection.execute(
        f"""
        select distinct trait, source, load_id
        from stored.observations {CURRENT} inner join stored.loads using (load_id)
        where {one_of("trait", traits)} and value > {MIN_DATE_NUMBER} order by all
        """
    ).fetchall()
    return [
        warning(
            "dates_were_numbers",
            f"{name} is in days here, but has numbers like 20240731 in {source}. " + READ_AGAIN.format(load),
        )
        for name, source, load in rows
    ]
