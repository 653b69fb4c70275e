"""The tables of `farmcpu`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import Clump, JointShare, ScanTotals, SnpTest, ZScore
from warehouse.schema.tables.runs import OfRun


class Modelled:
    is_pseudo_qtn: Annotated[bool, "Whether the SNP was a covariate in the tests of all others."]


class FarmcpuAssociation(ZScore, Modelled, SnpTest):
    """One row per result of `farmcpu` and SNP, tested with the pseudo-QTNs as covariates."""


class FarmcpuLead(JointShare, ZScore, Modelled, Clump, SnpTest):
    """One row per result of `farmcpu` and independent locus, chosen as in `gwas_leads`."""


class FarmcpuModel(OfRun):
    dataset: Annotated[str, "Name of the genotype dataset."]
    phenotype: Annotated[str, "What was tested: deregressed, blup, blue, mean, value or class."]
    dosages: Annotated[str, "GT for called genotypes, DS for imputed dosages."]
    n_accessions: Annotated[int, "Number of accessions analysed."]
    n_snps: Annotated[int, "Number of SNPs with a p-value."]
    n_pseudo_qtns: Annotated[int, "Number of SNPs fitted as covariates."]
    n_rounds: Annotated[int, "Number of scans made; 1 if no SNP was strong enough to become a covariate."]
    converged: Annotated[bool, "False if the pseudo-QTNs were still changing after --max-rounds."]


class FarmcpuSummary(ScanTotals, FarmcpuModel):
    """One row per result of `farmcpu`: the model, its fit and its thresholds."""

    inflation: Annotated[float, "The factor, at least 1, that divided t² of all SNPs but the pseudo-QTNs."]


class FarmcpuWeight(OfRun):
    """One row per result of `farmcpu` and analysed accession, if the scan was weighted."""

    accession: Annotated[str, "Name of the accession."]
    weight: Annotated[float, "The scan's mean residual variance divided by that of the accession."]


TABLES: dict[str, type] = {
    "farmcpu_results": FarmcpuAssociation,
    "farmcpu_leads": FarmcpuLead,
    "farmcpu_summary": FarmcpuSummary,
    "farmcpu_weights": FarmcpuWeight,
}
