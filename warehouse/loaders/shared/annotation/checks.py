"""What the loads of maps, predictions, functions and expression share."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, listing
from warehouse.store.draft import Draft


def check_labels(draft: Draft, path: Path, view: str, column: str, labels: Iterable[str]) -> None:
    query = f"select {column}, load_id, source from {view} inner join loads using (load_id) group by all"
    for label, load_id, source in draft.connection.execute(f"{query} order by all").fetchall():
        if label in labels:
            raise InputError(
                f"{path}: the name {label!r} is taken, by {source}.",
                fix=f"Give another with --label, or take that file back first: warehouse undo {load_id}",
            )


def describe_genes(draft: Draft, genes: pl.Series) -> list[str]:
    """Say how many of a table's genes have gene models."""
    if not draft.manifest.tables.get("gene_features"):
        return []
    query = "select distinct gene from gene_features order by gene"
    models = pl.Series([name for (name,) in draft.connection.execute(query).fetchall()], dtype=pl.String)
    n_known = genes.str.to_lowercase().is_in(models.str.to_lowercase().implode()).sum()
    if n_known or models.is_empty():
        return [f"{n_known:,} of them have a gene model."] * bool(n_known)
    return [
        f"Warning: none of them has a gene model. The file has names like {listing(genes.head(2))}, and the "
        f"models like {listing(models.head(2))}."
    ]


def describe_sites(draft: Draft, load_id: int) -> list[str]:
    """Predictions for another assembly match next to nothing. Chromosomes may be spelt otherwise."""
    if not draft.manifest.tables.get("variants"):
        return []
    query = """
        with sites as (select distinct pos, ref from variant_predictions where load_id = ? and pos > 0)
        select count(*), (select count(*) from sites semi join variants using (pos, ref)) from sites
    """
    n_sites, n_known = draft.connection.execute(query, [load_id]).fetchall()[0]
    if n_sites and not n_known:
        return ["Warning: no genotyped variant has the position and REF of any. Is the assembly the same?"]
    return []
