"""The tables of `kinship`. Only the matrices are stored; the view in kinships.sql lists their pairs."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Kinship(OfJointRun):
    """One row per result and ordered pair of accessions: each pair twice, and each accession with itself."""

    metric: Annotated[str, "vanraden, standardized, pedigree or single-step."]
    accession_1: Annotated[str, "One accession."]
    accession_2: Annotated[str, "The other accession, or the same."]
    kinship: Annotated[float, "Additive relationship: in diploids, 1 + F with itself."]


class KinshipMatrix(OfJointRun):
    """One row per result and accession: the upper triangle of `kinships`, in compact form."""

    metric: Annotated[str, "vanraden, standardized, pedigree or single-step."]
    accession: Annotated[str, "The accession."]
    position: Annotated[int, "Its row in the matrix, from 1, in the order of names."]
    kinships: Annotated[list[float], "Its relationship to itself, then to each accession after it."]


class Inbreeding(OfJointRun):
    """One row per result of `kinship` and accession."""

    metric: Annotated[str, "vanraden, standardized, pedigree or single-step."]
    accession: Annotated[str, "The accession."]
    inbreeding: Annotated[
        float, "F = (kinship with itself - 1) / (ploidy - 1). By markers it can be negative."
    ]
    ploidy: Annotated[int, "The ploidy that F assumes; null if the calls differ in ploidy."]
    source: Annotated[str, "What relates the accession to others: markers, pedigree or both."]


TABLES: dict[str, type] = {"kinships": Kinship, "kinship_matrices": KinshipMatrix, "inbreeding": Inbreeding}
