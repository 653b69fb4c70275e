"""Sets a genetic map against the physical positions, and takes the recombination rate from the two."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.regions import placed
from warehouse.errors import DataError, count, listing, suggestion
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.genetics.genotypes import Genotypes
from warehouse.schema.analysis import Between, Needs, Read, Reader
from warehouse.stats.ld.recombination import monotone_curve, rank_agreement, rates
from warehouse.text.spelling import match_name

LEAST_MARKERS = 5  # at different positions of a chromosome
LEAST_AGREEMENT = 0.5  # |Spearman's ρ| of the two orders
MOST_MOVED = 0.1  # share of the markers in common whose positions may differ within one assembly


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    map: Annotated[
        str | None,
        "Genetic map for recombination rates. Needed only if there are several.",
        Needs("genetic map"),
    ] = None
    rate_kb: Annotated[float, "Kilobases over which a recombination rate is taken.", Between(1, 1e7)] = 2000.0


def read_map(options: MapOptions, read: Reader, notes: list[str]) -> pl.DataFrame:
    """Return the rows of one genetic map, or none."""
    rows: pl.DataFrame = read(Read("genetic_maps"))
    names = sorted(rows["map"].unique())
    if options.map is None:
        if len(names) > 1:
            notes.append(f"For recombination rates, choose a genetic map with --map: {listing(names)}.")
        return rows if len(names) == 1 else rows.clear()
    if (name := match_name(options.map, names)) is None:
        fix = suggestion(options.map, names, "maps") if names else "Load one first."
        raise DataError(f"There is no genetic map {options.map!r}.", fix=fix)
    return rows.filter(map=name)


def recombination(
    options: MapOptions, genetic_map: pl.DataFrame, genotypes: Genotypes, notes: list[str]
) -> pl.DataFrame:
    """Return the rows of `recombination_rates`."""
    if genetic_map.is_empty():
        return pl.DataFrame()
    markers, curves, unfit = _located(genetic_map, genotypes, notes), [], []
    for (chrom,), own in markers.group_by("chrom", maintain_order=True):
        pos, cm = (own[name].cast(pl.Float64).to_numpy() for name in ("pos", "cm"))
        fitted = rate = np.full(len(own), np.nan)
        if own["pos"].n_unique() >= LEAST_MARKERS and abs(rank_agreement(pos, cm)) >= LEAST_AGREEMENT:
            fitted = monotone_curve(pos, cm)
            rate = rates(pos, fitted, 1000 * options.rate_kb)
        else:
            unfit.append(str(chrom))
        own = own.select("chrom", "pos", "cm", marker="variant")
        curves.append(own.with_columns(fitted_cm=fitted, cm_per_mb=rate).fill_nan(None))
    if unfit:
        notes.append(
            f"No recombination rate for {listing(unfit)}: the map has under {LEAST_MARKERS} positions there, "
            "or its order is not that of the genome."
        )
    return pl.concat(curves) if curves else pl.DataFrame()


def _located(genetic_map: pl.DataFrame, genotypes: Genotypes, notes: list[str]) -> pl.DataFrame:
    """A marker is where the dataset has it, or else where the map's file says."""
    known = placed(genotypes.variants).select("variant", "chrom", own_pos="pos")
    rows = genetic_map.drop_nulls("cm").join(known, "variant", "left")
    spelt = match_chromosomes(rows["linkage_group"].unique(), known["chrom"].unique())
    shared = rows.drop_nulls("chrom").group_by("linkage_group").agg(pl.col("chrom").mode().min())
    chrom_of = pl.col("linkage_group").replace_strict(
        spelt | dict(shared.rows()), default=None, return_dtype=pl.String
    )
    if np.mean((rows["pos"] != rows["own_pos"]).drop_nulls().to_list() or [0]) > MOST_MOVED:
        notes.append("The genetic map's base pairs are not the dataset's, and were not used.")
        rows = rows.drop_nulls("own_pos")
    rows = placed(
        rows.with_columns(chrom=pl.coalesce("chrom", chrom_of), pos=pl.coalesce("own_pos", "pos")).drop_nulls(
            "chrom"
        )
    )
    kept = rows.filter(pl.col("linkage_group") == pl.col("linkage_group").mode().min().over("chrom"))
    note = f"Placed {len(kept):,} of the {count(len(genetic_map), 'marker')} of {genetic_map['map'][0]}"
    if strays := len(rows) - len(kept):
        note += f"; left out {strays:,} that are not in their chromosome's main linkage group"
    notes.append(f"{note}.")
    return kept
