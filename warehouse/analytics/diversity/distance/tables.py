"""The tables of `distance`. Only the matrices are stored; the view in distances.sql lists their pairs."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Distance(OfJointRun):
    """One row per result and ordered pair of different accessions, so each pair comes twice."""

    metric: Annotated[str, "The kind of distance."]
    accession_1: Annotated[str, "One accession."]
    accession_2: Annotated[str, "The other accession."]
    distance: Annotated[float, "The distance between them; null if they share nothing to compare."]


class DistanceMatrix(OfJointRun):
    """One row per result and accession: the upper triangle of `distances`, in compact form."""

    metric: Annotated[str, "The kind of distance."]
    accession: Annotated[str, "The accession."]
    position: Annotated[int, "Its row in the matrix, from 1, in the order of names."]
    distances: Annotated[list[float], "Its distance to each accession after it; NaN if unknown."]


TABLES: dict[str, type] = {"distances": Distance, "distance_matrices": DistanceMatrix}
