"""What every ranking of accessions shares: the best come first, and checks are marked."""

from collections.abc import Iterable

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


def with_checks_marked(
    rows: pl.DataFrame, tables: Tables, columns: Iterable[str] = ("accession",)
) -> pl.DataFrame:
    """Add the mark to the names of checks. A result that stores `is_check` decides which they are."""
    checks = (rows.filter("is_check") if "is_check" in rows.columns else tables("checks"))["accession"]
    name = pl.col(*columns)
    return rows.with_columns(pl.when(name.is_in(checks.implode())).then(name + CHECK_MARK).otherwise(name))
