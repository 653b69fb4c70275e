"""Makes a named set of SNPs in which no two SNPs within a window are in high LD."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.markers.prune.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.dosages import block_size
from warehouse.analytics.shared.genotypes.panel import FilterOptions, build_panel
from warehouse.errors import DataError, UsageError, count
from warehouse.genetics.chromosomes import BIN
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, Result
from warehouse.stats.ld.pruning import prune

MIN_ACCESSIONS = 3  # any two are perfectly correlated
FEW_ACCESSIONS = 20


@dataclass(frozen=True, kw_only=True)
class Options(FilterOptions, common.ResultOptions):
    window: Annotated[int, "SNPs in a window.", Between(2, 5000)] = 50
    step: Annotated[int, "SNPs by which the window moves.", Between(1)] = 5
    max_r2: Annotated[float, "Highest r² left between two SNPs of a window.", Between(0, 1)] = 0.5


def gather(options: Options, _: str, read: Reader) -> Genotypes:
    if options.step > options.window:
        problem = f"A step of {options.step} would skip SNPs between windows of {options.window}."
        raise UsageError(problem, fix="Make --step no larger than --window.")
    genotypes: Genotypes = read(Read("genotypes", dataset=options.dataset))
    return genotypes


def compute(options: Options, _: str, genotypes: Genotypes) -> Result:
    notes: list[Note] = []
    samples = common.chosen_accessions(genotypes.samples, options.accessions, notes)
    if len(samples) < MIN_ACCESSIONS:
        raise DataError(f"LD cannot be measured in {count(len(samples), 'accession')}.", fix="Choose more.")
    if len(samples) < FEW_ACCESSIONS:
        text = f"Among only {len(samples)} accessions, unlinked SNPs can have a high r² by chance."
        notes.append(warning("few_accessions", text))
    panel = build_panel(replace(genotypes, samples=samples), options)
    snps = panel.snps.with_row_index().sort("chrom", "pos", "variant")
    rows, frequency = snps["index"].to_numpy().astype(np.int64), snps["frequency"].to_numpy()
    kept = prune(
        lambda start, stop: panel.dosages(rows[start:stop], np.float32)[0],
        snps["chrom"].rle_id().to_numpy(),
        np.minimum(frequency, 1 - frequency),
        window=options.window,
        step=options.step,
        max_r2=options.max_r2,
        block=max(options.window, block_size(panel.genotypes)),
    )
    text = f"Pruning dropped {np.sum(~kept):,} of them, by their LD among {count(len(samples), 'accession')}."
    notes += [*panel.notes, info("snps_pruned", text)]
    if unplaced := sum(n for chrom, n in snps["chrom"].value_counts().rows() if BIN.fullmatch(chrom)):
        text = f"The windows of {count(unplaced, 'unplaced SNP')} do not contain true neighbours."
        notes.append(warning("unplaced_snps", text))
    chosen = snps.filter(kept).select("variant_id", "variant", "chrom", "pos")
    return Result({"snp_sets": chosen.with_columns(dataset=pl.lit(genotypes.dataset))}, notes)


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=1)
