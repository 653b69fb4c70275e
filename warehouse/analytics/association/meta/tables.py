"""The tables of `meta`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import Clump, OfVariant, Stepwise
from warehouse.schema.tables.runs import OfRun

TESTS = {"fixed": "", "random": "random_", "heterogeneity": "q_"}  # the prefix of each test's columns


class Combined(OfVariant):
    """One row per result of `meta` and SNP, named as in the first dataset that has it."""

    chrom: Annotated[str, "Chromosome or scaffold, as named in the first dataset."]
    pos: Annotated[int, "Position; null if the SNP has none."]
    effect_allele: Annotated[str, "The allele that the effects refer to: ALT in `dataset`."]
    other_allele: Annotated[str, "REF in `dataset`."]
    effect_allele_frequency: Annotated[float, "Its mean frequency in the scans, weighted by their calls."]
    n_scans: Annotated[int, "Number of scans that tested the SNP."]
    n_positive: Annotated[int, "Number of these scans in which the effect is positive."]
    effect: Annotated[float, "Fixed-effect estimate, which assumes the same effect in all scans."]
    se: Annotated[float, "Its standard error."]
    p_value: Annotated[float, "Wald test of the fixed effect, not adjusted for multiple testing."]
    neg_log10_p: Annotated[float, "-log10 of p_value, exact also where that underflows."]
    fdr: Annotated[float, "p_value, adjusted as by Benjamini and Hochberg."]
    random_effect: Annotated[float, "Random-effects estimate: the mean of effects that vary by scan."]
    random_se: Annotated[float, "Its standard error."]
    random_p_value: Annotated[float, "Wald test of random_effect."]
    random_neg_log10_p: Annotated[float, "-log10 of random_p_value."]
    random_fdr: Annotated[float, "random_p_value, adjusted as by Benjamini and Hochberg."]
    tau2: Annotated[float, "Variance of the true effects between scans (DerSimonian and Laird)."]
    q: Annotated[float, "Cochran's Q, with n_scans - 1 degrees of freedom."]
    q_p_value: Annotated[float, "P-value for equal effects in all scans; for environments, a test of G×E."]
    q_neg_log10_p: Annotated[float, "-log10 of q_p_value."]
    q_fdr: Annotated[float, "q_p_value, adjusted as by Benjamini and Hochberg."]
    i2: Annotated[float, "I²: the share, from 0 to 1, of the effects' variation that is not due to error."]


class OfTest(Combined):
    test: Annotated[str, "The test that found the locus: fixed, random or heterogeneity."]


class MetaLead(Stepwise, Clump, OfTest):
    """One row per result of `meta`, test and independent locus. Those of heterogeneity are the G×E loci."""


class ScanEffect(OfVariant):
    """One row per result of `meta`, lead SNP and scan that tested it, with the effect in that scan."""

    scan: Annotated[str, "The scan's trait, and its name in brackets unless that is `default`."]
    n_called: Annotated[int, "Number of its accessions with a call."]
    effect_allele_frequency: Annotated[
        float, "Frequency in this scan of the effect allele of `meta_results`."
    ]
    effect: Annotated[float, "The effect of that allele in this scan."]
    se: Annotated[float, "Its standard error."]


class ScanCorrelation(OfRun):
    """One row per result of `meta` and pair of scans."""

    scan_1: Annotated[str, "One scan, as in `meta_effects`."]
    scan_2: Annotated[str, "The other scan."]
    n_shared: Annotated[int, "Number of accessions in both."]
    estimated_from: Annotated[str, "snps, or phenotypes where the scans have too few SNPs in common."]
    estimate: Annotated[float, "Correlation of their effects at SNPs without an effect."]
    correlation: Annotated[float, "The correlation that was used."]


class MetaSummary(OfRun):
    """One row per result of `meta` and test."""

    test: Annotated[str, "fixed, random or heterogeneity."]
    n_scans: Annotated[int, "Number of scans combined."]
    n_accessions: Annotated[int, "Number of different accessions in them."]
    n_snps: Annotated[int, "Number of SNPs tested."]
    lambda_gc: Annotated[float, "Genomic inflation: the median χ², or Q, divided by its expectation."]
    bonferroni_p: Annotated[float, "alpha / n_snps."]
    suggestive_p: Annotated[float, "1 / n_snps."]
    fdr_p: Annotated[float, "The p-value at which the FDR is alpha; null if no SNP passes."]


TABLES: dict[str, type] = {
    "meta_results": Combined,
    "meta_leads": MetaLead,
    "meta_effects": ScanEffect,
    "meta_correlations": ScanCorrelation,
    "meta_summary": MetaSummary,
}
