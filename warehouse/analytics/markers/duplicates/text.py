"""Summary and methods text for duplicates."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.changes import moves
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.errors import count, listing

COLUMNS = ("group", "size", "representative", "farthest", "others")


def summary(tables: Tables) -> str:
    rows = tables("duplicates")
    copies = rows.filter(~pl.col("is_kept")).sort("accession")
    by_group = copies.group_by("representative", group="duplicate_group")
    groups = by_group.agg(size=pl.len() + 1, farthest=pl.max("distance"), others="accession").sort("group")
    if groups.is_empty():
        closest = rows.sort("nearest_distance", "accession", nulls_last=True).row(0, named=True)
        return (
            f"No duplicates were called among {count(len(rows), 'accession')}. The closest are "
            f"{closest['accession']} and {closest['nearest_other']}, at {closest['nearest_distance']:.3g}."
        )
    top = groups.head(TOP_ROWS)
    top = top.with_columns(others=pl.Series([listing(names, 2) for names in top["others"]]))
    return (
        f"The unique panel keeps {rows['is_kept'].sum():,} of {count(len(rows), 'accession')}: "
        f"{rows['duplicate_group'].count():,} fall into {count(len(groups), 'group')} of identical clones. "
        f"The largest (view duplicates):\n{shown(top, *COLUMNS)}"
    )


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (tables("duplicates").filter("is_kept") for tables in (before, after))
    return [moves("unique panel", old, new)]


def methods(run: Run, tables: Tables) -> Methods:
    rows, markers = tables("duplicates"), marker_methods(run)
    preferred = "a preferred accession, then " if run.options["prefer"] else ""
    if run.options["accessions"]:
        markers += " If this left under 80% of the markers that passed in the whole dataset, those were used."
    if (threshold := rows["threshold"][0]) is None:
        return (
            f"{markers} No gap in the identity-by-state distances separated copies from distinct "
            f"accessions, so all {count(len(rows), 'accession')} were kept."
        ), []
    origin = ", the middle of the gap in the distances" if run.options["max_distance"] is None else ""
    return (
        f"{markers} Accessions were taken as one clone if every pair of them had an "
        f"identity-by-state distance of at most {threshold:.3g}{origin} (complete linkage), over at "
        f"least {run.options['min_snps']:,} markers called in both. Each group was represented by {preferred}"
        f"the accession with most plots, then most calls, which left {rows['is_kept'].sum():,} of "
        f"{count(len(rows), 'accession')}."
    ), []
