"""Finds the genes in intervals, and the sites in genes."""

import polars as pl

from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info, warning

GENE_SPAN = ["gene", "chrom", "start_pos", "end_pos"]
MAX_GENES = 50_000  # of one trait, over all its hits


def genes_around(hits: pl.DataFrame, genes: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Return each hit with the genes that overlap its interval or, if none does, with the nearest.

    A lead may have several intervals, each around a `centre`. A gene is listed with the first that has it.
    """
    start, end, lead, centre = (pl.col(name) for name in ("start_pos", "end_pos", "lead_pos", "centre"))
    measures = {
        "is_in_interval": (start <= pl.col("interval_end")) & (end >= pl.col("interval_start")),
        "distance": pl.max_horizontal(start - lead, lead - end, 0),
        "set_distance": pl.max_horizontal(start - centre, centre - end, 0),
    }
    parts, geneless, n_genes = [], [], 0
    for hit in hits.iter_slices(1):
        near = hit.join(genes, "chrom").with_columns(**measures).sort("set_distance", "start_pos", "gene")
        within = near.filter("is_in_interval")
        parts.append(within if len(within) else near.head(1))
        if near.is_empty() and hit["credible_set"][0] is None:
            geneless.append(f"{hit['lead'][0]} (on {hit['chrom'][0]})")
        if (n_genes := n_genes + len(within)) > MAX_GENES:
            problem = f"The intervals hold more than the limit of {MAX_GENES:,} genes."
            raise DataError(problem, fix="Narrow them with --window-kb.")
    if geneless:
        names = listing(genes["chrom"].unique().sort(), 3)
        text = f"No gene model is on the chromosome of {listing(geneless)}. The models are on {names}."
        notes.append(warning("no_gene_models", text))
    if not parts:
        return pl.DataFrame()
    rows = pl.concat(parts).drop("centre").with_columns(order=pl.col("lead").is_first_distinct().cum_sum())
    rows = rows.sort(~pl.col("is_in_interval"), maintain_order=True).unique(
        ["lead", *GENE_SPAN], keep="first"
    )
    rows = rows.sort("order", "distance", "start_pos", "gene").drop("order")
    rows = rows.with_columns(
        distance_rank=pl.int_range(1, pl.len() + 1).over("lead"),
        set_distance=pl.when(pl.col("credible_set").is_not_null()).then("set_distance"),
    )
    if n_empty := len(rows.filter(~pl.col("is_in_interval"))):
        notes.append(info("nearest_gene", f"Listed the nearest gene for {count(n_empty, 'empty interval')}."))
    return rows


def inside(genes: pl.DataFrame, sites: pl.DataFrame) -> pl.DataFrame:
    """Return each gene with each of the sites, given by `chrom` and `pos`, that lie within it."""
    parts = []
    for (chrom,), spans in genes.partition_by("chrom", as_dict=True).items():
        near = sites.filter(chrom=chrom).drop("chrom").drop_nulls("pos").sort("pos")
        first = near["pos"].search_sorted(spans["start_pos"])
        last = near["pos"].search_sorted(spans["end_pos"], "right")
        pairs = spans.with_columns(index=pl.int_ranges(first, last)).filter(last > first).explode("index")
        parts.append(pairs.drop("index").hstack(near[pairs["index"]]))
    return pl.concat(parts)
