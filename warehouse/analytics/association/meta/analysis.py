"""Combines the scans of a trait's environments, or those of several --gwas-name, SNP by SNP."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.association.meta import leads as meta_leads
from warehouse.analytics.association.meta.overlap import scan_correlations
from warehouse.analytics.association.meta.tables import TABLES, TESTS
from warehouse.analytics.shared import common
from warehouse.analytics.shared.scans import stored
from warehouse.analytics.shared.scans.follow_up import FollowedScan, read_scan
from warehouse.analytics.shared.scans.options import LocusOptions
from warehouse.analytics.shared.scans.rows import threshold_columns
from warehouse.analytics.shared.scans.stored import Scans, StoredScan
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result, ResultOf
from warehouse.stats.general import p_values
from warehouse.stats.scan.codings import FACTORS
from warehouse.stats.scan.meta import chi2_inflation, combine

SPREAD_RATIO = 5  # between the standard deviations of phenotypes, above which their units may differ
MODEL = ("model", "loco", "pcs", "covariate", "condition")
KEYS = ("dataset", "variant_id", "variant")


@dataclass(frozen=True, kw_only=True)
class Options(LocusOptions, stored.ScansOptions):
    gwas_name: Annotated[
        tuple[str, ...],
        "The --name of a scan. With one, its environments are combined; with several, their scans.",
        ResultOf("gwas"),
    ] = ("default",)
    correlation: Annotated[
        Literal["shared", "all", "none"],
        "Which scans' correlation is estimated and used: those that share accessions or correlate above "
        "0.5, all, or none, which is the plain meta-analysis.",
    ] = "shared"
    genomic_control: Annotated[bool, "Multiply each scan's standard errors by √λ, if λ exceeds 1."] = False
    min_scans: Annotated[int, "Minimum number of scans that must have tested a SNP.", Between(2)] = 2


@dataclass(frozen=True)
class Inputs:
    found: Scans
    models: list[FollowedScan]  # of the same scans
    notes: list[Note]


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    scans = [scan for name in options.gwas_name for scan in _scans_named(options, trait, name, read, notes)]
    models = [read_scan(scan.name, scan.trait, read) for scan in scans]
    return Inputs(stored.with_genotypes(scans, read), models, notes)


def _scans_named(
    options: Options, trait: str, name: str, read: Reader, notes: list[Note]
) -> list[StoredScan]:
    """Return the scans of one --gwas-name. If several names are given, prefer its overall scan."""
    if len(options.gwas_name) == 1 or options.environment:
        return stored.read_environments(options, trait, name, read, notes)
    try:
        return [stored.read_scan(trait, name, read)]
    except DataError as error:
        try:
            return stored.read_environments(options, trait, name, read, notes)
        except DataError:
            raise error from None


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    found, notes = inputs.found, list(inputs.notes)
    scans = found.scans
    _check_alike(options, trait, scans, notes)
    variants = stored.common_variants(found, options.same_strand, notes)
    rows = pl.concat(_effects(scan, variants).with_columns(column=index) for index, scan in enumerate(scans))
    totals = rows.group_by("home_id").agg(
        n_scans=pl.len(),
        effect_allele_frequency=pl.col("effect_allele_frequency").dot("n_called") / pl.sum("n_called"),
    )
    snps = variants.filter(stored.IS_HOME).join(totals, "home_id", maintain_order="left")
    snps = snps.filter(pl.col("n_scans") >= options.min_scans)
    if snps.is_empty():
        problem = " ".join([f"No SNP was tested in {options.min_scans} of the scans.", *map(str, notes)])
        fix = "Check the datasets' assemblies and chromosome names, or use `replicate`."
        raise DataError(problem, fix=fix)
    if lone := len(totals) - len(snps):
        text = f"Left out {count(lone, 'SNP')} tested in fewer than {options.min_scans} scans."
        notes.append(info("snps_in_few_scans", text))
    rows = rows.join(snps.select("home_id").with_row_index("row"), "home_id")
    effects, errors, z = np.full((3, len(snps), len(scans)), np.nan)
    cells = rows["row"].to_numpy(), rows["column"].to_numpy()
    effects[cells], errors[cells], z[cells] = (rows[name].to_numpy() for name in ("effect", "se", "z_score"))
    inflations = [scan.summary["lambda_gc"] if options.genomic_control else 1 for scan in scans]
    widening = np.sqrt(np.maximum(inflations, 1))
    errors, z = errors * widening, z / widening
    rows = rows.with_columns(se=errors[cells])
    matrix, correlations = scan_correlations(scans, z, options.correlation, notes)
    results = _results(snps, effects, errors, z, matrix)
    leads = meta_leads.find_leads(options, results, found, inputs.models, variants, errors, widening, matrix)
    of_leads = leads.select(KEYS).unique().join(rows, left_on="variant_id", right_on="home_id")
    summary = pl.DataFrame([_summary(options, test, results, scans) for test in TESTS])
    tables = {
        "meta_results": results,
        "meta_leads": leads,
        "meta_effects": of_leads.sort("variant_id", "column").select(
            *KEYS, "scan", "n_called", "effect_allele_frequency", "effect", "se"
        ),
        "meta_correlations": correlations,
        "meta_summary": summary,
    }
    return Result(tables, notes)


def _check_alike(options: Options, trait: str, scans: list[StoredScan], notes: list[Note]) -> None:
    if len(scans) < options.min_scans:
        problem = f"{trait} has {count(len(scans), 'scan')} to combine, and needs {options.min_scans}."
        fix = "Load more environments, lower --min-accessions, or name scans by repeating --gwas-name."
        raise DataError(" ".join([problem, *map(str, notes)]), fix=fix)
    codings, kinds = sorted({scan.coding for scan in scans}), {scan.summary["phenotype"] for scan in scans}
    if len(codings) > 1:
        raise DataError(f"The scans differ in coding: {listing(codings)}.", fix="Scan with one --coding.")
    if codings[0] in FACTORS:
        problem = f"Scans with --coding {codings[0]} have no single effect to combine."
        raise DataError(problem, fix="Scan with a coding that has one, such as additive or simplex-alt.")
    if any(scan.summary["coding"] == "auto" for scan in scans):
        text = "Combined the additive tests. For another gene action, scan with its --coding first."
        notes.append(info("additive_tests", text))
    if "blup" in kinds:
        text = "Each scan's BLUPs are shrunk by a different amount, which Q reports as heterogeneity."
        notes.append(warning("blups_combined", text))
    if differing := [key for key in MODEL if len({str(scan.options.get(key)) for scan in scans}) > 1]:
        notes.append(warning("scan_options_differ", f"The scans' options differ: {listing(differing)}."))
    spreads = sorted((scan.phenotypes["value"].to_numpy().std(), scan.label) for scan in scans)
    (smallest, narrow), (largest, wide) = spreads[0], spreads[-1]
    if largest > SPREAD_RATIO * smallest:
        text = f"The standard deviation of {wide} is {largest / smallest:.0f} times that of {narrow}."
        notes.append(warning("spreads_differ", f"{text} Check that their units are the same."))


def _effects(scan: StoredScan, variants: pl.DataFrame) -> pl.DataFrame:
    scan = replace(
        scan, results=scan.results.with_columns(z_score=pl.coalesce("additive_z_score", "z_score"))
    )
    rows = stored.aligned(scan, variants).drop_nulls("effect").filter(pl.col("se") > 0)
    columns = ("home_id", "n_called", "effect_allele_frequency", "effect", "se", "z_score")
    return rows.select(*columns, scan=pl.lit(scan.label))


def _results(
    snps: pl.DataFrame, effects: Floats, errors: Floats, z: Floats, correlation: Floats
) -> pl.DataFrame:
    """The estimates combine the scans' effects. The tests combine their z-scores, with the same weights."""
    fit, n_scans = combine(effects, errors, correlation), snps["n_scans"].to_numpy().astype(np.int64)
    scores = meta_leads.scores_of(fit, n_scans)
    if not np.allclose(z * errors, effects, equal_nan=True, atol=0):
        by_effects = scores["heterogeneity"]
        scores = meta_leads.scores_of(combine(z * errors, errors, correlation), n_scans)
        # Ranking strengthens an effect more in some scans than in others. That is not heterogeneity.
        scores["heterogeneity"] = np.minimum(scores["heterogeneity"], by_effects)
    numbers = dict(vars(fit))
    for test, prefix in TESTS.items():
        p = 10 ** -scores[test]
        numbers |= {f"{prefix}p_value": p, f"{prefix}neg_log10_p": scores[test]}
        numbers[f"{prefix}fdr"] = p_values.false_discovery_rates(p)
    return snps.select(
        *(*KEYS, "chrom", "pos", "n_scans", "effect_allele_frequency"),
        *(pl.Series(name, values) for name, values in numbers.items()),
        effect_allele="alt",
        other_allele="ref",
        n_positive=pl.Series((effects > 0).sum(axis=1)),
    )


def _summary(options: Options, test: str, results: pl.DataFrame, scans: list[StoredScan]) -> dict[str, Any]:
    row = threshold_columns(results[f"{TESTS[test]}p_value"], results[f"{TESTS[test]}fdr"], options.alpha)
    if test == "heterogeneity":
        freedom = results["n_scans"].to_numpy().astype(np.int64) - 1
        row["lambda_gc"] = chi2_inflation(results["q"].to_numpy(), freedom)
    n_accessions = pl.concat(scan.phenotypes["accession"] for scan in scans).n_unique()
    return row | {"test": test, "n_scans": len(scans), "n_accessions": n_accessions}


REASON = "it combines calibrated tests, and each lead must hold given the stronger ones"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=3, reason=REASON, traits=stored.scanned_traits
)
