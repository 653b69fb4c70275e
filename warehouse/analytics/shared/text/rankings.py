"""What every ranking of accessions shares: the best come first, and checks are marked."""

import polars as pl

from warehouse.analytics.shared.text import Tables

CHECK_MARK = " (check)"


def better_of(tables: Tables, trait: str) -> str | None:
    """Return the trait's direction in the current dictionary: higher, lower or None."""
    found = tables("traits").filter(trait=trait)["better"]
    return found[0] if len(found) else None


def best_first(rows: pl.DataFrame, column: str, better: str | None) -> pl.DataFrame:
    """Without a direction, the highest comes first."""
    rows = rows.drop_nulls(["accession", column])
    return rows.sort(column, "accession", descending=[better != "lower", False])


def end_of(better: str | None) -> str:
    """Name the end of a ranking that `best_first` starts with."""
    return "Lowest" if better == "lower" else "Highest"


def with_checks_marked(rows: pl.DataFrame, tables: Tables, column: str = "accession") -> pl.DataFrame:
    """Add the mark to the names of checks. Rows that have `is_check` know best which they are."""
    name = pl.col(column)
    is_check = (
        pl.col("is_check")
        if "is_check" in rows.columns
        else name.is_in(tables("checks")["accession"].implode())
    )
    return rows.with_columns(pl.when(is_check).then(name + CHECK_MARK).otherwise(name))
