"""Compares a genetic map with physical positions to estimate recombination rates."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.regions import placed
from warehouse.errors import DataError, count, listing, suggestion
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info
from warehouse.schema.analysis import Between, Needs, Read, Reader
from warehouse.stats.ld.recombination import monotone_curve, rank_agreement, rates
from warehouse.text.spelling import match_name

MIN_MARKERS = 5  # at different positions of a chromosome
MIN_AGREEMENT = 0.5  # |Spearman's ρ| of the two orders
MAX_MOVED = 0.1  # share of the markers in common whose positions may differ within one assembly


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    map: Annotated[
        str | None, "Genetic map for recombination rates. Needed if there are several.", Needs("genetic map")
    ] = None
    rate_kb: Annotated[float, "Window for recombination rates, in kilobases.", Between(1, 1e7)] = 2000.0


def read_map(options: MapOptions, read: Reader, notes: list[Note]) -> pl.DataFrame:
    """Return the rows of the chosen genetic map, or an empty table if none is chosen."""
    rows: pl.DataFrame = read(Read("genetic_maps"))
    names = sorted(rows["map"].unique())
    if options.map is None:
        if len(names) > 1:
            text = f"For recombination rates, choose a genetic map with --map: {listing(names)}."
            notes.append(info("map_not_chosen", text))
        return rows if len(names) == 1 else rows.clear()
    if (name := match_name(options.map, names)) is None:
        fix = suggestion(options.map, names, "maps") if names else "Load one first."
        raise DataError(f"There is no genetic map {options.map!r}.", fix=fix)
    return rows.filter(map=name)


def recombination(
    options: MapOptions, genetic_map: pl.DataFrame, genotypes: Genotypes, notes: list[Note]
) -> pl.DataFrame:
    """Return the rows of `recombination_rates`."""
    if genetic_map.is_empty():
        return pl.DataFrame()
    markers, curves, unfit = _located(genetic_map, genotypes, notes), [], []
    for (chrom,), rows in markers.group_by("chrom", maintain_order=True):
        pos, cm = (rows[name].cast(pl.Float64).to_numpy() for name in ("pos", "cm"))
        fitted = rate = np.full(len(rows), np.nan)
        if rows["pos"].n_unique() >= MIN_MARKERS and abs(rank_agreement(pos, cm)) >= MIN_AGREEMENT:
            fitted = monotone_curve(pos, cm)
            rate = rates(pos, fitted, 1000 * options.rate_kb)
        else:
            unfit.append(str(chrom))
        rows = rows.select("chrom", "pos", "cm", marker="variant")
        curves.append(rows.with_columns(fitted_cm=fitted, cm_per_mb=rate).fill_nan(None))
    if unfit:
        text = (
            f"There is no recombination rate for {listing(unfit)}. The map has fewer than {MIN_MARKERS} "
            "positions there, or its marker order disagrees with the genome."
        )
        notes.append(info("no_recombination_rate", text))
    return pl.concat(curves) if curves else pl.DataFrame()


def _located(genetic_map: pl.DataFrame, genotypes: Genotypes, notes: list[Note]) -> pl.DataFrame:
    """Give each marker its position in the dataset or, failing that, its position in the map file."""
    known = placed(genotypes.variants).select("variant", "chrom", dataset_pos="pos")
    rows = genetic_map.drop_nulls("cm").join(known, "variant", "left")
    by_name = match_chromosomes(rows["linkage_group"].unique(), known["chrom"].unique())
    shared = rows.drop_nulls("chrom").group_by("linkage_group").agg(pl.col("chrom").mode().min())
    chroms = by_name | dict(shared.rows())
    chrom_of = pl.col("linkage_group").replace_strict(chroms, default=None, return_dtype=pl.String)
    if np.mean((rows["pos"] != rows["dataset_pos"]).drop_nulls().to_list() or [0]) > MAX_MOVED:
        text = "The genetic map's physical positions differ from the dataset's, and were not used."
        notes.append(info("map_positions_ignored", text))
        rows = rows.drop_nulls("dataset_pos")
    rows = rows.with_columns(chrom=pl.coalesce("chrom", chrom_of), pos=pl.coalesce("dataset_pos", "pos"))
    rows = placed(rows.drop_nulls("chrom"))
    kept = rows.filter(pl.col("linkage_group") == pl.col("linkage_group").mode().min().over("chrom"))
    note = f"Placed {len(kept):,} of the {count(len(genetic_map), 'marker')} of {genetic_map['map'][0]}"
    if strays := len(rows) - len(kept):
        note += f"; left out {strays:,} that are not in their chromosome's main linkage group"
    notes.append(info("map_markers_placed", f"{note}."))
    return kept
