"""The tables of `map`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OfLayer(OfJointRun):
    layer: Annotated[str, "What is mapped: a trait, a SNP or two, the name of an ancestry, or the --by."]
    kind: Annotated[
        str,
        "allele, genotype, ancestry, group or origin; for a trait, blup, deregressed, blue, mean or value.",
    ]
    category: Annotated[str, "The counted allele, genotype, ancestral population or group; null for a trait."]


class MapPoint(OfLayer):
    """One row per result, layer and accession; for ancestry, also per population."""

    accession: Annotated[str, "The accession."]
    value: Annotated[float, "The trait's value, or its share of the allele or population; else null."]
    group_name: Annotated[str, "Its group under --by, or by default the name of its country."]
    country: Annotated[str, "ISO 3166 alpha-3 code of its stated country or, without one, of its point's."]
    latitude: Annotated[float, "Decimal degrees; null if it has no place."]
    longitude: Annotated[float, "Decimal degrees; null if it has no place."]
    placed_by: Annotated[str, "coordinates, or country if the point only represents the country."]
    problem: Annotated[str, "Why its coordinates are in doubt; null if they are not."]


class MapGroup(OfLayer):
    """One row per result, layer, category and group: means, allele frequencies and shares of classes."""

    group_name: Annotated[str, "The group under --by, or by default the country."]
    n_accessions: Annotated[int, "The group's accessions that have a value in this layer."]
    mean: Annotated[float, "Mean of the trait or ancestry, or frequency of the allele or genotype."]
    se: Annotated[float, "Its standard error, from the spread of the accessions; null for one accession."]


class MapCell(OfLayer):
    """One row per result, layer and cell of a surface. Only the leading category of a cell is stored."""

    latitude: Annotated[float, "The cell's centre, in decimal degrees."]
    longitude: Annotated[float, "The cell's centre, in decimal degrees."]
    value: Annotated[float, "The smoothed value, or the smoothed share of the category."]
    cell_degrees: Annotated[float, "The cell's side."]
    bandwidth_km: Annotated[float, "Standard deviation of the Gaussian kernel."]
    cv_r2: Annotated[float, "Share of the variance between sites predicted when each is left out."]


TABLES: dict[str, type] = {"map_points": MapPoint, "map_groups": MapGroup, "map_surfaces": MapCell}
