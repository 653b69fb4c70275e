"""Groups the accessions that markers cannot tell apart, and keeps one of each group in a unique panel."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.markers.duplicates.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances.matrices import check_size
from warehouse.analytics.shared.distances.metrics import panel_distances
from warehouse.analytics.shared.genotypes.curation import blocks_of, histogram
from warehouse.analytics.shared.genotypes.dosages import chosen_genotypes
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, NamesOrFile, Read, Reader, Result
from warehouse.stats.population.duplicates import ROUNDING, find_gap, identical_groups

BIN = 0.005
N_NEAREST = 5
FEW_SNPS, FEW_CHROMOSOMES = 300, 4
FEW_PAIRS = 45  # with fewer, all may be suspected copies, so their median is not that of distinct clones
MAX_ERROR = 0.06  # the largest distance attributed to genotyping error, unless repeated samples show more
MAX_ERROR_SHARE = 0.2  # of the typical distance; selfed offspring differ from their parent by about 0.3
MIN_SNP_SHARE = 0.8  # of the SNPs that pass the filters in the whole dataset
MARGIN = 0.2  # pairs within this share of the threshold could have fallen on either side of it


@dataclass(frozen=True, kw_only=True)
class Options(CallOptions, common.ResultOptions):
    max_distance: Annotated[
        float | None, "Highest IBS distance between copies. Default: from the gap.", Between(0, 0.5)
    ] = None
    min_snps: Annotated[int, "Minimum number of SNPs called in both accessions of a pair.", Between(1)] = 50
    prefer: Annotated[
        tuple[str, ...], "Preferred representatives: a list's name, or a file of names.", NamesOrFile
    ] = ()


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    samples: pl.DataFrame
    accessions: pl.DataFrame


def gather(options: Options, _: str, read: Reader) -> Inputs:
    genotypes = read_genotypes(options, read)
    samples = read(Read("samples")).filter(dataset=genotypes.dataset, is_excluded=False)
    return Inputs(genotypes, samples, read(Read("accessions")))


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    panel = _panel(inputs.genotypes, options, notes)
    names = panel.genotypes.samples["accession"].to_list()
    squares = panel_distances(panel, ["ibs"])
    distances = np.where(squares["shared"] >= options.min_snps, squares["ibs"], np.nan)
    pairs = distances[~np.tri(len(names), dtype=bool)]
    if not len(pairs := pairs[~np.isnan(pairs)]):
        problem = f"No two accessions have {options.min_snps:,} SNPs called in both. {panel.notes[0].text}"
        raise DataError(problem, fix="Relax the filters, or lower --min-snps.")
    if absent := sorted(set(options.prefer) - set(names)):
        text = f"These names in --prefer were not analysed: {listing(absent)}."
        notes.append(info("preferred_not_analysed", text))
    rows = pl.DataFrame({"accession": names, "n_called": squares["shared"].diagonal()}).join(
        inputs.accessions.select("accession", "n_plots"), "accession", "left", maintain_order="left"
    )
    notes += panel.notes
    repeats = _repeats(panel, inputs.samples, options.min_snps)
    if (threshold := options.max_distance) is None:
        threshold = _threshold_from_gap(panel, distances, pairs, repeats, notes)
    else:
        notes += _given_threshold_notes(pairs, threshold)
    rows = _assign_groups(rows, distances, squares["shared"], threshold, options.prefer)
    notes += _group_notes(rows, panel, threshold, options.min_snps) + _repeat_notes(repeats, threshold)
    step = 1 / (len(panel.snps) * 2)  # Diploid distances are multiples of this, so bins must be too.
    bins = histogram(step * max(1, round(BIN / step)), n_pairs=pairs, n_repeats=repeats)
    nearest = _nearest(rows["accession"], distances)
    return Result({"duplicates": rows, "duplicate_histogram": bins, "nearest_accessions": nearest}, notes)


def _nearest(names: pl.Series, distances: Floats) -> pl.DataFrame:
    """Return each accession's closest others, the closest first. Equal distances go by the order of names."""
    ones: list[int] = []
    others: list[int] = []
    for one, row in enumerate(distances):
        size = min(N_NEAREST, len(row) - 1)  # the accession itself takes a place
        close = np.flatnonzero(row <= np.nan_to_num(np.partition(row, size)[size], nan=np.inf))
        close = close[close != one]
        others += close[np.argsort(row[close], kind="stable")][:N_NEAREST].tolist()
        ones += [one] * (len(others) - len(ones))
    columns = {"accession": names[ones], "relative": names[others], "distance": distances[ones, others]}
    return pl.DataFrame(columns)


def _panel(genotypes: Genotypes, options: Options, notes: list[Note]) -> Panel:
    """Filter the SNPs. Among few or similar accessions the MAF filter keeps only the SNPs at which they
    differ, which hides duplicates. The SNPs that pass in the whole dataset are then used instead.
    """
    chosen, whole, n_passing = chosen_genotypes(genotypes, options.accessions, notes), None, 0
    check_size(len(chosen.samples), bytes_per_cell=40)
    with suppress(DataError):
        whole = build_panel(genotypes, options) if options.accessions else None
    if whole is None:
        return build_panel(chosen, options)
    with suppress(DataError):
        panel = build_panel(chosen, options)
        if (n_passing := len(panel.snps)) >= MIN_SNP_SHARE * len(whole.snps):
            return panel
    note = (
        f"Used the {count(len(whole.snps), 'SNP')} that pass the filters in the whole dataset. Only "
        f"{n_passing:,} do among these accessions, which would inflate their distances."
    )
    return replace(whole, genotypes=chosen, notes=[info("snps_of_whole_dataset", note)])


def _threshold_from_gap(
    panel: Panel, distances: Floats, pairs: Floats, repeats: Floats, notes: list[Note]
) -> float | None:
    # If most pairs are copies, the allele frequencies still tell how far apart distinct accessions are.
    frequency = panel.snps["frequency"].to_numpy()
    typical = max(float(np.median(pairs)), float(np.mean(frequency * (1 - frequency))))
    max_error = min(MAX_ERROR, MAX_ERROR_SHARE * typical)
    if len(repeats):
        max_error = max(max_error, min(1.5 * float(np.median(repeats)), typical / 3))
    # On only a few chromosomes some full sibs are nearly identical, so the gap must be wider and empty.
    min_ratio, stray_share = (4, 0.0) if _n_chromosomes(panel) < FEW_CHROMOSOMES else (2, 0.1)
    n_snps = len(panel.snps)
    if gap := find_gap(distances, n_snps, max_error, typical, min_ratio=min_ratio, stray_share=stray_share):
        text = (
            f"The threshold, {gap.threshold:.2g}, is the middle of the gap in the distances from "
            f"{gap.low:.2g} to {gap.high:.2g}. The median distance is {np.median(pairs):.3f}."
        )
        notes.append(info("threshold_from_gap", text))
        return gap.threshold
    if n_close := int(np.sum(pairs <= max_error)):
        text = (
            f"No gap in the distances separates the {count(n_close, 'pair')} within {max_error:.2g} from "
            "close relatives, so nothing is called identical. To choose a threshold from the histogram, "
            "give --max-distance."
        )
        notes.append(info("no_gap", text))
    else:
        text = f"No pair is within {max_error:.2g}, the largest distance attributed to genotyping error."
        notes.append(info("no_close_pair", text))
    return None


def _n_chromosomes(panel: Panel) -> int:
    """Markers without a map are assumed to cover the genome."""
    return panel.snps["chrom"].n_unique() if panel.snps["pos"].n_unique() > 1 else FEW_CHROMOSOMES


def _assign_groups(
    rows: pl.DataFrame, distances: Floats, shared: Floats, threshold: float | None, prefer: tuple[str, ...]
) -> pl.DataFrame:
    index = np.arange(len(rows))
    labels = index if threshold is None else identical_groups(distances, threshold)
    merits = [pl.col("accession").is_in(prefer), "n_plots", "n_called", "accession"]
    best = pl.col("index").sort_by(merits, descending=[True, True, True, False]).first().over("label")
    chosen = rows.with_row_index().with_columns(label=labels).select(best).to_series().to_numpy()
    sizes = np.bincount(chosen, minlength=len(rows))
    numbers = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    outside = np.where((labels[:, None] == labels) | np.isnan(distances), np.inf, distances)
    nearest = outside.argmin(axis=1)
    has_other = pl.Series(np.isfinite(outside[index, nearest]))
    return rows.select(
        "accession",
        duplicate_group=pl.when(pl.Series(sizes[chosen] > 1)).then(pl.Series(numbers[chosen])),
        representative=rows["accession"][chosen],
        is_kept=chosen == index,
        distance=np.where(chosen == index, 0, distances[index, chosen]),
        n_snps=shared[index, chosen].astype(np.int64),
        nearest_other=pl.when(has_other).then(rows["accession"][nearest]),
        nearest_distance=pl.when(has_other).then(pl.Series(outside[index, nearest])),
        threshold=pl.lit(threshold, pl.Float64),
    )


def _repeats(panel: Panel, samples: pl.DataFrame, min_snps: int) -> Floats:
    """Return the distance of each further sample of an accession from the one that is used."""
    pairs = samples.filter(~pl.col("is_used")).join(panel.genotypes.samples, "accession")
    if pairs.is_empty():
        return np.empty(0)
    slots = pl.DataFrame({"slot": np.concatenate([pairs["slot"], pairs["slot_right"]])})
    sums, shared = np.zeros((2, len(pairs)))
    for calls in blocks_of(replace(panel.genotypes, samples=slots), panel.snps):
        apart = np.abs(np.subtract(*np.hsplit(calls.values(np.float64) / calls.ploidy[:, None], 2)))
        sums += np.nansum(apart, axis=0)
        shared += np.isfinite(apart).sum(axis=0)
    return np.asarray((sums / shared.clip(min=1))[shared >= min_snps])


def _group_notes(rows: pl.DataFrame, panel: Panel, threshold: float | None, min_snps: int) -> list[Note]:
    notes, n_placed = [], _n_chromosomes(panel)
    if not rows["is_kept"].all() and (len(panel.snps) < FEW_SNPS or n_placed < FEW_CHROMOSOMES):
        where = f" on {count(n_placed, 'chromosome')}" if n_placed < FEW_CHROMOSOMES else ""
        text = f"With {count(len(panel.snps), 'SNP')}{where}, full sibs can look identical."
        notes.append(warning("few_markers", f"{text} Confirm the groups on more markers first."))
    if len(alone := rows.filter(pl.col("nearest_other").is_null(), pl.col("duplicate_group").is_null())):
        text = (
            f"Kept {count(len(alone), 'accession')} unchecked, because they share fewer than {min_snps:,} "
            f"called SNPs with any other: {listing(alone['accession'])}."
        )
        notes.append(warning("accessions_unchecked", text))
    if threshold is not None and len(near := rows.filter(pl.col("nearest_distance") <= threshold + ROUNDING)):
        text = (
            f"{len(near):,} accessions are within the threshold of some members of another group, but not "
            f"of all, so their groups stay separate: {listing(near['accession'], 3)}."
        )
        notes.append(info("near_other_group", text))
    return notes


def _given_threshold_notes(pairs: Floats, limit: float) -> list[Note]:
    median = float(np.median(pairs))
    n_within = int(np.sum(pairs <= limit + ROUNDING))
    n_marginal = int(np.sum(np.abs(pairs - limit) <= MARGIN * limit)) if limit else 0
    text = f"{n_within:,} of {count(len(pairs), 'pair')} are within {limit:g}; the median is {median:.3f}."
    notes = [info("pairs_within_threshold", text)]
    if limit > median / 2 and len(pairs) >= FEW_PAIRS:
        text = "The threshold is over half the median distance, so it may join distinct clones."
        notes.append(warning("threshold_too_high", f"{text} Lower --max-distance, or raise --min-maf."))
    if n_marginal > n_within / 10:
        text = (
            f"The threshold is not in a clear gap: {count(n_marginal, 'pair')} between "
            f"{limit * (1 - MARGIN):.3g} and {limit * (1 + MARGIN):.3g}. Choose it from the histogram."
        )
        notes.append(warning("threshold_not_in_gap", text))
    return notes


def _repeat_notes(repeats: Floats, threshold: float | None) -> list[Note]:
    if not len(repeats):
        return []
    spread = f"{repeats.min():.3f} to {repeats.max():.3f} (median {np.median(repeats):.3f})"
    notes = [info("repeat_distances", f"Repeated samples of an accession differ by {spread}.")]
    if threshold is not None and (beyond := int(np.sum(repeats > threshold + ROUNDING))):
        text = (
            f"{beyond:,} of {count(len(repeats), 'repeated sample')} differ by more than the threshold. "
            "They may be mix-ups (see sample_pairs). If not, give a higher --max-distance."
        )
        notes.append(warning("repeats_over_threshold", text))
    return notes


REASON = "the default threshold comes from the gap in the distances"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REASON)
