"""Computes the distances of any metric from traits, markers or coordinates."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances import trait_table
from warehouse.analytics.shared.distances.matrices import Distances, check_size
from warehouse.analytics.shared.distances.trait_table import TraitTable, TraitTableOptions
from warehouse.analytics.shared.genotypes.dosages import frequency_blocks
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.analytics.shared.locations import read_origins
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, RunsAfter
from warehouse.stats.general.smoothing import great_circle
from warehouse.stats.population import trait_distances
from warehouse.stats.population.distances import MARKER_METRICS, PolyploidError, diploid_ibs, marker_distances

TRAIT_METRICS = ("gower", "euclidean", "manhattan", "mahalanobis")
METRICS = (*TRAIT_METRICS, *MARKER_METRICS, "joint", "geographic")
IBS_SNPS = 8192
FEW_SNPS = 50


@dataclass(frozen=True, kw_only=True)
class MatrixOptions(TraitTableOptions, CallOptions, common.ResultOptions):
    standardize: Annotated[bool, "Scale traits to unit variance, for euclidean and manhattan."] = True
    trait_weight: Annotated[float, "Weight of Gower in joint; IBS has the rest.", Between(0, 1)] = 0.5
    discriminant: Annotated[
        bool,
        "Use the traits that `pca --of traits` finds discriminant, and the categorical ones.",
        RunsAfter("pca", "traits"),
    ] = False

    @property
    def asks_for_traits(self) -> bool:
        """Whether the options imply a trait metric. Settings may hold both `discriminant` and `snps`."""
        return bool(self.trait or (self.discriminant and not self.snps))


@dataclass(frozen=True)
class Sources:
    """The inputs of a set of metrics. A part is None if no metric needs it."""

    traits: TraitTable | None
    genotypes: Genotypes | None
    places: pl.DataFrame | None
    notes: list[Note]


def gather_sources(options: MatrixOptions, metrics: Collection[str], read: Reader) -> Sources:
    notes: list[Note] = []
    traits = genotypes = places = None
    if {*MARKER_METRICS, "joint"} & set(metrics):
        genotypes = read_genotypes(options, read)
    if {*TRAIT_METRICS, "joint"} & set(metrics):
        with_classes = bool({"gower", "joint"} & set(metrics))
        among = _discriminant(options, read, notes) if options.discriminant else None
        traits = trait_table.read_trait_table(options, read, notes, with_classes=with_classes, among=among)
    if "geographic" in metrics:
        places = _places(read, notes)
    return Sources(traits, genotypes, places, notes)


def _places(read: Reader, notes: list[Note]) -> pl.DataFrame:
    places = read_origins(read, notes).drop("country").drop_nulls()
    is_zero = (places["latitude"] == 0) & (places["longitude"] == 0)
    if is_zero.all():
        raise DataError("No accession has coordinates.", fix="Load passports with latitude and longitude.")
    if is_zero.any():
        names = listing(places["accession"].filter(is_zero))
        notes.append(warning("zero_coordinates", f"Treated the coordinates 0, 0 as missing: {names}."))
    return places.filter(~is_zero)


def _discriminant(options: MatrixOptions, read: Reader, notes: list[Note]) -> set[str]:
    if options.trait:
        raise UsageError("--discriminant already chooses the traits.", fix="Give --trait to pca instead.")
    loadings = read(Read("pca_loadings", name="traits"))
    chosen = set(loadings.filter("is_discriminant")["trait"])
    if not chosen:
        raise DataError("The PCA of traits found no discriminant trait.", fix="Lower its --min-loading.")
    if others := sorted(set(loadings["trait"]) - chosen):
        text = f"Left out {count(len(others), 'trait')} as not discriminant: {listing(others)}."
        notes.append(info("traits_not_discriminant", text))
    return chosen


def compute_matrices(
    options: MatrixOptions, metrics: Sequence[str], sources: Sources, notes: list[Note]
) -> dict[str, Distances]:
    """Compute the metrics among the accessions that are in every source, and in --accessions.

    A matrix omits accessions that its metric cannot use. For example, mahalanobis needs every trait.
    """
    notes += sources.notes
    names = _shared_accessions(options, sources, notes)
    parts = {*metrics, *(("gower", "ibs") if "joint" in metrics else ())}
    check_size(len(names), bytes_per_cell=32 if parts == {"ibs"} else 56)
    found: dict[str, Distances] = {}
    if sources.traits:
        table = sources.traits.of_accessions(names).varying(notes)
        notes.append(trait_table.describe_table(table))
        found |= {m: _on_traits(m, table, options.standardize) for m in TRAIT_METRICS if m in parts}
    if sources.genotypes:
        panel = build_panel(sources.genotypes.of_accessions(names), options)
        notes += panel.notes
        squares = panel_distances(panel, parts.intersection(MARKER_METRICS))
        _note_few_snps(squares.pop("shared"), len(panel.snps), notes)
        found |= {metric: Distances(names, metric, values) for metric, values in squares.items()}
    if "joint" in metrics:
        gower, weight = found["gower"], options.trait_weight
        values = weight * gower.values + (1 - weight) * found["ibs"].of_accessions(gower.accessions).values
        found["joint"] = Distances(gower.accessions, "joint", values)
    if sources.places is not None:
        degrees = sources.places.filter(pl.col("accession").is_in(names)).drop("accession")
        found["geographic"] = Distances(names, "geographic", great_circle(*degrees.to_numpy().T))
    for matrix in found.values():
        if len(matrix.accessions) < len(names):
            lost = sorted(set(names) - set(matrix.accessions))
            lack = f"{count(len(lost), 'accession')} without the values that {matrix.metric} needs"
            notes.append(warning("accessions_left_out", f"Left out {lack}: {listing(lost)}."))
    return {metric: found[metric] for metric in metrics}


def panel_distances(panel: Panel, metrics: Collection[str]) -> dict[str, Floats]:
    """Return a matrix for each metric, and under `shared` the number of SNPs called in both of a pair."""
    if set(metrics) == {"ibs"}:
        ids = panel.snps["variant_id"].to_numpy()
        blocks = map(panel.genotypes.calls, np.split(ids, range(IBS_SNPS, len(ids), IBS_SNPS)))
        with contextlib.suppress(PolyploidError):
            return diploid_ibs(blocks, len(panel.genotypes.samples))
    check_size(len(panel.genotypes.samples), bytes_per_cell=52 + 15 * len(metrics))
    return marker_distances(frequency_blocks(panel), metrics)


def _shared_accessions(options: MatrixOptions, sources: Sources, notes: list[Note]) -> list[str]:
    having = {}
    if sources.traits:
        having["traits"] = set(sources.traits.accessions)
    if sources.genotypes:
        having["genotypes"] = set(sources.genotypes.samples["accession"])
    if sources.places is not None:
        having["coordinates"] = set(sources.places["accession"])
    if not (shared := set.intersection(*having.values())):
        examples = "; ".join(f"{what}: {listing(sorted(names), 3)}" for what, names in having.items())
        fix = "`warehouse check` lists unmatched names."
        raise DataError(f"No accession has both {' and '.join(having)} ({examples}).", fix=fix)
    every = set.union(*having.values())
    for what, names in having.items():
        if lacking := (every.intersection(options.accessions) if options.accessions else every) - names:
            text = f"Left out {count(len(lacking), 'accession')} without {what}."
            notes.append(info(f"accessions_without_{what}", text))
    rows = common.chosen_accessions(pl.DataFrame({"accession": sorted(shared)}), options.accessions, notes)
    return rows["accession"].to_list()


def _on_traits(metric: str, table: TraitTable, standardize: bool) -> Distances:
    if metric == "gower":
        is_categorical = np.array([trait.type == "categorical" for trait in table.traits])
        return Distances(table.accessions, metric, trait_distances.gower(table.coded(), is_categorical))
    table = table.without_classes([])
    if metric == "mahalanobis":
        is_whole = ~np.isnan(table.values).any(axis=1)
        table = table.of_accessions([table.accessions[i] for i in np.flatnonzero(is_whole)])
        return Distances(table.accessions, metric, trait_distances.mahalanobis(table.values))
    values = trait_distances.standardized(table.values) if standardize else table.values
    power = 2 if metric == "euclidean" else 1
    return Distances(table.accessions, metric, trait_distances.minkowski(values, power))


def _note_few_snps(shared: Floats, n_snps: int, notes: list[Note]) -> None:
    min_snps = min(FEW_SNPS, n_snps // 2)
    few = (shared > 0) & (shared < min_snps)
    if pairs := (few.sum() - few.trace()) // 2:
        text = f"The distances of {count(pairs, 'pair')} are based on fewer than {min_snps} shared SNPs."
        notes.append(warning("few_shared_snps", f"{text} See call_rate in the view samples."))
