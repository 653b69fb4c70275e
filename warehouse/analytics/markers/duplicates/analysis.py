"""Groups the accessions that markers cannot tell apart, and keeps one of each group in a unique panel."""

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances.matrices import check_size
from warehouse.analytics.shared.distances.metrics import panel_distances
from warehouse.analytics.shared.genotypes.curation import blocks_of, histogram
from warehouse.analytics.shared.genotypes.dosages import chosen_genotypes
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.schema.analysis import Analysis, Between, NamesOrFile, Read, Reader, Result
from warehouse.stats.population.duplicates import ROUNDING, find_gap, identical_groups

BIN = 0.005
FEW_SNPS, FEW_CHROMOSOMES = 300, 4
FEW_PAIRS = 45  # fewer may all be suspected copies, whose median says nothing of distinct clones
MAX_ERROR = 0.06  # the largest distance that is put down to genotyping error, unless repeats show more
MAX_ERROR_SHARE = 0.2  # of the typical distance; a self differs from its parent by about 0.3 of it
LEAST_KEPT = 0.8  # of the number of SNPs that the whole dataset keeps
MARGIN = 0.2  # a pair this near the threshold, as a share of it, could as well lie on its other side


@dataclass(frozen=True, kw_only=True)
class Options(CallOptions, common.ResultOptions):
    max_distance: Annotated[
        float | None,
        "Highest IBS distance between identical clones. Default: from the gap in the distances.",
        Between(0, 0.5),
    ] = None
    min_snps: Annotated[int, "Fewest SNPs called in both for a pair to be judged.", Between(1)] = 50
    prefer: Annotated[
        tuple[str, ...], "A list's name, or a file of names: these represent their groups.", NamesOrFile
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
    notes: list[str] = []
    panel = _panel(inputs.genotypes, options, notes)
    names = panel.genotypes.samples["accession"].to_list()
    squares = panel_distances(panel, ["ibs"])
    distances = np.where(squares["shared"] >= options.min_snps, squares["ibs"], np.nan)
    pairs = distances[~np.tri(len(names), dtype=bool)]
    if not len(pairs := pairs[~np.isnan(pairs)]):
        raise DataError(
            f"No two accessions have {options.min_snps:,} SNPs called in both. {panel.notes[0]}",
            fix="Relax the filters, or lower --min-snps.",
        )
    if strangers := sorted(set(options.prefer) - set(names)):
        notes.append(f"Not analysed, though in --prefer: {listing(strangers)}.")
    rows = pl.DataFrame({"accession": names, "n_called": squares["shared"].diagonal()}).join(
        inputs.accessions.select("accession", "n_plots"), "accession", "left", maintain_order="left"
    )
    notes += panel.notes
    repeats = _repeats(panel, inputs.samples, options.min_snps)
    if (threshold := options.max_distance) is None:
        threshold = _threshold_from_gap(panel, distances, pairs, repeats, notes)
    else:
        notes += _given_threshold_notes(pairs, threshold)
    rows = _grouped(rows, distances, squares["shared"], threshold, options.prefer)
    notes += _doubts(rows, panel, threshold, options.min_snps) + _repeat_notes(repeats, threshold)
    step = 1 / (len(panel.snps) * 2)  # bins hold equally many of the values that diploids can have
    bins = histogram(step * max(1, round(BIN / step)), n_pairs=pairs, n_repeats=repeats)
    return Result({"duplicates": rows, "duplicate_histogram": bins}, notes)


def _panel(genotypes: Genotypes, options: Options, notes: list[str]) -> Panel:
    """Among few or alike accessions the MAF filter keeps just their differences, and hides duplicates."""
    chosen, whole, n_own = chosen_genotypes(genotypes, options.accessions, notes), None, 0
    check_size(len(chosen.samples), 40)
    with suppress(DataError):
        whole = build_panel(genotypes, options) if options.accessions else None
    if whole is None:
        return build_panel(chosen, options)
    with suppress(DataError):
        own = build_panel(chosen, options)
        if (n_own := len(own.snps)) >= LEAST_KEPT * len(whole.snps):
            return own
    note = (
        f"Used the {count(len(whole.snps), 'SNP')} that pass the filters in the whole dataset. Only "
        f"{n_own:,} do among these accessions, which would inflate their distances."
    )
    return dataclasses.replace(whole, genotypes=chosen, notes=[note])


def _threshold_from_gap(
    panel: Panel, distances: Floats, pairs: Floats, repeats: Floats, notes: list[str]
) -> float | None:
    # If most pairs are copies, the allele frequencies still tell how far apart distinct accessions are.
    frequency = panel.snps["frequency"].to_numpy()
    typical = max(float(np.median(pairs)), float(np.mean(frequency * (1 - frequency))))
    max_error = min(MAX_ERROR, MAX_ERROR_SHARE * typical)
    if len(repeats):
        max_error = max(max_error, min(1.5 * float(np.median(repeats)), typical / 3))
    # On a few chromosomes, some full sibs are nearly identical, so the gap must be wider and empty.
    min_ratio, stray_share = (4, 0.0) if _n_chromosomes(panel) < FEW_CHROMOSOMES else (2, 0.1)
    gap = find_gap(
        distances,
        len(panel.snps),
        max_error=max_error,
        typical=typical,
        min_ratio=min_ratio,
        stray_share=stray_share,
    )
    if gap:
        notes.append(
            f"The threshold, {gap.threshold:.2g}, is the middle of the gap in the distances from "
            f"{gap.low:.2g} to {gap.high:.2g}. The median distance is {np.median(pairs):.3f}."
        )
        return gap.threshold
    if n_close := int(np.sum(pairs <= max_error)):
        notes.append(
            f"No gap in the distances separates the {count(n_close, 'pair')} within {max_error:.2g} from "
            "close relatives, so nothing is called identical. To choose a threshold from the histogram, give "
            "--max-distance."
        )
    else:
        notes.append(f"No pair is within {max_error:.2g}, the most that is put down to genotyping error.")
    return None


def _n_chromosomes(panel: Panel) -> int:
    """Markers without a map are assumed to cover the genome."""
    return panel.snps["chrom"].n_unique() if panel.snps["pos"].n_unique() > 1 else FEW_CHROMOSOMES


def _grouped(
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
    for calls in blocks_of(dataclasses.replace(panel.genotypes, samples=slots), panel.snps):
        apart = np.abs(np.subtract(*np.hsplit(calls.values(np.float64) / calls.ploidy[:, None], 2)))
        sums += np.nansum(apart, axis=0)
        shared += np.isfinite(apart).sum(axis=0)
    distances: Floats = (sums / shared.clip(min=1))[shared >= min_snps]
    return distances


def _doubts(rows: pl.DataFrame, panel: Panel, threshold: float | None, min_snps: int) -> list[str]:
    notes, n_placed = [], _n_chromosomes(panel)
    if not rows["is_kept"].all() and (len(panel.snps) < FEW_SNPS or n_placed < FEW_CHROMOSOMES):
        where = f" on {count(n_placed, 'chromosome')}" * (n_placed < FEW_CHROMOSOMES)
        notes.append(
            f"Warning: with {count(len(panel.snps), 'SNP')}{where}, full sibs can look identical. "
            "Confirm the groups on more markers before discarding anything."
        )
    if len(alone := rows.filter(pl.col("nearest_other").is_null(), pl.col("duplicate_group").is_null())):
        notes.append(
            f"Warning: kept {count(len(alone), 'accession')} unchecked, for sharing fewer than "
            f"{min_snps:,} called SNPs with any other: {listing(alone['accession'])}."
        )
    if threshold is not None and len(torn := rows.filter(pl.col("nearest_distance") <= threshold + ROUNDING)):
        notes.append(
            f"{len(torn):,} accessions are within the threshold of one outside their group, and stay apart "
            f"from it since not all their groups' members are: {listing(torn['accession'], 3)}."
        )
    return notes


def _given_threshold_notes(pairs: Floats, limit: float) -> list[str]:
    median = float(np.median(pairs))
    n_within = int(np.sum(pairs <= limit + ROUNDING))
    n_marginal = int(np.sum(np.abs(pairs - limit) <= MARGIN * limit)) if limit else 0
    notes = [f"{n_within:,} of {count(len(pairs), 'pair')} are within {limit:g}; the median is {median:.3f}."]
    if limit > median / 2 and len(pairs) >= FEW_PAIRS:
        notes.append(
            "Warning: the threshold is over half the median distance, so it may join distinct clones. "
            "Lower --max-distance, or raise --min-maf."
        )
    if n_marginal > n_within / 10:
        notes.append(
            f"Warning: the threshold lies in no clear gap, with {count(n_marginal, 'pair')} between "
            f"{limit * (1 - MARGIN):.3g} and {limit * (1 + MARGIN):.3g}. See the histogram, and "
            "--max-distance."
        )
    return notes


def _repeat_notes(repeats: Floats, threshold: float | None) -> list[str]:
    if not len(repeats):
        return []
    spread = f"{repeats.min():.3f} to {repeats.max():.3f} (median {np.median(repeats):.3f})"
    notes = [f"Repeated samples of an accession differ by {spread}."]
    if threshold is not None and (beyond := int(np.sum(repeats > threshold + ROUNDING))):
        notes.append(
            f"Warning: {beyond:,} of {count(len(repeats), 'repeated sample')} differ by more than the "
            "threshold. They may be mix-ups (see sample_pairs). If not, give a higher --max-distance."
        )
    return notes


ANALYSIS = Analysis(
    Options,
    gather,
    common.each_trait(compute),
    writes=("duplicates", "duplicate_histogram"),
    revision=3,
    revision_reason="the default threshold comes from the gap in the distances",
    is_joint=True,
)
