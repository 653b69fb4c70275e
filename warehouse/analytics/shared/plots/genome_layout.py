"""The places of SNPs along the axis of a Manhattan plot. It does not import matplotlib."""

import numpy as np
import polars as pl

from warehouse.genetics.chromosomes import UNPLACED, chromosome_groups

GAP = 0.006  # between chromosomes, as a share of the genome


def lay_out(results: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, tuple[float, float]]]:
    """Give each SNP an `x` from 0 to 1. SNPs without a position are spread evenly in a last group.

    If no SNP has a position, as with a map in cM, they are spread evenly along their chromosomes.
    """
    if len(results) and not results["pos"].count():
        ranked, ranked_spans = lay_out(results.with_columns(pos=pl.int_range(pl.len())))
        return ranked.with_columns(pos=pl.lit(None, pl.Int64)), ranked_spans
    groups = chromosome_groups(dict(results["chrom"].value_counts().rows()))
    group = pl.when(pl.col("pos").is_null()).then(pl.lit(UNPLACED)).otherwise(pl.col("chrom").replace(groups))
    parts = results.with_columns(group=group).partition_by("group", as_dict=True)
    names = [name for name in dict.fromkeys([*groups.values(), UNPLACED]) if (name,) in parts]
    lengths = {n: max(float(np.ptp(parts[n,]["pos"].to_numpy())), 1) for n in names if n != UNPLACED}
    genome = sum(lengths.values()) or 1
    if UNPLACED in names:
        lengths[UNPLACED] = genome * np.clip(len(parts[UNPLACED,]) / len(results), 0.03, 0.25)
    lengths = {name: max(length, 0.01 * genome) for name, length in lengths.items()}
    scale = (1 - GAP * (len(names) - 1)) / sum(lengths.values())
    start, spans, placed = 0.0, {}, []
    for order, name in enumerate(names):
        snps, width = parts[name,], lengths[name] * scale
        along = np.arange(len(snps)) if name == UNPLACED else snps["pos"].to_numpy()
        share = (along - along.min()) / np.ptp(along) if np.ptp(along) else np.full(len(snps), 0.5)
        placed.append(snps.with_columns(x=start + width * share, order=order))
        spans[name], start = (start, width), start + width + GAP
    return pl.concat(placed), spans
