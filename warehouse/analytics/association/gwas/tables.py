"""The tables of `gwas`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import Association, Lead, OfVariant, ScanTotals
from warehouse.schema.tables.runs import OfRun


class Coded:
    coding: Annotated[str, "The gene action that was tested or, if several were, the one that fits best."]
    df: Annotated[int, "Degrees of freedom of that coding's test; above 1 only for the general codings."]
    coding_effect: Annotated[
        float,
        "With `auto`, the effect under the SNP's best coding, in the direction of ALT; null for the general "
        "codings. With those and with `auto`, `effect` is the additive one.",
    ]
    coding_se: Annotated[float, "Standard error of coding_effect."]
    additive_z_score: Annotated[float, "With `auto` or a general coding, z_score of the additive test alone."]


class GwasAssociation(Coded, Association):
    """One row per result and tested SNP."""


class GwasLead(Coded, Lead):
    """One row per result and independent locus: a SNP that passes a threshold given the stronger leads."""


class ClassMean(OfVariant):
    """One row per result, lead SNP and genotype: the plain mean of the phenotype."""

    dosage: Annotated[int, "Copies of the ALT allele."]
    genotype: Annotated[str, "The alleles, such as A/G."]
    n_accessions: Annotated[int, "Number of analysed accessions with this genotype."]
    mean_value: Annotated[float, "Their mean phenotype, not adjusted for kinship or covariates."]


class GwasModel(OfRun):
    dataset: Annotated[str, "Name of the genotype dataset."]
    model: Annotated[str, "mixed, linear or gwaspoly."]
    loco: Annotated[bool, "Whether the kinship left out the chromosome of the tested SNP."]
    phenotype: Annotated[str, "What was tested: deregressed, blup, blue, mean, value or class."]
    coding: Annotated[str, "How genotypes were coded; auto if every SNP was tested under several codings."]
    dosages: Annotated[str, "GT for called genotypes, DS for imputed dosages."]
    n_accessions: Annotated[int, "Number of accessions analysed."]
    n_snps: Annotated[int, "Number of SNPs with a p-value."]
    marker_h2: Annotated[float, "Share of the phenotype's variance that the kinship of all SNPs explains."]


class GwasSummary(ScanTotals, GwasModel):
    """One row per result of `gwas`: the model, its fit and its thresholds."""

    effective_tests: Annotated[float, "The number of independent tests, if Bonferroni's threshold used it."]


class GwasPhenotype(OfRun):
    """One row per result and analysed accession: the values that were scanned."""

    accession: Annotated[str, "Name of the accession."]
    sample: Annotated[str, "The genotyped sample that was used for it."]
    value: Annotated[float, "Its phenotype."]


class GwasWeight(OfRun):
    """One row per result of `gwas` and analysed accession, if precision was known and used."""

    accession: Annotated[str, "Name of the accession."]
    error_variance: Annotated[float, "Error variance of its phenotype, in squared trait units."]
    weight: Annotated[float, "The scan's mean residual variance divided by that of the accession."]


TABLES: dict[str, type] = {
    "gwas_results": GwasAssociation,
    "gwas_leads": GwasLead,
    "gwas_class_means": ClassMean,
    "gwas_summary": GwasSummary,
    "gwas_phenotypes": GwasPhenotype,
    "gwas_weights": GwasWeight,
}
