"""The rows and notes that are common to all kinds of scan."""

from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.analytics.shared.scans.inputs import Inputs
from warehouse.analytics.shared.scans.phenotype import CLASS
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.general import p_values
from warehouse.stats.scan.calibration import Calibration

FEW_ACCESSIONS = 50
UNTESTED = "constant or too rare as coded, or collinear with the covariates"


def snp_rows(
    panel: Panel, effect: Floats, se: Floats, neg_log10_p: Floats, z: Floats, explained: Floats
) -> pl.DataFrame:
    p = 10**-neg_log10_p
    if np.isnan(p).all():
        fix = "Use another --coding, a lower --min-genotype-count, or fewer covariates."
        raise DataError(f"Every SNP is {UNTESTED}.", fix=fix)
    fdr = p_values.false_discovery_rates(p)
    numbers = {"effect": effect, "se": se, "p_value": p, "neg_log10_p": neg_log10_p}
    numbers |= {"z_score": z, "fdr": fdr, "variance_explained": explained}
    return panel.snps.select(
        *("variant_id", "variant", "chrom", "pos", "n_called"),
        *(pl.Series(name, values, nan_to_null=True) for name, values in numbers.items()),
        dataset=pl.lit(panel.genotypes.dataset),
        effect_allele="alt",
        other_allele="ref",
        effect_allele_frequency="frequency",
        untested_reason=pl.when(pl.Series(np.isnan(p))).then(pl.lit(UNTESTED)),
    )


def threshold_columns(p: pl.Series, fdr: pl.Series, alpha: float) -> dict[str, Any]:
    """Return the number of tests, their inflation and their thresholds, as columns of a summary."""
    n_tests = p.count()
    return {
        "n_snps": n_tests,
        "lambda_gc": p_values.inflation(p.to_numpy()),
        "bonferroni_p": alpha / n_tests,
        "suggestive_p": 1 / n_tests,
        "fdr_p": alpha * int((fdr <= alpha).sum()) / n_tests or None,
    }


def summary_row(results: pl.DataFrame, inputs: Inputs, panel: Panel, alpha: float) -> dict[str, Any]:
    return {
        "dataset": panel.genotypes.dataset,
        "phenotype": inputs.phenotype,
        "dosages": "DS" if panel.with_ds else "GT",
        "n_accessions": len(inputs.rows),
    } | threshold_columns(results["p_value"], results["fdr"], alpha)


def calibration_notes(inputs: Inputs, calibration: Calibration) -> list[Note]:
    if inputs.phenotype == CLASS or calibration.name == "none":
        return []
    tails = ", and the saddlepoint approximation because many are tied" if calibration.saddlepoint else ""
    text = f"The p-values use the ranks of the values{tails}. Effects are in trait units."
    if calibration.scores is None:
        text = "The trait has two values, so small p-values come from the saddlepoint approximation."
    return [info("p_values_calibrated", text)]


def scan_notes(panel: Panel, results: pl.DataFrame, leads: pl.DataFrame) -> list[Note]:
    """Return the notes on a scan's samples, untested SNPs and doubtful effects."""
    samples, notes = panel.genotypes.samples, list(panel.notes)
    if twice := int((samples["n_samples"] > 1).sum()):
        text = f"For {count(twice, 'accession')} with several samples, used the one with the most calls."
        notes.append(info("one_sample_used", text))
    if (n := len(samples)) < FEW_ACCESSIONS:
        notes.append(warning("few_accessions", f"With only {n} accessions, the tests are weak and inexact."))
    if untested := results["p_value"].null_count():
        notes.append(info("snps_untested", f"No test for {count(untested, 'SNP')}: {UNTESTED}."))
    tested_effect = pl.col("effect")
    if "coding_effect" in leads.columns:
        tested_effect = pl.coalesce("coding_effect", tested_effect)
    if len(opposed := leads.filter(tested_effect * pl.col("z_score") < 0)["variant"]):
        text = f"At {listing(opposed)}, a few extreme values give the effect the opposite sign to the test."
        notes.append(warning("effect_opposes_test", f"{text} z_score has the direction of most accessions."))
    return notes
