"""The tables of `gwas`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import Association, Lead, OfVariant, ScanTotals
from warehouse.schema.tables.runs import OfRun


class ClassMean(OfVariant):
    """One row per result, lead SNP and genotype: the plain mean of the phenotype."""

    dosage: Annotated[int, "Copies of the ALT allele."]
    genotype: Annotated[str, "The alleles, such as A/G."]
    n_accessions: Annotated[int, "Number of analysed accessions with this genotype."]
    mean_value: Annotated[float, "Their mean phenotype, not adjusted for kinship or covariates."]


class GwasModel(OfRun):
    dataset: Annotated[str, "Name of the genotype dataset."]
    model: Annotated[str, "mixed or linear."]
    loco: Annotated[bool, "Whether the kinship left out the chromosome of the tested SNP."]
    phenotype: Annotated[str, "What was tested: deregressed, blup, blue, mean, value or class."]
    coding: Annotated[str, "How genotypes were coded."]
    dosages: Annotated[str, "GT for called genotypes, DS for imputed dosages."]
    n_accessions: Annotated[int, "Number of accessions analysed."]
    n_snps: Annotated[int, "Number of SNPs with a p-value."]
    marker_h2: Annotated[float, "Share of the phenotype's variance that the kinship of all SNPs explains."]


class GwasSummary(ScanTotals, GwasModel):
    """One row per result of `gwas`: the model, its fit and its thresholds."""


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
    "gwas_results": Association,
    "gwas_leads": Lead,
    "gwas_class_means": ClassMean,
    "gwas_summary": GwasSummary,
    "gwas_phenotypes": GwasPhenotype,
    "gwas_weights": GwasWeight,
}
