"""Checks for the loads of maps, predictions, functions and expression."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, listing
from warehouse.loaders.shared.conditions import first_column
from warehouse.notes import Note, info, warning
from warehouse.store.draft import Draft


def check_labels(draft: Draft, path: Path, view: str, column: str, labels: Iterable[str]) -> None:
    query = f"select {column}, load_id, source from {view} inner join loads using (load_id) group by all"
    for label, load_id, source in draft.connection.execute(f"{query} order by all").fetchall():
        if label in labels:
            raise InputError(
                f"{path}: the name {label!r} is already used by {source}.",
                fix=f"Give another with --label, or undo that load first: warehouse undo {load_id}",
            )


def describe_genes(draft: Draft, genes: pl.Series) -> list[Note]:
    """Say how many of a table's genes have gene models."""
    if not draft.manifest.tables.get("gene_features"):
        return []
    query = "select distinct gene from gene_features order by gene"
    models = pl.Series(first_column(draft.connection, query), dtype=pl.String)
    n_known = genes.str.to_lowercase().is_in(models.str.to_lowercase().implode()).sum()
    if n_known:
        return [info("genes_matched", f"{n_known:,} of them have a gene model.")]
    text = f"None of them has a gene model. The file has names like {listing(genes.head(2))}, and the models "
    return [warning("genes_unmatched", f"{text}like {listing(models.head(2))}.")] if len(models) else []


def describe_sites(draft: Draft, load_id: int) -> list[Note]:
    """Warn if no prediction matches a genotyped variant. Chromosomes are ignored, as their names vary."""
    if not draft.manifest.tables.get("variants"):
        return []
    query = """
        with sites as (select distinct pos, ref from variant_predictions where load_id = ? and pos > 0)
        select count(*), (select count(*) from sites semi join variants using (pos, ref)) from sites
    """
    n_sites, n_known = draft.connection.execute(query, [load_id]).fetchall()[0]
    text = "No prediction has the position and REF of a genotyped variant. Is the assembly the same?"
    return [warning("sites_unmatched", text)] if n_sites and not n_known else []
