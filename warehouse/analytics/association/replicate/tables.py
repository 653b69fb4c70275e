"""The tables of `replicate`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfVariant
from warehouse.schema.tables.runs import OfRun


class Replication(OfVariant):
    """One row per result of `replicate`, hit, and scan in which it was looked up."""

    chrom: Annotated[str, "Chromosome or scaffold of the hit."]
    pos: Annotated[int, "Its position; null if it has none."]
    effect_allele: Annotated[str, "The allele that both effects refer to: the hit's ALT."]
    hit_effect: Annotated[float, "The effect in the scan that found the hit."]
    hit_neg_log10_p: Annotated[float, "-log10 of its p-value there."]
    scan: Annotated[str, "The other scan's trait, and its name in brackets unless that is `default`."]
    n_shared: Annotated[int, "Number of accessions in both scans. Above 0, they are not independent."]
    verdict: Annotated[str, "replicated, nearby, opposite, not replicated, or untested."]
    effect_allele_frequency: Annotated[float, "Frequency of the effect allele in the other scan."]
    effect: Annotated[float, "The same variant's effect there; null if it was not tested or not matched."]
    se: Annotated[float, "Its standard error."]
    p_value: Annotated[float, "Its two-sided p-value."]
    adjusted_p: Annotated[float, "p_value × the number of hits, up to 1."]
    is_same_direction: Annotated[
        bool, "Whether the z-scores of the two scans have the same sign; null for a general coding."
    ]
    n_in_window: Annotated[int, "Number of SNPs that the other scan tested within --window-kb."]
    best_variant: Annotated[str, "The most significant of them, as named in its dataset."]
    best_pos: Annotated[int, "Its position."]
    best_p_value: Annotated[float, "Its p-value."]
    best_adjusted_p: Annotated[float, "best_p_value × n_in_window × the number of hits, up to 1."]
    best_r: Annotated[float, "Correlation of its dosage with the hit's; null if no dataset has both."]
    is_best_same_direction: Annotated[bool, "Whether its sign agrees, given best_r; null if |r| < 0.3."]


class ComparedScan(OfRun):
    """One row per result of `replicate` and scan."""

    place: Annotated[int, "0 for the scan that found the hits, then 1, 2... for the others."]
    scan: Annotated[str, "The scan, as in `replications`."]
    dataset: Annotated[str, "Its genotype dataset."]
    n_accessions: Annotated[int, "Number of accessions in it."]
    n_shared: Annotated[int, "Number of those that are also in the scan that found the hits."]
    n_snps: Annotated[int, "Number of SNPs that it tested."]
    lambda_gc: Annotated[float, "Its genomic inflation."]
    bonferroni_p: Annotated[float, "Its Bonferroni threshold."]
    suggestive_p: Annotated[float, "Its 1/n threshold."]
    fdr_p: Annotated[float, "Its FDR threshold; null if no SNP passes."]


class TrackPoint(OfRun):
    """One row per result of `replicate`, scan and plotted point. `gwas_results` has all the SNPs."""

    place: Annotated[int, "The scan, as in `replication_scans`."]
    variant_id: Annotated[int, "The variant's number, as in `variants`."]
    variant: Annotated[str, "Its name in the scan's dataset."]
    chrom: Annotated[str, "Chromosome or scaffold, as named in the first scan."]
    pos: Annotated[int, "Position; null if the SNP has none."]
    neg_log10_p: Annotated[float, "-log10 of the p-value."]
    rank: Annotated[int, "Its rank among all SNPs of the scan, from 1 for the best."]


TABLES: dict[str, type] = {
    "replications": Replication,
    "replication_scans": ComparedScan,
    "replication_tracks": TrackPoint,
}
