"""The tables of `parentage`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Parentage(OfJointRun):
    """One row per result, genotyped accession with a recorded parent, and side of its pedigree."""

    accession: Annotated[str, "The offspring."]
    role: Annotated[str, "female or male."]
    parent: Annotated[str, "The recorded parent; null if only the other is recorded."]
    verdict: Annotated[str, "consistent, doubtful, rejected or untested."]
    reason: Annotated[str, "The reason for the verdict; null if it is consistent."]
    n_snps: Annotated[int, "SNPs called in both offspring and parent."]
    n_errors: Annotated[int, "Number of these SNPs at which they are opposite homozygotes."]
    error_rate: Annotated[float, "n_errors over n_snps."]
    max_error: Annotated[float, "Highest error_rate of a consistent parent; a trio may have three times it."]
    trio_snps: Annotated[int, "SNPs called in the offspring and either parent; null unless both are typed."]
    trio_errors: Annotated[int, "Mendelian errors of the offspring with both recorded parents."]
    trio_rate: Annotated[float, "trio_errors over trio_snps."]
    likeliest: Annotated[str, "The accession that fits best in this parent's place; null if none fits."]
    likeliest_rate: Annotated[float, "Its error_rate."]
    likeliest_trio_rate: Annotated[float, "Its trio_rate with the other parent; null if it was judged alone."]
    n_fitting: Annotated[int, "Number of accessions that fit as this parent; null if there was no search."]


class ParentageBin(OfJointRun):
    """One row per result and interval of error rate, over random pairs that are not recorded as close kin."""

    low: Annotated[float, "Start of the interval, inclusive."]
    high: Annotated[float, "End of the interval."]
    n_pairs: Annotated[int, "Number of pairs."]


TABLES: dict[str, type] = {"parentage": Parentage, "parentage_histogram": ParentageBin}
