"""Computes r² of all pairs of SNPs within a window, how it decays, heat maps and recombination rates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from warehouse.analytics.markers.ld.decay import DecayOptions, decay_of
from warehouse.analytics.markers.ld.heat_maps import heat_maps, shown_snps
from warehouse.analytics.markers.ld.tables import TABLES, LdDecay
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.genetic_maps import MapOptions, read_map, recombination
from warehouse.analytics.shared.genotypes.panel import CallOptions, build_panel, read_genotypes
from warehouse.analytics.shared.genotypes.regions import Region, named_variants, parse_region, placed
from warehouse.analytics.shared.rows import table_of
from warehouse.errors import DataError, UsageError, count
from warehouse.execution.parallel import cores, ordered_map
from warehouse.execution.progress import tracked
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Integers
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.ld import decay, r2, windows
from warehouse.stats.ld.windows import Pairs, Piece, Rules, Tally

MIN_ACCESSIONS, FEW_ACCESSIONS = 4, 30
MANY_PRODUCTS, MAX_PRODUCTS = 10**10, 10**14  # pairs × accessions
MAX_HEAT_MAPS = 20
PAIR_BYTES = 200  # at the peak, for each pair stored
PIECE_CELLS, MAX_PIECE_SNPS = 2**23, 4608


@dataclass(frozen=True, kw_only=True)
class Options(MapOptions, DecayOptions, CallOptions, common.ResultOptions):
    window_kb: Annotated[float, "Pair the SNPs within this many kilobases.", Between(0.001, 1e7)] = 2000.0
    min_r2: Annotated[float, "Lowest r² of a stored pair. The curves use all pairs.", Between(0, 1)] = 0.0
    max_pairs: Annotated[int, "Maximum pairs to store; more are sampled.", Between(0, 10**8)] = 1_000_000
    seed: Annotated[int, "Seed of that sample.", Between(0)] = 1
    alpha: Annotated[float, "Level at which a pair counts as significant.", Between(1e-12, 1)] = 0.005
    region: Annotated[
        tuple[str, ...], "Heat map of CHROM or CHROM:START-END; repeatable. Default: each chromosome."
    ] = ()
    variant: Annotated[tuple[str, ...], "Heat map around this variant, and among several; repeatable."] = ()
    flank_kb: Annotated[float, "Kilobases on each side of a --variant.", Between(0, 1e7)] = 500.0
    max_snps: Annotated[int, "Maximum SNPs in a heat map; more are thinned.", Between(2, 1000)] = 200


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    regions: list[Region]
    variants: pl.DataFrame
    genetic_map: pl.DataFrame
    notes: list[Note]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if len(options.region) + len(options.variant) > MAX_HEAT_MAPS:
        raise UsageError(f"A result has at most {MAX_HEAT_MAPS} heat maps.", fix="Use another --name.")
    notes: list[Note] = []
    genotypes = read_genotypes(options, read)
    regions = [parse_region(text, genotypes) for text in options.region]
    variants = named_variants(genotypes, options.variant)
    return Inputs(genotypes, regions, variants, read_map(options, read, notes), notes)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes = list(inputs.notes)
    samples = common.chosen_accessions(inputs.genotypes.samples, options.accessions, notes)
    if len(samples) < MIN_ACCESSIONS:
        raise DataError(f"LD cannot be measured in {count(len(samples), 'accession')}.", fix="Choose more.")
    if len(samples) < FEW_ACCESSIONS:
        text = f"With {len(samples)} accessions, even unlinked SNPs have an r² near {1 / len(samples):.2g}."
        notes.append(warning("few_accessions", text))
    if options.snps:
        notes.append(warning("pruned_snps", "A pruned set of SNPs understates how far LD extends."))
    # In the file's order, the calls need no rearranging.
    panel = build_panel(replace(inputs.genotypes, samples=samples.sort("slot")), options)
    genotypes, snps = panel.genotypes, placed(panel.snps)
    if snps.is_empty():
        fix = "Load the markers with their chromosomes and positions."
        raise DataError(f"No SNP of {genotypes.dataset} has a place on a chromosome.", fix=fix)
    notes += panel.notes
    if unplaced := len(panel.snps) - len(snps):
        notes.append(info("unplaced_snps", f"Left out {count(unplaced, 'SNP')} with no position."))
    snps = snps.sort(pl.col("group") == UNPLACED, maintain_order=True)
    shown = shown_snps(snps, inputs.regions, inputs.variants, options.flank_kb, options.max_snps, notes)
    ends, rules = _plan(options, snps, len(samples))
    # The heat maps bring the calls into the cache while numba starts.
    sample = genotypes.calls(snps["variant_id"].to_numpy()[:1])
    warm_up = partial(windows.warm_up, sample, rules)
    jobs: list[Callable[[], Any]] = [partial(heat_maps, genotypes, shown), warm_up]
    with threadpool_limits(1):
        regions, _ready = ordered_map(lambda job: job(), jobs, cores())
        tallies, pairs = _all_pairs(genotypes, snps, ends, rules)
    if (eligible := sum(tally.n_eligible for tally in tallies.values())) > len(pairs.r2):
        text = f"Stored a random {len(pairs.r2):,} of {count(eligible, 'pair')}. The curves use all pairs."
        notes.append(info("pairs_sampled", f"{text} See --max-pairs and --min-r2."))
    tables = {
        "ld_pairs": _pair_rows(snps, pairs),
        "ld_regions": regions,
        "recombination_rates": recombination(options, inputs.genetic_map, genotypes, notes),
    }
    return Result(tables | _decay_rows(options, genotypes, snps, tallies, notes), notes)


def _plan(options: Options, snps: pl.DataFrame, n: int) -> tuple[Integers, Rules]:
    """Return the end of each SNP's window, and the rules for pairs in `n` accessions."""
    positions, window = snps["pos"].to_numpy(), round(1000 * options.window_kb)
    ends = windows.window_ends(snps["chrom"].rle_id().to_numpy().astype(np.int64), positions, window)
    total = int((ends - np.arange(len(ends)) - 1).sum())
    if total * n > MAX_PRODUCTS:
        problem = f"{total:,} pairs in {n:,} accessions exceed the limit of {MAX_PRODUCTS:.0e} products."
        raise DataError(problem, fix="Lower --window-kb, or raise --min-maf.")
    if not options.min_r2:  # with --min-r2, the number of stored pairs is not known in advance
        _check_pair_memory(min(total, options.max_pairs))
    # The pairs with the lowest random keys are stored. Without --min-r2, higher keys can be dropped early.
    max_key = 1.0 if options.min_r2 else (1.1 * options.max_pairs + 1000) / max(total, 1)
    critical = NormalDist().inv_cdf(options.alpha / 2) ** 2
    n_bins, by_bits = int(decay.bin_of(np.array(window))) + 1, total * n >= MANY_PRODUCTS
    rules = Rules(n_bins, critical, options.min_r2, max_key, options.max_pairs, options.seed, by_bits)
    return ends, rules


def _all_pairs(
    genotypes: Genotypes, snps: pl.DataFrame, ends: Integers, rules: Rules
) -> tuple[dict[str, Tally], Pairs]:
    """Return the totals of each group of `snps`, and the pairs to store."""
    size = max(windows.STRIP, min(MAX_PIECE_SNPS, PIECE_CELLS // len(genotypes.samples)))
    spans = snps.with_row_index().group_by("group", maintain_order=True).agg(pl.min("index"), pl.len()).rows()
    work = [(g, piece) for g, start, m in spans for piece in windows.pieces(start, start + m, ends, size)]
    tallies: dict[str, Tally] = {}
    kept: list[Pairs] = []
    done = ordered_map(partial(_tally, genotypes, snps, ends, rules), [piece for _, piece in work], cores())
    for (group, _), (tally, pairs) in zip(tracked(work, "Computing LD"), done, strict=True):
        tallies[group] = tallies[group].plus(tally) if group in tallies else tally
        windows.add(kept, pairs, rules.max_pairs)
        _check_pair_memory(min(sum(tally.n_eligible for tally in tallies.values()), rules.max_pairs))
    return tallies, windows.joined(kept, rules.max_pairs)


def _check_pair_memory(n_pairs: int) -> None:
    check_memory(PAIR_BYTES * n_pairs, f"Storing {n_pairs:,} pairs", "Lower --max-pairs")


def _tally(
    genotypes: Genotypes, snps: pl.DataFrame, ends: Integers, rules: Rules, piece: Piece
) -> tuple[Tally, Pairs]:
    rows, columns = piece
    ids = snps["variant_id"].to_numpy()
    b = genotypes.calls(ids[columns])
    a = b if rows.start == columns.start else genotypes.calls(ids[rows])
    return windows.tally(piece, a, b, snps["pos"].to_numpy(), ends, rules)


def _pair_rows(snps: pl.DataFrame, pairs: Pairs) -> pl.DataFrame:
    positions = snps["pos"].to_numpy()
    columns = {
        "variant_1": snps["variant"].gather(pairs.first),
        "variant_2": snps["variant"].gather(pairs.second),
        "distance": positions[pairs.second] - positions[pairs.first],
        "r2": pairs.r2,
        "chrom": snps["chrom"].gather(pairs.first),
        "n_called": pairs.n.astype(np.int64),
        "p_value": r2.p_values(pairs.r2, pairs.n),
    }
    return pl.DataFrame(columns)


def _decay_rows(
    options: Options, genotypes: Genotypes, snps: pl.DataFrame, tallies: dict[str, Tally], notes: list[Note]
) -> dict[str, pl.DataFrame]:
    """Return `ld_decay` and `ld_curves`. Scaffolds count only towards the row of the whole genome."""
    parts = {None: list(tallies.values())} | {g: [tally] for g, tally in tallies.items() if g != UNPLACED}
    rows, curves, n = [], [], len(genotypes.samples)
    sizes = {None: len(snps)} | dict(snps["group"].value_counts().rows())
    for chrom, totals in parts.items():
        row, curve = decay_of(options, decay.binned(np.sum([t.sums for t in totals], axis=0)), n)
        row |= {"chrom": chrom, "dataset": genotypes.dataset, "n_accessions": n}
        row["n_snps"] = sizes[chrom]
        row["share_significant"] = sum(t.n_significant for t in totals) / (row["n_pairs"] or np.nan)
        rows.append(row)
        if len(curve):
            curves.append(curve.with_columns(chrom=pl.lit(chrom, pl.String)))
    return {"ld_decay": table_of(LdDecay, rows), "ld_curves": pl.concat(curves) if curves else pl.DataFrame()}


WRITES = ("ld_decay", *(table for table in TABLES if table != "ld_decay"))  # the main table comes first
REASON = "the decay distance is that of the observed r²"
ANALYSIS = common.joint_analysis(Options, gather, compute, WRITES, revision=2, reason=REASON)
