"""The tables of `fst`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class FstSummary(OfJointRun):
    """One row per result and pair of groups, and one for all groups."""

    group_1: Annotated[str, "One group; null in the row of all groups."]
    group_2: Annotated[str, "The other group; null in the row of all groups."]
    n_accessions: Annotated[int, "Number of accessions in these groups."]
    n_snps: Annotated[int, "Number of SNPs that have an Fst."]
    weighted_fst: Annotated[float, "Variance among groups over total variance, each summed over SNPs."]
    mean_fst: Annotated[float, "Mean of the SNPs' Fst."]
    n_informative: Annotated[int, "SNPs in informative_snps; null unless two groups reach min_calls."]


class FstSnp(OfJointRun):
    """One row per result and SNP."""

    variant_id: Annotated[int, "The SNP, as in `variants`."]
    variant: Annotated[str, "Its name."]
    chrom: Annotated[str, "Its chromosome."]
    pos: Annotated[int, "Its position."]
    n_called: Annotated[int, "Number of accessions with a call."]
    fst: Annotated[float, "Weir and Cockerham's Fst among the groups with calls; null if they are too few."]


class FstWindow(OfJointRun):
    """One row per result and window that holds a SNP: Fst among all groups."""

    chrom: Annotated[str, "The chromosome."]
    start_pos: Annotated[int, "First base."]
    end_pos: Annotated[int, "Last base."]
    n_snps: Annotated[int, "Number of SNPs that have an Fst."]
    weighted_fst: Annotated[float, "Variance among groups over total variance, each summed over SNPs."]
    mean_fst: Annotated[float, "Mean of the SNPs' Fst."]


class AmovaRow(OfJointRun):
    """One row per result and source of molecular variance."""

    source: Annotated[str, "among groups, within groups, or total."]
    df: Annotated[int, "Degrees of freedom."]
    sum_of_squares: Annotated[float, "Of dosage / ploidy, over all SNPs."]
    variance: Annotated[float, "The variance component; it can be negative among groups."]
    share: Annotated[float, "Its share of the total. Among groups, this is Phi."]
    p_value: Annotated[float, "From permuting accessions among groups; only in the row among groups."]


class InformativeSnp(OfJointRun):
    """One row per result, pair of groups and SNP that is fixed, or nearly, for different alleles in them."""

    group_1: Annotated[str, "One group."]
    group_2: Annotated[str, "The other group."]
    variant_id: Annotated[int, "The SNP, as in `variants`."]
    variant: Annotated[str, "Its name."]
    chrom: Annotated[str, "Its chromosome."]
    pos: Annotated[int, "Its position."]
    alt_frequency_1: Annotated[float, "Frequency of the ALT allele in group_1."]
    alt_frequency_2: Annotated[float, "Frequency of the ALT allele in group_2."]
    is_fixed: Annotated[bool, "Whether the groups share no allele."]


TABLES: dict[str, type] = {
    "fst_summary": FstSummary,
    "fst_snps": FstSnp,
    "fst_windows": FstWindow,
    "amova": AmovaRow,
    "informative_snps": InformativeSnp,
}
