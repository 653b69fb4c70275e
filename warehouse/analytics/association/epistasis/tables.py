"""The tables of `epistasis`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfModel
from warehouse.schema.tables.runs import OfRun


class OfPair(OfRun):
    pair: Annotated[int, "The pair's rank by p-value, from 1."]
    variant_1: Annotated[str, "Name of the SNP that comes first in `variants`."]
    variant_2: Annotated[str, "Name of the other SNP."]


class Pair(OfPair):
    """One row per result and stored pair of SNPs: those with the lowest p-values of interaction."""

    dataset: Annotated[str, "Name of the genotype dataset."]
    variant_id_1: Annotated[int, "The first SNP's number, as in `variants`."]
    variant_id_2: Annotated[int, "The second SNP's number."]
    chrom_1: Annotated[str, "The first SNP's chromosome."]
    pos_1: Annotated[int, "Its position; null if it has none."]
    chrom_2: Annotated[str, "The second SNP's chromosome."]
    pos_2: Annotated[int, "Its position; null if it has none."]
    effect_allele_1: Annotated[str, "The allele that the first SNP's dosage counts: always ALT."]
    effect_allele_2: Annotated[str, "The allele that the second SNP's dosage counts: always ALT."]
    effect: Annotated[float, "Change in one allele's effect per copy of the other allele, in trait units."]
    se: Annotated[float, "Standard error of the effect."]
    p_value: Annotated[float, "t-test of the product, not adjusted for multiple testing; 0 if it underflows."]
    neg_log10_p: Annotated[float, "-log10 of the p-value, exact also where the p-value underflows."]
    fdr: Annotated[float, "Benjamini-Hochberg over all tested pairs; an upper bound unless fdr_is_exact."]
    threshold: Annotated[str, "The first threshold that the pair passes: bonferroni, fdr or null."]
    caution: Annotated[str, "A reason for doubt: single loci, one accession, unequal variances or linked."]
    clump: Annotated[int, "Number shared by pairs that tag the same two loci; null for the weakest pairs."]
    is_lead: Annotated[bool, "Whether the pair is the lead of its clump."]
    neg_log10_p_1: Annotated[float, "-log10 p of the first SNP alone; null if the covariates explain it."]
    neg_log10_p_2: Annotated[float, "-log10 p of the second SNP alone; null if the covariates explain it."]
    r2: Annotated[float, "Squared correlation of the two dosages, with missing calls at the mean."]
    smallest_class: Annotated[int, "Size of the smallest of the four classes of low and high dosages."]
    adjusted_neg_log10_p: Annotated[
        float, "-log10 p given the strongest single loci and both SNPs' dominance; null if collinear."
    ]
    leave_one_neg_log10_p: Annotated[
        float, "The lowest -log10 p when one accession is left out; null if no test is then possible."
    ]
    robust_neg_log10_p: Annotated[float, "-log10 p with a sandwich standard error, if that is larger."]


class PairClassMean(OfPair):
    """One row per result, leading pair and two-locus genotype: the plain mean of the phenotype."""

    dosage_1: Annotated[int, "Copies of the first SNP's ALT allele."]
    dosage_2: Annotated[int, "Copies of the second SNP's ALT allele."]
    genotype_1: Annotated[str, "The first SNP's alleles, such as A/G."]
    genotype_2: Annotated[str, "The second SNP's alleles."]
    n_accessions: Annotated[int, "Number of analysed accessions with both genotypes."]
    mean_value: Annotated[float, "Their mean phenotype, not adjusted for kinship or covariates."]
    se: Annotated[float, "Standard error of that mean; null for one accession."]


class EpistasisSummary(OfModel):
    """One row per result of `epistasis`: what was searched, and its thresholds."""

    n_pairs: Annotated[int, "Number of pairs chosen."]
    n_tested: Annotated[int, "Pairs with enough accessions in each class; used for the thresholds."]
    n_refitted: Annotated[int, "Pairs that passed the screen and were fitted exactly; null without a screen."]
    n_stored: Annotated[int, "Number of rows in epistasis_pairs."]
    complete_to_p: Annotated[float, "All pairs with a p-value under this are stored."]
    bonferroni_p: Annotated[float, "alpha / n_tested."]
    n_bonferroni: Annotated[int, "Number of pairs known to pass bonferroni_p."]
    n_fdr: Annotated[int, "Number of pairs known to have an FDR of at most alpha."]
    fdr_is_exact: Annotated[bool, "Whether the p-values of all tested pairs entered the FDR."]
    lambda_gc: Annotated[float, "Genomic inflation of all pairs or a random sample; null under 100 pairs."]
    weighted: Annotated[bool, "Whether accessions were weighted by the precision of their values."]
    calibration: Annotated[str, "As in `gwas_summary`."]


TABLES: dict[str, type] = {
    "epistasis_pairs": Pair,
    "epistasis_class_means": PairClassMean,
    "epistasis_summary": EpistasisSummary,
}
