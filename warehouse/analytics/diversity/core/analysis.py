"""Picks a core collection of a given size, and compares it with random sets of that size."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.diversity.core.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances import matrices
from warehouse.analytics.shared.distances.matrices import Distances, StoredMatrix
from warehouse.analytics.shared.distances.metrics import panel_distances
from warehouse.analytics.shared.genotypes.curation import blocks_of
from warehouse.analytics.shared.genotypes.dosages import chosen_genotypes
from warehouse.analytics.shared.genotypes.panel import CallOptions, build_panel, read_genotypes
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genetics.arrays import Flags, Integers
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.notes import Note, info
from warehouse.schema.analysis import Between, NamesOrFile, Needs, Reader, Result, ResultOf
from warehouse.stats.population import core_collection
from warehouse.stats.population.core_collection import Collection
from warehouse.stats.population.distances import MARKER_METRICS

N_RANDOM = 1000
MAX_SNPS = 10_000  # for counting alleles
AIMS = {"distinct": "entry_to_nearest_entry", "representative": "accession_to_nearest_entry"}


@dataclass(frozen=True, kw_only=True)
class Options(CallOptions, common.ResultOptions):
    size: Annotated[int | None, "Number of entries. Required.", Between(2)] = None
    include: Annotated[tuple[str, ...], "Required entries: a list's name, or a file.", NamesOrFile] = ()
    distance: Annotated[
        str | None,
        "A result of `distance`, or a metric. Default: IBS among the analysed accessions.",
        ResultOf("distance"),
        Needs("coordinates", value="geographic"),
    ] = None
    objective: Annotated[
        Literal["distinct", "representative"],
        "distinct: entries far from each other. representative: every accession near an entry.",
    ] = "distinct"
    allele_weight: Annotated[
        float, "Weight of allele coverage against --objective, if the distance uses markers.", Between(0, 1)
    ] = 0.5
    seed: Annotated[int, "Seed of the search and of the random sets.", Between(0)] = 1


@dataclass(frozen=True)
class Inputs:
    stored: StoredMatrix | None
    genotypes: Genotypes | None


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if options.size is None:
        raise UsageError("A core collection needs a size.", fix="Give one, such as --size 50.")
    stored = matrices.read_matrix(options.distance, read) if options.distance else None
    has_markers = stored is None or stored.metric in (*MARKER_METRICS, "joint")
    return Inputs(stored, read_genotypes(options, read) if has_markers else None)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    matrix = _distances(options, inputs, notes).complete(notes)
    names, size = pl.Series(matrix.accessions, dtype=pl.String), options.size or 0
    required = _required(options, matrix, size)
    alleles = np.zeros((len(names), 0), bool)
    if inputs.genotypes:
        alleles = _alleles(inputs.genotypes, matrix.accessions, options, notes)
    collection, rng = Collection(matrix.values, alleles), np.random.default_rng(options.seed)
    random_sets = (core_collection.random_entries(len(names), size, required, rng) for _ in range(N_RANDOM))
    drawn = pl.DataFrame([collection.measures(entries) for entries in random_sets])
    weight = _coverage_weight(options, drawn, collection.mean_distance)
    is_representative = options.objective == "representative"
    entries = core_collection.choose_core(
        collection, size, required, rng, is_representative=is_representative, allele_weight=weight
    )
    index, axes = np.arange(len(names)), core_collection.principal_coordinates(matrix.values)
    nearest = entries[collection.apart[entries].argmin(axis=0)]
    rows = pl.DataFrame({"accession": names}).with_columns(
        is_entry=np.isin(index, entries),
        is_required=np.isin(index, required),
        nearest_entry=names[nearest],
        distance=matrix.values[index, nearest],
        axis_1=axes[:, 0],
        axis_2=axes[:, 1],
    )
    measures = _compare_with_random(collection.measures(entries), drawn, options)
    if len(alleles.T) and drawn["allele_coverage"].median() == 1:
        text = "Most random sets of this size hold every allele, so no core can have a higher coverage."
        notes.append(info("full_coverage", text))
    tables = {"core_accessions": rows, "core_measures": measures.with_columns(metric=pl.lit(matrix.metric))}
    return Result(tables, notes)


def _distances(options: Options, inputs: Inputs, notes: list[Note]) -> Distances:
    if inputs.stored:
        chosen = common.chosen_accessions(inputs.stored.rows.select("accession"), options.accessions, notes)
        matrices.check_size(len(chosen), bytes_per_cell=40)
        return inputs.stored.of_accessions(chosen["accession"].to_list())
    assert inputs.genotypes
    genotypes = chosen_genotypes(inputs.genotypes, options.accessions, notes)
    names = genotypes.samples["accession"].to_list()
    matrices.check_size(len(names), bytes_per_cell=40)
    panel = build_panel(genotypes, options)
    notes += panel.notes
    return Distances(names, "ibs", panel_distances(panel, ["ibs"])["ibs"])


def _required(options: Options, matrix: Distances, size: int) -> Integers:
    names = matrix.accessions
    if size >= len(names):
        problem = f"--size is {size:,}, with {count(len(names), 'accession')} to choose from."
        raise DataError(problem, fix="Choose a smaller size.")
    if not matrix.values.any():
        raise DataError("All the accessions are alike.", fix="Choose another --distance.")
    if absent := sorted(set(options.include) - set(names)):
        problem = f"--include names {count(len(absent), 'accession')} not among those to choose from"
        raise DataError(f"{problem}: {listing(absent)}.", fix="Check their spelling, data and --accessions.")
    if len(options.include) > size:
        problem = f"--include names {len(options.include):,} accessions, and --size is {size:,}."
        raise DataError(problem, fix="Raise --size, which counts them too.")
    return np.flatnonzero(np.isin(names, options.include))


def _alleles(genotypes: Genotypes, names: list[str], options: Options, notes: list[Note]) -> Flags:
    """Return which alleles each accession carries. Rare ones count too, unless --min-maf is given."""
    if absent := sorted(set(names) - set(genotypes.samples["accession"])):
        problem = f"The distance has accessions that {genotypes.dataset} lacks: {listing(absent)}."
        raise DataError(problem, fix="Give the --dataset that the distance was computed on.")
    every = replace(options, min_maf=options.min_maf or 0)
    panel = build_panel(genotypes.of_accessions(names), every)
    snps = panel.snps.gather_every(-(-len(panel.snps) // MAX_SNPS))
    spaced = f", evenly spaced among {len(panel.snps):,}" if len(snps) < len(panel.snps) else ""
    text = f"Allele coverage counts the {2 * len(snps):,} alleles of {count(len(snps), 'SNP')}{spaced}."
    notes.append(info("alleles_counted", text))
    carried = [
        carries.T
        for calls in blocks_of(panel.genotypes, snps)
        for carries in (calls.dosage < calls.call_ploidy, (calls.dosage > 0) & (calls.dosage != MISSING))
    ]
    return np.ascontiguousarray(np.hstack(carried))


def _coverage_weight(options: Options, drawn: pl.DataFrame, mean_distance: float) -> float:
    """Return the weight of coverage after putting both objectives on one scale.

    The unit of each is the gap between the median and the 99th percentile of random sets. Standard
    deviations would mislead, because coverage is strongly skewed.
    """
    weight = options.allele_weight
    if "allele_coverage" not in drawn.columns:
        return 0
    aims = drawn.select(AIMS[options.objective], "allele_coverage").to_numpy()
    aims = aims * [-1 if options.objective == "representative" else 1, 1]
    spread, coverage = np.quantile(aims, 0.99, axis=0) - np.median(aims, axis=0)
    if min(spread, coverage) < 1e-12:
        return weight
    return float(weight / (weight + (1 - weight) * coverage * mean_distance / spread))


def _compare_with_random(core: dict[str, float], drawn: pl.DataFrame, options: Options) -> pl.DataFrame:
    weight = options.allele_weight if "allele_coverage" in core else 0
    weights = {AIMS[options.objective]: 1 - weight, "allele_coverage": weight}
    rows = []
    for measure, value in core.items():
        values, sign = drawn[measure].to_numpy(), -1 if measure == AIMS["representative"] else 1
        better, is_objective = "higher" if sign > 0 else "lower", weights.get(measure, 0) > 0
        row = {"measure": measure, "better": better, "is_objective": is_objective, "core": value}
        row["random_mean"] = values.mean()
        row["random_low"], row["random_high"] = np.quantile(values, [0.01, 0.99])
        rows.append(row | {"share_beaten": np.mean(sign * (value - values) > 1e-12 * value)})
    return pl.DataFrame(rows)


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)
