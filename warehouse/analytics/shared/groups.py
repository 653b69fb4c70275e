"""Puts accessions into the groups that --by names."""

from dataclasses import dataclass
from typing import Annotated

import polars as pl

from warehouse.analytics.shared.traits import read_variable
from warehouse.errors import DataError, count
from warehouse.notes import Note, info
from warehouse.schema.analysis import Read, Reader, ResultOf


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    by: Annotated[
        str | None,
        "Groups: an attribute such as country, a categorical trait, cluster, or cluster:NAME "
        "for a named result.",
        ResultOf("cluster", is_prefixed=True),
    ] = None


def read_groups(by: str, read: Reader) -> pl.DataFrame:
    """Return `accession` and `group`, as text. An accession whose plots disagree has no group."""
    word, _, name = by.partition(":")
    if word == "cluster":
        rows = read(Read("clusters", name=name or "default")).select("accession", group="cluster")
    else:
        rows = read_variable(by, read, ["cluster"])[1].select("accession", group="value")
    if rows["group"].dtype.is_float():
        if (rows["group"] != rows["group"].round()).any():
            fix = "Group by a class or a label."
            raise DataError(f"{by} is a measurement, so it cannot define groups.", fix=fix)
        rows = rows.cast({"group": pl.Int64})
    groups: pl.DataFrame = rows.cast({"group": pl.String}).drop_nulls().unique()
    return groups.filter(pl.col("accession").is_unique()).sort("accession")


def grouped(rows: pl.DataFrame, groups: pl.DataFrame, by: str, notes: list[Note]) -> pl.DataFrame:
    """Add `group` to rows of accessions, and keep those that have one."""
    kept = rows.join(groups, "accession", maintain_order="left")
    if kept.is_empty():
        raise DataError(f"None of the accessions has a {by}.", fix="`warehouse check` lists unmatched names.")
    if lacking := rows["accession"].n_unique() - kept["accession"].n_unique():
        text = f"Left out {count(lacking, 'accession')} with a missing or ambiguous {by}."
        notes.append(info("ungrouped_left_out", text))
    return kept


def with_groups(
    names: list[str], groups: pl.DataFrame | None, by: str | None, notes: list[Note]
) -> pl.DataFrame:
    """Return `accession` and `group_name`, keeping accessions that have no group."""
    rows = pl.DataFrame({"accession": names})
    if groups is None or by is None:
        return rows.with_columns(group_name=pl.lit(None, pl.String))
    known = grouped(rows, groups, by, []).rename({"group": "group_name"})
    if lacking := len(rows) - len(known):
        text = f"The analysis includes {count(lacking, 'accession')} with a missing or ambiguous {by}."
        notes.append(info("ungrouped_included", text))
    return rows.join(known, "accession", "left", maintain_order="left")
