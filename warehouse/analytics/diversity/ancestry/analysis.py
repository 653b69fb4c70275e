"""Admixture proportions by maximum likelihood, for a number of populations given or cross-validated."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from warehouse.analytics.diversity.ancestry.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.genotypes.dosages import FEW_CALLS, PRESENT, chosen_genotypes, few_calls_notes
from warehouse.analytics.shared.genotypes.panel import CallOptions, Panel, build_panel, read_genotypes
from warehouse.analytics.shared.groups import GroupOptions, read_groups, with_groups
from warehouse.errors import DataError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Matrix
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.population import admixture

MAX_K, MAX_CALLS = 30, 100_000_000
MIN_SNPS = 10
BLOCK_SNPS = 1024


@dataclass(frozen=True, kw_only=True)
class Options(GroupOptions, CallOptions, common.ResultOptions):
    k: Annotated[int | None, "Number of populations. Default: cross-validated.", Between(1, MAX_K)] = None
    max_k: Annotated[int, "Largest K that cross-validation tries.", Between(2, MAX_K)] = 10
    max_snps: Annotated[int, "Use at most this many SNPs, spread along the genome.", Between(100)] = 10_000
    seed: Annotated[int, "Seed of the masked calls and the starting points.", Between(0)] = 1


def gather(options: Options, _: str, read: Reader) -> tuple[Genotypes, pl.DataFrame | None]:
    return read_genotypes(options, read), None if options.by is None else read_groups(options.by, read)


def compute(options: Options, _: str, inputs: tuple[Genotypes, pl.DataFrame | None]) -> Result:
    notes: list[Note] = []
    genotypes, groups = inputs
    panel = build_panel(chosen_genotypes(genotypes, options.accessions, notes), options)
    notes += panel.notes
    names, alt, ref = _allele_counts(panel, options.max_snps, notes)
    rows = with_groups(names, groups, options.by, notes)
    if options.k is None:
        k, fits = _choose_k(options, alt, ref, notes)
    else:
        k, fits = options.k, pl.DataFrame({"k": [options.k]})
        fits = fits.with_columns(cv_error=pl.lit(None, pl.Float64), cv_se=pl.lit(None, pl.Float64))
    if k > min(alt.shape):
        problem = f"{k} populations are too many for {len(names):,} accessions and {count(len(alt), 'SNP')}."
        raise DataError(problem, fix="Lower --k.")
    with threadpool_limits(1):  # Threads slow down products of such narrow matrices.
        fit = admixture.fit_admixture(alt, ref, k, options.seed)
    if not fit.converged:
        text = "The proportions did not converge. This happens when K is larger than the data support."
        notes.append(warning("not_converged", text))
    rows = rows.join(pl.DataFrame({"population": np.arange(k) + 1}), how="cross", maintain_order="left_right")
    tables = {
        "ancestries": rows.with_columns(proportion=fit.proportions.ravel()),
        "ancestry_fits": fits.with_columns(is_chosen=pl.col("k") == k, n_snps=len(alt)),
    }
    return Result(tables, notes)


def _allele_counts(panel: Panel, max_snps: int, notes: list[Note]) -> tuple[list[str], Matrix, Matrix]:
    """Return the accessions that have calls, and their ALT and REF counts at the thinned SNPs."""
    snps = panel.snps.sort("chrom", "pos", "variant", "variant_id")
    names = panel.genotypes.samples["accession"]
    if len(snps) > max_snps:
        text = f"Thinned the SNPs to {max_snps:,}, evenly by rank along the genome (--max-snps)."
        notes.append(info("snps_thinned", text))
        snps = snps[np.arange(max_snps) * len(snps) // max_snps]
    if (size := len(snps) * len(names)) > MAX_CALLS:
        fix = f"Use --max-snps {MAX_CALLS // len(names)}."
        raise DataError(f"There are {size:,} calls to fit; the limit is {MAX_CALLS:,}.", fix=fix)
    needed = 18 * size + 12 * min(len(snps), len(names)) ** 2
    check_memory(needed, f"Fitting {size:,} calls", "Lower --max-snps")
    if (snps["alt"] == PRESENT).any():
        text = (
            "Dominant markers are treated as haploid calls. A band hides heterozygotes, so the proportions "
            "of admixed accessions are approximate."
        )
        notes.append(warning("dominant_markers", text))
    alt, ref = np.empty((2, len(snps), len(names)), np.float32)
    for start in range(0, len(snps), BLOCK_SNPS):
        rows = slice(start, start + BLOCK_SNPS)
        calls = panel.genotypes.calls(snps["variant_id"].to_numpy()[rows])
        is_called = calls.dosage != MISSING
        alt[rows], ref[rows] = calls.dosage * is_called, (calls.call_ploidy - calls.dosage) * is_called
    n_calls = np.count_nonzero(alt + ref, axis=0)
    notes += few_calls_notes("proportions", names.filter((n_calls > 0) & (n_calls < FEW_CALLS)))
    if len(lost := names.filter(n_calls == 0)):
        text = f"Left out {count(len(lost), 'accession')} without calls: {listing(lost)}."
        notes.append(warning("accessions_left_out", text))
        names, alt, ref = names.filter(n_calls > 0), alt.compress(n_calls, 1), ref.compress(n_calls, 1)
    return names.to_list(), alt, ref


def _choose_k(options: Options, alt: Matrix, ref: Matrix, notes: list[Note]) -> tuple[int, pl.DataFrame]:
    max_k = min(options.max_k, min(alt.shape) // 2)
    if max_k < 2 or len(alt) < MIN_SNPS:
        raise DataError(f"Cross-validation needs 4 accessions and {MIN_SNPS} SNPs.", fix="Give --k.")
    found = admixture.cross_validate(alt, ref, max_k, options.seed)
    if found.is_still_falling:
        choice = "where the curve bends" if found.best < max_k else "the largest tried"
        text = (
            f"The cross-validation error still falls at K = {max_k}, as it does among relatives. Chose K = "
            f"{found.best}, {choice}. Look at the curve, and give --k or raise --max-k."
        )
        notes.append(warning("error_still_falling", text))
    fits = {"k": np.arange(max_k) + 1, "cv_error": found.errors, "cv_se": found.standard_errors}
    return found.best, pl.DataFrame(fits)


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=2)
