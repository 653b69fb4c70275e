"""Stores a table of predictions, and looks up the positions of the variants that it gives by name."""

from collections import Counter
from pathlib import Path

import polars as pl

from warehouse.errors import count, listing
from warehouse.loaders.predictions.parse import read_predictions
from warehouse.loaders.predictions.vcf import COLUMNS, SITE
from warehouse.notes import Note, warning
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame

IS_UNPLACED = pl.col("variant").is_not_null() & pl.any_horizontal(pl.col(SITE).is_null())


def store_table(
    draft: Draft, load_id: int, path: Path, options: AnnotationOptions
) -> tuple[Counter[str], list[Note]]:
    """Return how many rows each method has, and notes."""
    table, rows, notes = read_predictions(path, options)
    if len(named := rows.filter(IS_UNPLACED)):
        placed = _placed(draft, named)
        has_gene = pl.col("gene").is_not_null() | pl.col("transcript").is_not_null()
        lost = named.join(placed, "line", "anti")
        is_bare = has_gene & pl.col("protein_change").is_not_null()
        bare = lost.filter(is_bare).with_columns(pl.when(False).then(name).alias(name) for name in SITE)
        rows, lost = pl.concat([rows.filter(~IS_UNPLACED), placed, bare]), lost.filter(~is_bare)
        names = lost["variant"].unique(maintain_order=True)
        unknown = f"without a unique position and ALT allele among the genotypes: {listing(names)}"
        if rows.is_empty():
            fix = "Load the genotypes first, or add the columns chrom, pos, ref and alt."
            raise table.sheet.error(lost["line"][0], f"the file has only variants {unknown}", fix)
        if len(names):
            notes.append(warning("variants_left_out", f"Left out {count(len(names), 'variant')} {unknown}."))
    draft.append("variant_predictions", rows.select(COLUMNS), load_id=load_id)
    return Counter(dict(rows["method"].value_counts().rows())), notes


def _placed(draft: Draft, named: pl.DataFrame) -> pl.DataFrame:
    query = """
        select distinct variant, chrom, pos, ref, unnest(string_split(alt, ',')) as alt
        from variants where pos is not null
    """
    found = named.join(frame(draft.connection, query), "variant", suffix="_found")
    for name in ("pos", "ref", "alt"):
        found = found.filter((pl.col(name) == pl.col(f"{name}_found")).fill_null(True))
    found = found.with_columns(pl.col(f"{name}_found").alias(name) for name in SITE)
    found = found.sort("line", "chrom").unique(["line", "method", "pos", "ref", "alt"], keep="first")
    return found.filter(pl.len().over("line", "method") == 1).select(named.columns).sort("line", "method")
