"""The tables of `kinship`. Only the matrices are stored; the view in kinships.sql lists their pairs."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Kinship(OfJointRun):
    """One row per result and ordered pair of accessions: each pair twice, and each accession with itself."""

    metric: Annotated[str, "vanraden or standardized."]
    accession_1: Annotated[str, "One accession."]
    accession_2: Annotated[str, "The other accession, or the same."]
    kinship: Annotated[float, "Genomic relationship: about 1 + F with itself, and 0 for the average pair."]


class KinshipMatrix(OfJointRun):
    """One row per result and accession: the upper triangle of `kinships`, in compact form."""

    metric: Annotated[str, "vanraden or standardized."]
    accession: Annotated[str, "The accession."]
    position: Annotated[int, "Its row in the matrix, from 1, in the order of names."]
    kinships: Annotated[list[float], "Its relationship to itself, then to each accession after it."]


TABLES: dict[str, type] = {"kinships": Kinship, "kinship_matrices": KinshipMatrix}
