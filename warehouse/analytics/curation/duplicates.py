"""Groups the accessions that markers cannot tell apart, and keeps one of each group in a unique panel."""

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics import common
from warehouse.analytics.curation.shared import blocks_of, histogram
from warehouse.analytics.diversity.calls import chosen_genotypes
from warehouse.analytics.diversity.matrices import check_size
from warehouse.analytics.diversity.metrics import panel_distances
from warehouse.analytics.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.errors import DataError, count, listing
from warehouse.genotypes import Genotypes
from warehouse.schema.analysis import Analysis, Between, NamesOrFile, Read, Reader, Result
from warehouse.stats.distances import Square
from warehouse.stats.duplicates import ROUNDING, identical_groups, widest_gap

BIN = 0.005
FEW_SNPS, FEW_CHROMOSOMES = 300, 4
FEW_PAIRS = 45  # fewer may all be suspected copies, whose median says nothing of distinct clones
LEAST_KEPT = 0.8  # of the number of SNPs that the whole dataset keeps
MARGIN = 0.2  # a pair this near the threshold, as a share of it, could as well lie on its other side


@dataclass(frozen=True, kw_only=True)
class Options(CallOptions, common.ResultOptions):
    max_distance: Annotated[float, "Highest IBS distance between identical clones.", Between(0, 0.5)] = 0.05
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
    rows = _grouped(rows, distances, squares["shared"], options)
    repeats = _repeats(panel, inputs.samples, options.min_snps)
    notes += [*panel.notes, *_doubts(rows, panel, options), *_threshold_notes(pairs, repeats, options)]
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


def _grouped(rows: pl.DataFrame, distances: Square, shared: Square, options: Options) -> pl.DataFrame:
    labels, own = identical_groups(distances, options.max_distance), np.arange(len(rows))
    merits = [pl.col("accession").is_in(options.prefer), "n_plots", "n_called", "accession"]
    best = pl.col("index").sort_by(merits, descending=[True, True, True, False]).first().over("label")
    chosen = rows.with_row_index().with_columns(label=labels).select(best).to_series().to_numpy()
    sizes = np.bincount(chosen, minlength=len(rows))
    numbers = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    outside = np.where((labels[:, None] == labels) | np.isnan(distances), np.inf, distances)
    nearest = outside.argmin(axis=1)
    has_other = pl.Series(np.isfinite(outside[own, nearest]))
    return rows.select(
        "accession",
        duplicate_group=pl.when(pl.Series(sizes[chosen] > 1)).then(pl.Series(numbers[chosen])),
        representative=rows["accession"][chosen],
        is_kept=chosen == own,
        distance=np.where(chosen == own, 0, distances[own, chosen]),
        n_snps=shared[own, chosen].astype(np.int64),
        nearest_other=pl.when(has_other).then(rows["accession"][nearest]),
        nearest_distance=pl.when(has_other).then(pl.Series(outside[own, nearest])),
    )


def _repeats(panel: Panel, samples: pl.DataFrame, min_snps: int) -> Square:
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
    distances: Square = (sums / shared.clip(min=1))[shared >= min_snps]
    return distances


def _doubts(rows: pl.DataFrame, panel: Panel, options: Options) -> list[str]:
    notes = []
    n_placed = panel.snps["chrom"].n_unique() if panel.snps["pos"].n_unique() > 1 else FEW_CHROMOSOMES
    if len(panel.snps) < FEW_SNPS or n_placed < FEW_CHROMOSOMES:
        where = f" on {count(n_placed, 'chromosome')}" * (n_placed < FEW_CHROMOSOMES)
        notes.append(
            f"Warning: with {count(len(panel.snps), 'SNP')}{where}, full sibs can look identical. "
            "Confirm the groups on more markers before discarding anything."
        )
    if len(alone := rows.filter(pl.col("nearest_other").is_null(), pl.col("duplicate_group").is_null())):
        notes.append(
            f"Warning: kept {count(len(alone), 'accession')} unchecked, for sharing fewer than "
            f"{options.min_snps:,} called SNPs with any other: {listing(alone['accession'])}."
        )
    if len(torn := rows.filter(pl.col("nearest_distance") <= options.max_distance + ROUNDING)):
        notes.append(
            f"{len(torn):,} accessions are within the threshold of one outside their group, and stay apart "
            f"from it since not all their groups' members are: {listing(torn['accession'], 3)}."
        )
    return notes


def _threshold_notes(pairs: Square, repeats: Square, options: Options) -> list[str]:
    limit, median = options.max_distance, float(np.median(pairs))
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
    if (gap := widest_gap(pairs, median / 2)) and gap[1] - gap[0] >= 2 * BIN:
        notes.append(f"The widest gap among close pairs is from {gap[0]:.3f} to {gap[1]:.3f}.")
    if len(repeats):
        beyond = int(np.sum(repeats > limit + ROUNDING))
        spread = f"{repeats.min():.3f} to {repeats.max():.3f} (median {np.median(repeats):.3f})"
        notes.append(f"Repeated samples of an accession differ by {spread}.")
        if beyond:
            notes.append(
                f"Warning: the threshold would miss {beyond:,} of {count(len(repeats), 'repeated sample')}. "
                "Unless those are mix-ups (see sample_pairs), raise --max-distance."
            )
    return notes


ANALYSIS = Analysis(
    Options,
    gather,
    common.each_trait(compute),
    writes=("duplicates", "duplicate_histogram"),
    revision=2,
    is_joint=True,
)
