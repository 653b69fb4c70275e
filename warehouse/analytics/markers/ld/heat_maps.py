"""The SNPs of LD heat maps, and the r² of all their pairs."""

import numpy as np
import polars as pl

from warehouse.analytics.markers.ld.tables import CHOSEN
from warehouse.analytics.shared.genotypes.regions import Region, around, called, placed
from warehouse.errors import DataError, count, listing
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info
from warehouse.stats.ld import r2 as ld

OVERVIEW_SNPS, MAX_OVERVIEWS = 60, 30  # limits of the default heat maps, which show each chromosome


def shown_snps(
    snps: pl.DataFrame,
    regions: list[Region],
    variants: pl.DataFrame,
    flank_kb: float,
    max_snps: int,
    notes: list[Note],
) -> dict[str, pl.DataFrame]:
    """Return the SNPs of each heat map. `snps` are the placed ones of the panel."""
    if not regions and variants.is_empty():
        chroms = snps.filter(pl.col("group") != UNPLACED)["chrom"].unique(maintain_order=True)
        size = min(max_snps, OVERVIEW_SNPS)
        return {c: _thinned(snps.filter(chrom=c), size) for c in chroms[:MAX_OVERVIEWS]}
    snps, variants = (rows.select("variant_id", "variant", "chrom", "pos") for rows in (snps, variants))
    shown = {str(region): region.of(snps) for region in regions}
    for variant in variants.iter_slices(1):
        _, name, chrom, pos = variant.row(0)
        if placed(variant).is_empty():
            raise DataError(f"{name} has no place on a chromosome.", fix="Leave it out of --variant.")
        near = around(chrom, pos, flank_kb).of(snps).vstack(variant).unique()
        if len(near) > 1 or len(variants) == 1:
            shown[f"around {name}"] = near
        else:  # it still appears in the heat map of the chosen variants
            notes.append(info("no_heat_map", f"{name} has no heat map: no SNP is within {flank_kb:g} kb."))
    if empty := [name for name, rows in shown.items() if len(rows) < 2]:
        problem = f"Fewer than two SNPs pass the filters in the region {listing(empty)}."
        raise DataError(problem, fix="Widen --region or --flank-kb. Positions are in base pairs.")
    for name, rows in shown.items():
        if len(rows) > max_snps:
            text = f"The heat map {name} shows {max_snps} of {count(len(rows), 'SNP')}, at even steps."
            notes.append(info("heat_map_thinned", text))
        named = rows.join(variants, "variant_id", "semi")
        others = placed(rows.join(variants, "variant_id", "anti"))
        shown[name] = placed(_thinned(others, max(max_snps - len(named), 1)).vstack(named))
    return shown | {CHOSEN: placed(variants)}


def _thinned(snps: pl.DataFrame, max_snps: int) -> pl.DataFrame:
    return snps[np.linspace(0, len(snps) - 1, min(max_snps, len(snps))).round().astype(np.int64)]


def heat_maps(genotypes: Genotypes, shown: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Return the rows of `ld_regions`."""
    maps = []
    for name, snps in shown.items():
        if len(snps) > 1:
            block, (i, j) = called(genotypes, snps), np.triu_indices(len(snps), 1)
            r2, n = (square[i, j] for square in ld.r_squared(block, block))
            first = snps[i].select(variant_1="variant", pos_1="pos")
            second = snps[j].select(variant_2="variant", pos_2="pos")
            cells = pl.DataFrame({"r2": r2, "p_value": ld.p_values(r2, n)}, nan_to_null=True)
            maps.append(first.hstack(second).hstack(cells).with_columns(region=pl.lit(name)))
    return pl.concat(maps) if maps else pl.DataFrame()
