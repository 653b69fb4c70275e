"""Finds the genome-wide threshold of a stored scan, by scanning permuted traits with the same covariance."""

import math
from dataclasses import dataclass
from typing import Annotated

import polars as pl

from warehouse.analytics.association.permute.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.scans.follow_up import FollowedScan, FollowOptions, read_scan, scanned_traits
from warehouse.analytics.shared.scans.phenotype import CLASS
from warehouse.errors import DataError, UsageError, count
from warehouse.execution.resources import check_memory
from warehouse.notes import info, warning
from warehouse.schema.analysis import Between, Read, Reader, Result
from warehouse.stats.scan import permutation

MAX_ACCESSIONS = 8_000
MAX_CELLS = 2**26  # permutations × accessions
FEW_BEYOND = 10  # null maxima beyond the threshold


@dataclass(frozen=True, kw_only=True)
class Options(FollowOptions):
    permutations: Annotated[int, "Number of permuted traits to scan.", Between(1, 100_000)] = 1000
    alpha: Annotated[float, "Chance of any false hit in the genome.", Between(1e-5, 0.5)] = 0.05
    seed: Annotated[int, "Seed of the permutations.", Between(0)] = 1


@dataclass(frozen=True)
class Inputs:
    scan: FollowedScan
    tests: pl.DataFrame
    leads: pl.Series


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    if not permutation.threshold_rank(options.permutations, options.alpha):
        problem = f"{count(options.permutations, 'permutation')} cannot give a p of {options.alpha:g}."
        raise UsageError(problem, fix=f"Use at least --permutations {math.ceil(1 / options.alpha) - 1}.")
    scan = read_scan(options.gwas_name, trait, read)
    n = len(scan.accessions)
    if scan.inputs.phenotype == CLASS:
        problem = "A scan of a class cannot be permuted: decorrelated values are no longer 0 or 1."
        raise DataError(problem, fix="Use the Bonferroni threshold in gwas_summary.")
    if scan.method.exact and scan.method.mixed:
        problem = "A scan with --exact cannot be permuted: it fits the variances again for every SNP."
        raise DataError(problem, fix="Follow a scan without --exact.")
    if n > MAX_ACCESSIONS:
        problem = f"{n:,} accessions exceed the limit of {MAX_ACCESSIONS:,} for permutations."
        raise DataError(problem, fix="Scan fewer, with `run gwas --accessions`.")
    if n * options.permutations > MAX_CELLS:
        problem = f"{options.permutations:,} permutations of {n:,} accessions exceed the limit."
        raise DataError(problem, fix=f"Use at most --permutations {MAX_CELLS // n}.")
    tests, leads = (read(Read(view, trait, options.gwas_name)) for view in ("gwas_results", "gwas_leads"))
    return Inputs(scan, tests, leads["variant_id"])


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    scan, panel = inputs.scan, inputs.scan.panel()
    n = len(scan.y)
    check_memory(n * (44 * n + 24 * options.permutations), f"Permuting {n:,} accessions", "Scan fewer")
    covariates = scan.covariates(panel)
    calibration = scan.calibration(covariates)
    model = permutation.Rescan(
        panel.dosages, panel.groups, calibration.tested(scan.y), covariates, scan.method, scan.weights
    )
    # Saddlepoint p-values are distributed like those of a normal trait, so the null traits are made normal.
    null_traits = model.null_traits(options.permutations, options.seed, normal=calibration.saddlepoint)
    maxima = model.maxima(null_traits)
    threshold, low, high = permutation.threshold(maxima, options.alpha)
    tests = inputs.tests.drop_nulls("neg_log10_p").sort("variant_id")
    results = tests.select(
        *("dataset", "variant_id", "variant", "chrom", "pos", "neg_log10_p"),
        family_wise_p=permutation.family_wise_p(tests["neg_log10_p"].to_numpy(), maxima),
        is_significant=pl.col("neg_log10_p") > threshold,
        is_lead=pl.col("variant_id").is_in(inputs.leads.implode()),
    )
    summary = {name: scan.summary[name] for name in ("model", "loco", "n_accessions", "n_snps")} | {
        "gwas_name": options.gwas_name,
        "marker_h2": model.marker_h2,
        "n_permutations": options.permutations,
        "alpha": options.alpha,
        "threshold_p": 10**-threshold,
        "threshold_neg_log10_p": threshold,
        "threshold_low": low,
        "threshold_high": high,
        "bonferroni_p": options.alpha / len(tests),
        "effective_tests": options.alpha * 10 ** min(threshold, 300),
        "n_significant": results["is_significant"].sum(),
    }
    notes = []
    if options.alpha * options.permutations < FEW_BEYOND:
        enough = math.ceil(FEW_BEYOND / options.alpha)
        notes.append(warning("few_permutations", f"A precise threshold needs {enough:,} permutations."))
    if 10**-threshold < options.alpha / len(tests):
        text = "Null traits with this heritability and these residuals give smaller p-values than expected"
        notes.append(info("stricter_than_bonferroni", f"{text}, so the threshold is under Bonferroni's."))
    tables = {
        "permute_results": results,
        "permute_maxima": pl.DataFrame({"permutation": range(1, len(maxima) + 1), "neg_log10_p": maxima}),
        "permute_summary": pl.DataFrame([summary]).fill_nan(None),
    }
    return Result(tables, notes)


REASON = "it permutes the values that a calibrated scan tested"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=3, reason=REASON, traits=scanned_traits
)
