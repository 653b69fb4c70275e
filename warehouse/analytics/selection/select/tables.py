"""The tables of `select`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Cross(OfJointRun):
    """One row per result and chosen cross."""

    rank: Annotated[int, "1 for the cross with the highest merit."]
    parent_1: Annotated[str, "The parent with the higher merit. Either may be the female."]
    parent_2: Annotated[str, "The other parent."]
    merit: Annotated[float, "Expected merit of the progeny: the mean of the parents'."]
    expected: Annotated[str, "Expected progeny mean of each trait, in its units. Numbers: `cross_values`."]
    relatedness: Annotated[float, "Coefficient of relationship: 0.5 for full sibs. Null if unknown."]
    relatedness_from: Annotated[str, "`markers` or `pedigree`, whichever is higher; null if it is unknown."]


class CrossValue(OfJointRun):
    """One row per result, chosen cross and trait of the index."""

    rank: Annotated[int, "The cross's rank, as in `crosses`."]
    parent_1: Annotated[str, "The parent with the higher merit."]
    parent_2: Annotated[str, "The other parent."]
    trait: Annotated[str, "Name of the trait."]
    expected: Annotated[float, "Mean of the parents' values, in trait units; null if one lacks it."]


class Parent(OfJointRun):
    """One row per result and candidate parent, ranked by the index."""

    rank: Annotated[int, "1 for the highest merit."]
    accession: Annotated[str, "Name of the accession."]
    merit: Annotated[float, "The index: the sum of weight * (value - mean) / divisor over `index_traits`."]
    reliability: Annotated[float, "Reliability of the merit, taking the traits as independent."]
    n_crosses: Annotated[int, "Number of the chosen crosses that it is a parent of."]
    expected: Annotated[str, "Its predicted value of each trait, in the trait's units."]


class IndexTrait(OfJointRun):
    """One row per result and trait of the index."""

    trait: Annotated[str, "Name of the trait."]
    source: Annotated[str, "The analysis that gave the values: `predict` or `blup`."]
    weight: Annotated[float, "Positive if higher values are wanted."]
    divisor: Annotated[float, "The trait's genetic standard deviation, or 1 on the raw scale."]
    mean: Annotated[float, "The trait's mean in the source, in trait units."]
    gain: Annotated[float, "Mean of the chosen crosses minus `mean`, in trait units."]


TABLES = {"crosses": Cross, "cross_values": CrossValue, "parents": Parent, "index_traits": IndexTrait}
