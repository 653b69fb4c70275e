"""The tables of `duplicates`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Duplicate(OfJointRun):
    """One row per result and genotyped accession: its group of identical clones, if it has one."""

    accession: Annotated[str, "The accession."]
    duplicate_group: Annotated[int, "Number of its group, from 1 for the largest; null without a duplicate."]
    representative: Annotated[str, "The accession that represents it in the unique panel; it may be itself."]
    is_kept: Annotated[bool, "Whether it is in the unique panel."]
    distance: Annotated[float, "IBS distance to its representative."]
    n_snps: Annotated[int, "SNPs called in both it and its representative."]
    nearest_other: Annotated[str, "The closest accession outside its group; null if none can be compared."]
    nearest_distance: Annotated[float, "IBS distance to that accession."]
    threshold: Annotated[float, "Highest distance within a group; null if the distances show no gap."]


class DuplicateBin(OfJointRun):
    """One row per result and interval of IBS distance: a histogram for checking the threshold."""

    low: Annotated[float, "Start of the interval, inclusive."]
    high: Annotated[float, "End of the interval."]
    n_pairs: Annotated[int, "Pairs of different accessions."]
    n_repeats: Annotated[int, "Further samples of an accession, each compared with the one that is used."]


class NearestAccession(OfJointRun):
    """One row per result, accession and each of the five accessions closest to it."""

    accession: Annotated[str, "The accession."]
    relative: Annotated[str, "One of the closest."]
    distance: Annotated[float, "IBS distance between the two."]


TABLES: dict[str, type] = {
    "duplicates": Duplicate,
    "duplicate_histogram": DuplicateBin,
    "nearest_accessions": NearestAccession,
}
