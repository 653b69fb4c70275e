"""Measures how groups differ: Weir and Cockerham's Fst, AMOVA, and the SNPs that tell two groups apart."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated, Any

import numpy as np
import polars as pl

from warehouse.analytics.diversity.fst.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes import populations as shared
from warehouse.analytics.shared.genotypes.dosages import frequency_blocks
from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.genotypes.populations import SNP_COLUMNS, PopulationOptions, Populations
from warehouse.analytics.shared.genotypes.windows import WindowOptions, check_windows, lay_windows
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, Result
from warehouse.stats.population.alleles import Tally, fst_components, ratio
from warehouse.stats.population.amova import amova
from warehouse.stats.population.distances import MARKER_METRICS, marker_distances

MAX_AMOVA_ACCESSIONS = 5000
MAX_INFORMATIVE = 5_000_000
ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class Options(WindowOptions, PopulationOptions):
    group: Annotated[tuple[str, ...], "A group to compare; repeat for each. Default: all."] = ()
    amova: Annotated[bool, "Add an analysis of molecular variance."] = True
    permutations: Annotated[int, "Permutations for the AMOVA's p-value.", Between(0, 99_999)] = 999
    seed: Annotated[int, "Seed of the permutations.", Between(0)] = 1
    min_difference: Annotated[
        float, "Minimum difference in allele frequency for an informative SNP; 1 is fixed.", Between(0.1, 1)
    ] = 0.9
    min_calls: Annotated[int, "Minimum calls in each group for an informative SNP.", Between(1)] = 5


def gather(options: Options, _: str, read: Reader) -> Populations:
    check_windows(options)
    if len(options.group) == 1:
        raise UsageError("One group cannot be compared.", fix="Repeat --group for two or more.")
    found = shared.read_compared(options, options.group, read)
    word, _, cluster_name = (options.by or "").partition(":")
    if word == "cluster":
        metric = read(Read("cluster_fits", name=cluster_name or "default")).filter("is_chosen")["metric"][0]
        found = replace(found, is_from_markers=metric in (*MARKER_METRICS, "joint"))
    return found.only(name for name in found.groups if name in (options.group or found.groups))


def compute(options: Options, _: str, populations: Populations) -> Result:
    groups, sizes = populations.groups, populations.members.sum(axis=1)
    if options.amova and sizes.sum() > MAX_AMOVA_ACCESSIONS:
        problem = f"{sizes.sum():,} accessions are over the AMOVA's limit of {MAX_AMOVA_ACCESSIONS:,}."
        raise DataError(problem, fix="Add --no-amova, or choose fewer with --accessions.")
    panel, counts = shared.count_alleles(options, populations)
    notes, snps = populations.notes + panel.notes, panel.snps.select(SNP_COLUMNS)
    if populations.is_dominant:
        text = "The markers are dominant, so Fst compares frequencies of bands, not of alleles."
        notes.append(warning("dominant_markers", text))
    among, total = fst_components(counts)
    fst = ratio(among, total)
    if np.isnan(fst).all():
        raise DataError("No SNP varies and has calls in two groups.", fix="See samples.call_rate.")
    candidates = counts, snps
    # An allele that is fixed in a small group can be rare overall, and must not be filtered out.
    rarest = options.min_difference * options.min_calls / sizes.sum()
    if options.min_maf is None and rarest < populations.genotypes.min_maf:
        unfiltered, all_counts = shared.count_alleles(replace(options, min_maf=0), populations)
        candidates = all_counts, unfiltered.snps.select(SNP_COLUMNS)
    pairs, informative = _pairs(options, populations, counts, *candidates)
    n_informative = informative["variant_id"].n_unique() if np.sum(sizes >= options.min_calls) > 1 else None
    overall = _figures(among, total) | {"n_informative": n_informative}
    if few := [name for name, size in zip(groups, sizes, strict=True) if size < options.min_calls]:
        text = f"These groups are too small for informative SNPs, which need {options.min_calls} calls"
        notes.append(info("groups_too_small", f"{text}: {listing(few)}."))
    summary = [{"group_1": None, "group_2": None, "n_accessions": int(sizes.sum())} | overall, *pairs]
    n_called = counts.calls.sum(axis=0).astype(np.int64)
    tables = {
        "fst_summary": pl.DataFrame(summary, infer_schema_length=None),
        "fst_snps": snps.with_columns(n_called=n_called, fst=fst).fill_nan(None),
        "informative_snps": informative,
    }
    if windows := lay_windows(options, snps, notes):
        n_snps = windows.sums(np.isfinite(fst).astype(np.float64))
        tables["fst_windows"] = windows.places.with_columns(
            n_snps=n_snps.astype(np.int64),
            weighted_fst=windows.weighted_fst(among, total),
            mean_fst=ratio(windows.sums(fst), n_snps),
        ).filter(pl.col("n_snps") > 0)
    if options.amova:
        tables["amova"] = _amova(options, populations, panel, notes)
    return Result(tables, notes)


def _figures(among: Floats, total: Floats) -> dict[str, Any]:
    is_known = total > 0
    among, total = among[is_known], total[is_known]
    weighted, mean = (among.sum() / total.sum(), np.mean(among / total)) if len(total) else (None, None)
    return {"n_snps": len(total), "weighted_fst": weighted, "mean_fst": mean}


def _pairs(
    options: Options, populations: Populations, counts: Tally, candidates: Tally, snps: pl.DataFrame
) -> tuple[list[dict[str, Any]], pl.DataFrame]:
    """Return the Fst of each pair of groups, and which of the candidate `snps` tell each pair apart."""
    groups, sizes = populations.groups, populations.members.sum(axis=1)
    frequency = np.where(candidates.calls >= options.min_calls, candidates.frequency, np.nan)
    pairs, informative, n_rows = [], [], 0
    for i, j in combinations(range(len(groups)), 2):
        rows = np.flatnonzero(np.abs(frequency[i] - frequency[j]) >= options.min_difference - ROUNDING)
        if (n_rows := n_rows + len(rows)) > MAX_INFORMATIVE:
            problem = f"There are more informative SNPs than the limit of {MAX_INFORMATIVE:,}."
            raise DataError(problem, fix="Raise --min-difference or --min-calls.")
        names = {"group_1": groups[i], "group_2": groups[j]}
        n_informative = len(rows) if min(sizes[i], sizes[j]) >= options.min_calls else None
        figures = _figures(*fst_components(counts.of([i, j]))) | {"n_informative": n_informative}
        pairs.append(names | {"n_accessions": int(sizes[i] + sizes[j])} | figures)
        first, second = frequency[i, rows], frequency[j, rows]
        found = snps[rows].with_columns(**{column: pl.lit(name) for column, name in names.items()})
        found = found.with_columns(alt_frequency_1=first, alt_frequency_2=second)
        informative.append(found.with_columns(is_fixed=np.abs(first - second) == 1))
    return pairs, pl.concat(informative)


def _amova(options: Options, populations: Populations, panel: Panel, notes: list[Note]) -> pl.DataFrame:
    n = len(panel.genotypes.samples)
    check_memory(60 * n**2, f"An AMOVA of {n:,} accessions", "Add --no-amova")
    distances = marker_distances(frequency_blocks(panel), ["rogers"])
    is_kept = 2 * distances["shared"].diagonal() > len(panel.snps)  # so that any two share a call
    if len(sparse := populations.genotypes.samples["accession"].filter(~is_kept)):
        without = f"{count(len(sparse), 'accession')} with calls at no more than half of the SNPs"
        notes.append(warning("amova_left_out", f"The AMOVA leaves out {without}: {listing(sparse)}."))
    groups, labels = np.unique(populations.members.argmax(axis=0)[is_kept], return_inverse=True)
    if not 1 < len(groups) < len(labels):
        notes.append(warning("no_amova", "Too few accessions are left for an AMOVA."))
        return pl.DataFrame()
    squared = distances["rogers"][np.ix_(is_kept, is_kept)] ** 2 * len(panel.snps)
    if populations.is_from_markers:
        text = "The AMOVA has no p-value, because clusters made from markers always differ in those markers."
        notes.append(info("amova_not_tested", text))
    found = amova(squared, labels, 0 if populations.is_from_markers else options.permutations, options.seed)
    columns = {
        "source": ["among groups", "within groups", "total"],
        "df": found.df,
        "sum_of_squares": found.sum_of_squares,
        "variance": found.variance,
        "share": ratio(np.array(found.variance), np.array(found.variance[-1])),
        "p_value": pl.Series([found.p_value, None, None], dtype=pl.Float64),
    }
    return pl.DataFrame(columns).fill_nan(None)


REASON = "rare informative SNPs are kept, and clusters of markers get no p-value"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=2, reason=REASON)
