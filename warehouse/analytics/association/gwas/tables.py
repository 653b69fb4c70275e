"""The tables of `gwas`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class OfVariant(OfRun):
    dataset: Annotated[str, "Name of the genotype dataset."]
    variant_id: Annotated[int, "The variant's number, as in `variants`."]
    variant: Annotated[str, "The variant's name, as in `variants`."]


class Association(OfVariant):
    """One row per result and tested SNP."""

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
    z_score: Annotated[float, "The signed normal deviate of p_value; not effect / se for a calibrated trait."]
    fdr: Annotated[float, "Benjamini-Hochberg adjusted p-value."]
    variance_explained: Annotated[float, "effect² × variance of the coded SNP / variance of the phenotype."]
    untested_reason: Annotated[str, "Why the SNP has no effect and no p-value; otherwise null."]


class Stepwise:
    step: Annotated[int, "The order in which the leads were chosen; 1 is the strongest."]
    conditional_p_value: Annotated[
        float, "The SNP's test with the earlier leads as covariates, and with the kinship of all SNPs."
    ]
    conditional_neg_log10_p: Annotated[float, "-log10 of conditional_p_value."]


class Clump(Association):
    threshold: Annotated[
        str, "The first threshold that the SNP passes given the earlier leads: bonferroni, fdr or suggestive."
    ]
    n_snps: Annotated[int, "Number of SNPs in the clump, the lead included."]
    start_pos: Annotated[int, "Position of the clump's first SNP."]
    end_pos: Annotated[int, "Position of the clump's last SNP."]


class Lead(Stepwise, Clump):
    """One row per result and independent locus: a SNP that passes a threshold given the stronger leads."""

    joint_variance_explained: Annotated[
        float, "Share of the phenotype's variance that this lead and the earlier ones explain together."
    ]


class ClassMean(OfVariant):
    """One row per result, lead SNP and genotype: the plain mean of the phenotype."""

    dosage: Annotated[int, "Copies of the ALT allele."]
    genotype: Annotated[str, "The alleles, such as A/G."]
    n_accessions: Annotated[int, "Number of analysed accessions with this genotype."]
    mean_value: Annotated[float, "Their mean phenotype, not adjusted for kinship or covariates."]


class ScanTotals:
    weighted: Annotated[bool, "Whether accessions had unequal weights, by the precision of their values."]
    calibration: Annotated[
        str, "What the p-values used for a trait that is not normal: rank, saddlepoint, both or none."
    ]
    n_loci: Annotated[int, "Number of leads that pass Bonferroni's threshold or the FDR."]
    loci_variance_explained: Annotated[float, "Share of the phenotype's variance that they explain together."]


class GwasModel(OfRun):
    dataset: Annotated[str, "Name of the genotype dataset."]
    model: Annotated[str, "mixed or linear."]
    loco: Annotated[bool, "Whether each chromosome really was left out of its own kinship."]
    phenotype: Annotated[str, "What was tested: deregressed, blup, blue, mean, value or class."]
    coding: Annotated[str, "How genotypes were coded."]
    dosages: Annotated[str, "GT for called genotypes, DS for imputed dosages."]
    n_accessions: Annotated[int, "Number of accessions analysed."]
    n_snps: Annotated[int, "Number of SNPs with a p-value."]
    marker_h2: Annotated[float, "Share of the phenotype's variance that the kinship of all SNPs explains."]
    lambda_gc: Annotated[float, "Genomic inflation: the median χ² over its expectation."]
    bonferroni_p: Annotated[float, "alpha / n_snps."]
    suggestive_p: Annotated[float, "1 / n_snps."]
    fdr_p: Annotated[float, "alpha × (SNPs whose FDR is at most alpha) / n_snps; null if there are none."]


class GwasSummary(ScanTotals, GwasModel):
    """One row per result of `gwas`: the model, its fit and its thresholds."""


class GwasPhenotype(OfRun):
    """One row per result and analysed accession: what entered the scan."""

    accession: Annotated[str, "Name of the accession."]
    sample: Annotated[str, "The sample that stood for it."]
    value: Annotated[float, "Its phenotype."]


class GwasWeight(OfRun):
    """One row per result of `gwas` and analysed accession, if precision was known and used."""

    accession: Annotated[str, "Name of the accession."]
    error_variance: Annotated[float, "Error variance of its phenotype, in squared trait units."]
    weight: Annotated[float, "The mean residual variance of the scan over the accession's own."]


TABLES: dict[str, type] = {
    "gwas_results": Association,
    "gwas_leads": Lead,
    "gwas_class_means": ClassMean,
    "gwas_summary": GwasSummary,
    "gwas_phenotypes": GwasPhenotype,
    "gwas_weights": GwasWeight,
}
