"""The tables of `permute`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfVariant
from warehouse.schema.tables.runs import OfRun


class AdjustedTest(OfVariant):
    """One row per result of `permute` and SNP that its scan tested."""

    chrom: Annotated[str, "Chromosome or scaffold."]
    pos: Annotated[int, "Position; null if the SNP has none."]
    neg_log10_p: Annotated[float, "-log10 of the scan's p-value, as in `gwas_results`."]
    family_wise_p: Annotated[
        float, "(1 + permutations whose best SNP is at least as strong) / (1 + permutations)."
    ]
    is_significant: Annotated[bool, "Whether family_wise_p is at most alpha."]
    is_lead: Annotated[bool, "Whether the SNP is in `gwas_leads`."]


class NullMaximum(OfRun):
    """One row per result of `permute` and permutation."""

    permutation: Annotated[int, "Number of the permutation, from 1."]
    neg_log10_p: Annotated[float, "The highest -log10 p in the scan of the permuted trait."]


class PermuteSummary(OfRun):
    """One row per result of `permute`: the genome-wide threshold of a scan."""

    gwas_name: Annotated[str, "Name of the result of `gwas`."]
    model: Annotated[str, "The scan's model: mixed or linear."]
    loco: Annotated[bool, "Whether the kinship left out the chromosome of the tested SNP."]
    n_accessions: Annotated[int, "Number of accessions analysed."]
    n_snps: Annotated[int, "Number of SNPs with a p-value."]
    marker_h2: Annotated[float, "Share of the null traits' variance that the kinship of all SNPs explains."]
    n_permutations: Annotated[int, "Number of permutations."]
    alpha: Annotated[float, "The family-wise error rate that the threshold allows."]
    threshold_p: Annotated[float, "A SNP with a smaller p-value is significant."]
    threshold_neg_log10_p: Annotated[float, "-log10 of threshold_p."]
    threshold_low: Annotated[float, "Lower end of its 95% interval; null with too few permutations."]
    threshold_high: Annotated[float, "Upper end of its 95% interval; null with too few permutations."]
    bonferroni_p: Annotated[float, "alpha / n_snps."]
    effective_tests: Annotated[float, "alpha / threshold_p; above n_snps where the scan is inflated."]
    n_significant: Annotated[int, "Number of significant SNPs."]


TABLES: dict[str, type] = {
    "permute_results": AdjustedTest,
    "permute_maxima": NullMaximum,
    "permute_summary": PermuteSummary,
}
