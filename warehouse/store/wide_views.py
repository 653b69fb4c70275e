"""Defines the views that have a column per trait. A commit renews them, so outside clients see new traits."""

from collections import Counter

from warehouse.store.catalog import Connection, comment_statements, identifier, literal
from warehouse.store.manifest import Manifest

KEY = "accession"


def may_differ(before: Manifest, after: Manifest) -> bool:
    from warehouse.analytics.views import WIDE_VIEWS

    tables = ["dropped_runs", "runs", *(view.table for view in WIDE_VIEWS.values())]
    has_rows = any(state.tables.get(view.table) for state in (before, after) for view in WIDE_VIEWS.values())
    return has_rows and after.differs_from(before, tables)


def column_names(traits: list[str]) -> dict[str, str]:
    """Return each trait's column: its name, with a number if SQL could not tell that from another.

    SQL ignores case even in quotes. All such traits are numbered, so that none is read in place of another.
    """
    counts = Counter(name.lower() for name in [KEY, *traits])
    taken, columns = set(counts), {}
    for trait in traits:
        name, number = trait, 0
        while counts[trait.lower()] > 1 and name.lower() in taken:
            number += 1
            name = f"{trait} ({number})"
        taken.add(name.lower())
        columns[trait] = name
    return columns


def define(connection: Connection) -> bool:
    """Give each view the traits that have a result. Return whether any view changed."""
    from warehouse.analytics.views import WIDE_VIEWS

    has_changed = False
    for name, view in WIDE_VIEWS.items():
        rows = f"from main.{view.table} where name = 'default'"
        traits = connection.execute(f"select distinct trait {rows} order by lower(trait), trait").fetchall()
        columns = column_names([trait for (trait,) in traits])
        if columns and connection.table(f"main.{name}").columns == [KEY, *columns.values()]:
            continue
        cells = [
            f"max({view.value}) filter (trait = {literal(trait)}) as {identifier(column)}"
            for trait, column in columns.items()
        ]
        comments = {column: view.column_comment.format(trait) for trait, column in columns.items()}
        connection.execute(
            f"create or replace view main.{name} as select {', '.join([KEY, *cells])} {rows} group by {KEY};"
            + comment_statements(f"main.{name}", view.comment, {KEY: "Name of the accession."} | comments)
        )
        has_changed = True
    return has_changed
