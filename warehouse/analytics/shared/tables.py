"""Row classes that the tables of several analyses extend."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class OfParameter(OfRun):
    term: Annotated[str, "The random term as in the formula, `field trend` or `residual`."]
    parameter: Annotated[
        str,
        "variance, covariance, correlation, row_correlation or col_correlation; for fa() also loading, "
        "specific_variance and share_explained.",
    ]
    level_1: Annotated[str, "The environment, trait or slope that it belongs to; null if it is of all."]
    level_2: Annotated[str, "The other level of a covariance or correlation, or the factor of a loading."]
    estimate: Annotated[float, "REML estimate; null for a correlation with a level that has no variance."]
    se: Annotated[float, "Standard error, from the average information; null at a bound."]
    at_bound: Annotated[bool, "Whether the estimate is at a limit, such as a variance of zero."]


class OfWaldTest(OfRun):
    position: Annotated[int, "From 1. Each term is tested after those with a lower position."]
    term: Annotated[str, "The fixed term."]
    df: Annotated[int, "Its degrees of freedom; 0 if earlier terms absorb it."]
    denominator_df: Annotated[float, "Satterthwaite's degrees of freedom of the error."]
    f_value: Annotated[float, "The Wald statistic, divided by df."]
    p_value: Annotated[float, "P-value from the F distribution."]


class OfFieldResidual(OfRun):
    trial: Annotated[str, "Name of the trial."]
    plot_id: Annotated[int, "The plot, as in `plots`."]
    accession: Annotated[str, "Name of the accession."]
    part: Annotated[int, "Part of the field, from 1; a trial has several if its rows and columns restart."]
    row: Annotated[int, "Row of the plot."]
    col: Annotated[int, "Column of the plot."]
    trend: Annotated[float, "The predicted field trend; without a nugget, all of the residual."]
    residual: Annotated[float, "The value less the effects of the formula's terms. It includes the trend."]


class OfVariant(OfRun):
    dataset: Annotated[str, "Name of the genotype dataset."]
    variant_id: Annotated[int, "The variant's number, as in `variants`."]
    variant: Annotated[str, "The variant's name, as in `variants`."]


class SnpTest(OfVariant):
    chrom: Annotated[str, "Chromosome or scaffold."]
    pos: Annotated[int, "Position; null if the SNP has none."]
    effect_allele: Annotated[str, "The allele that the effect refers to: always ALT."]
    other_allele: Annotated[str, "The other allele: always REF."]
    effect_allele_frequency: Annotated[float, "Frequency of the effect allele among the analysed accessions."]
    n_called: Annotated[int, "Number of analysed accessions with a call."]
    effect: Annotated[float, "Trait units per copy of the effect allele, or per unit of another coding."]
    se: Annotated[float, "Standard error of the effect."]
    p_value: Annotated[
        float,
        "Wald test, with the summary's `calibration`; not adjusted for multiple testing; 0 if it underflows.",
    ]
    neg_log10_p: Annotated[float, "-log10 of the p-value, exact also where the p-value underflows."]
    fdr: Annotated[float, "Benjamini-Hochberg adjusted p-value."]
    variance_explained: Annotated[float, "effect² × variance of the coded SNP / variance of the phenotype."]
    untested_reason: Annotated[str, "Why the SNP has no effect and no p-value; otherwise null."]


class ZScore:
    z_score: Annotated[float, "The signed normal deviate of p_value; not effect / se for a calibrated trait."]


class Association(ZScore, SnpTest):
    """One row per result and tested SNP."""


class Stepwise:
    step: Annotated[int, "The order in which the leads were chosen; 1 is the strongest."]
    conditional_p_value: Annotated[float, "P-value given the earlier leads and the kinship of all SNPs."]
    conditional_neg_log10_p: Annotated[float, "-log10 of conditional_p_value."]


class Clump:
    threshold: Annotated[
        str, "The first threshold that the SNP passes given the earlier leads: bonferroni, fdr or suggestive."
    ]
    n_snps: Annotated[int, "Number of SNPs in the clump, the lead included."]
    start_pos: Annotated[int, "Position of the clump's first SNP."]
    end_pos: Annotated[int, "Position of the clump's last SNP."]


class JointShare(Stepwise):
    joint_variance_explained: Annotated[float, "Share of variance explained by this and all earlier leads."]


class Lead(JointShare, ZScore, Clump, SnpTest):
    """One row per result and independent locus: a SNP that passes a threshold given the stronger leads."""


class OfModel(OfRun):
    dataset: Annotated[str, "Name of the genotype dataset."]
    phenotype: Annotated[str, "What was analysed: deregressed, blup, blue, mean or value."]
    dosages: Annotated[str, "GT for called genotypes, DS for imputed dosages."]
    n_accessions: Annotated[int, "Number of accessions analysed."]
    n_snps: Annotated[int, "Number of SNPs analysed."]
    marker_h2: Annotated[float, "Share of the phenotype's variance that one kinship of all SNPs explains."]


class OfBiplot(OfRun):
    accession: Annotated[str, "Name of the accession; null in an environment's row."]
    environment: Annotated[str, "The environment, as in `blues`; null in an accession's row."]
    mean: Annotated[float, "Mean of its cells in the analysed table, including imputed ones, in trait units."]
    n_imputed: Annotated[int, "Number of its cells that were imputed."]
    problem: Annotated[str, "Why it was left out."]


class OfCore(OfRun):
    n_accessions: Annotated[int, "Number of accessions in the analysed table (the core)."]
    n_environments: Annotated[int, "Number of environments in the analysed table."]
    share_imputed: Annotated[float, "Share of the table's cells that were imputed."]
    unit: Annotated[str, "Unit of the trait, if known."]


class ScanTotals:
    lambda_gc: Annotated[
        float, "Genomic inflation: the median χ² divided by its expected value; additive in `auto` scans."
    ]
    bonferroni_p: Annotated[float, "alpha / n_snps, or alpha / effective_tests if the summary has that."]
    suggestive_p: Annotated[float, "1 / n_snps."]
    fdr_p: Annotated[float, "alpha × (SNPs whose FDR is at most alpha) / n_snps; null if there are none."]
    weighted: Annotated[bool, "Whether accessions had unequal weights, by the precision of their values."]
    calibration: Annotated[str, "Calibration of p-values for non-normality: rank, saddlepoint, both or none."]
    n_loci: Annotated[int, "Number of leads that pass Bonferroni's threshold or the FDR."]
    loci_variance_explained: Annotated[float, "Share of the phenotype's variance that these leads explain."]
