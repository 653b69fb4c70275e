"""Separates a table from the summaries and notes to its right, beyond an empty column."""

from collections.abc import Sequence

import polars as pl

from warehouse.loaders.shared.headers import ROLE_OF, WORDS, key

SUMMARY_NAMES = {*map(key, WORDS["summaries"]), "min", "max", "sd", "count", "rowlabels"}


def table_width(names: Sequence[str], columns: Sequence[pl.Series]) -> int:
    """Return the number of columns that belong to the table.

    An empty column may also be a mere gap within a table. What follows it is a summary only if it fills
    other rows than the table does, and is not headed like further traits.
    """
    first = next(index for index, name in enumerate(names) if name)
    for gap in range(first + 2, len(names)):
        if names[gap] or columns[gap].count():
            continue
        side = [
            (name, cells) for name, cells in zip(names[gap:], columns[gap:], strict=True) if cells.count()
        ]
        if not side:
            break
        inner, outer = filled_rows(columns[:gap]), filled_rows([cells for _, cells in side])
        keys = {key(name) for name, _ in side}
        is_summary = bool(keys & {"", *SUMMARY_NAMES, *map(key, names[:gap])})
        has_accessions = "accession" in map(ROLE_OF.get, keys)
        if (outer & ~inner).any() or ((is_summary or has_accessions) and (inner != outer).any()):
            return gap
    return len(names)


def filled_rows(columns: Sequence[pl.Series]) -> pl.Series:
    return pl.select(pl.any_horizontal(column.is_not_null() for column in columns)).to_series()
