"""What `pca` and `ancestry` share: the panel of the chosen accessions, and their groups."""

import polars as pl

from warehouse.analytics import common
from warehouse.analytics.diversity.matrices import check_several
from warehouse.analytics.groups import grouped
from warehouse.errors import count
from warehouse.genotypes import Genotypes


def chosen_genotypes(genotypes: Genotypes, accessions: tuple[str, ...], notes: list[str]) -> Genotypes:
    names = common.chosen_accessions(genotypes.samples, accessions, notes)["accession"].to_list()
    check_several(len(names))
    return genotypes.of_accessions(names)


def with_groups(
    names: list[str], groups: pl.DataFrame | None, by: str | None, notes: list[str]
) -> pl.DataFrame:
    """Return `accession` and `group_name`. Groups only colour the plots, so those without one stay in."""
    rows = pl.DataFrame({"accession": names})
    if groups is None or by is None:
        return rows.with_columns(group_name=pl.lit(None, pl.String))
    known = grouped(rows, groups, by, []).rename({"group": "group_name"})
    if lacking := len(rows) - len(known):
        notes.append(f"Analysed {count(lacking, 'accession')} without one {by} too.")
    return rows.join(known, "accession", "left", maintain_order="left")
