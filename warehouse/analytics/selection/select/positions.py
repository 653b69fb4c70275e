"""Places the SNPs that have effects on a genetic map."""

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.genetic_maps import MapOptions, recombination
from warehouse.analytics.shared.genotypes.regions import placed
from warehouse.errors import count, listing
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning

MANY_UNPLACED = 0.2  # share of the SNPs


def in_map_order(
    snps: pl.DataFrame, genetic_map: pl.DataFrame, genotypes: Genotypes, cm_per_mb: float, notes: list[Note]
) -> pl.DataFrame:
    """Add `group`, a number for each chromosome, `cm`, which is null if unknown, and `is_mapped`.

    A SNP lies on its chromosome's curve of the map, or else at its physical position times `cm_per_mb`.
    One without a physical position is looked up in the map by its name.
    """
    curves = recombination(MapOptions(), genetic_map, genotypes, notes)
    curves_by_chrom = (
        curves.drop_nulls("fitted_cm").partition_by("chrom", as_dict=True) if len(curves) else {}
    )
    physical, parts, unmapped = placed(snps), [], []
    for (chrom,), rows in physical.group_by("chrom", maintain_order=True):
        pos, curve = rows["pos"].cast(pl.Float64).to_numpy(), curves_by_chrom.get((chrom,))
        if curve is None:
            unmapped.append(chrom)
        cm = pos * cm_per_mb / 1e6 if curve is None else _on_curve(pos, curve)
        parts.append(rows.with_columns(group="chrom", cm=cm, is_mapped=curve is not None))
    by_name = genetic_map.select("variant", "cm", group="linkage group " + pl.col("linkage_group"))
    others = snps.join(physical, "variant_id", "anti").join(by_name, "variant", "left")
    parts.append(others.with_columns(is_mapped=pl.col("cm").is_not_null()).sort("group", "cm", "variant_id"))
    if unmapped:
        where = f"The genetic map does not cover {listing(unmapped)}" if len(genetic_map) else "Without a map"
        text = f"{where}{', so' if len(genetic_map) else ','} a megabase counts as {cm_per_mb:g} cM."
        notes.append(info("physical_distances", f"{text} Load a genetic map, or set --cm-per-mb."))
    if n_unplaced := others["cm"].null_count():
        text = (
            f"{n_unplaced:,} of the {count(len(snps), 'SNP')} have no position, so their part in the SD of a "
            "cross is approximate. Load a genetic map with their names."
        )
        notes.append((warning if n_unplaced > MANY_UNPLACED * len(snps) else info)("unplaced_snps", text))
    return pl.concat(parts, how="diagonal").with_columns(pl.col("group").rle_id().cast(pl.Int64))


def _on_curve(pos: Floats, curve: pl.DataFrame) -> Floats:
    """Interpolate between the map's markers, and go on at their mean rate beyond the first and last."""
    known, cm = (curve[name].cast(pl.Float64).to_numpy() for name in ("pos", "fitted_cm"))
    rate = (cm[-1] - cm[0]) / (known[-1] - known[0])
    return np.asarray(np.interp(pos, known, cm) + rate * (pos - pos.clip(known[0], known[-1])))
