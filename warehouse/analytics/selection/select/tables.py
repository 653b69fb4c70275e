"""The tables of `select`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Cross(OfJointRun):
    """One row per result and chosen cross."""

    rank: Annotated[int, "1 for the cross with the highest usefulness or, without that, merit."]
    parent_1: Annotated[str, "The parent with the higher merit."]
    parent_2: Annotated[str, "The other parent."]
    female: Annotated[str, "The parent to use as the female. Null without --females and --males: either."]
    male: Annotated[str, "The parent to use as the male. Null without --females and --males."]
    seeds: Annotated[int, "Number of seeds to raise from this cross."]
    merit: Annotated[float, "Expected merit of the progeny: the mean of the parents'."]
    sd: Annotated[float, "Standard deviation of the progeny's predicted merit. Null without marker effects."]
    usefulness: Annotated[float, "Expected merit of the selected progeny: merit + selection intensity * sd."]
    sd_from: Annotated[
        str, "Exact from `phase` or inbred `lines`; approximate from `dosages` or an `average`."
    ]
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
    sd: Annotated[float, "Standard deviation of the progeny's predicted values, in trait units."]


class Parent(OfJointRun):
    """One row per result and candidate parent, ranked by the index."""

    rank: Annotated[int, "1 for the highest merit."]
    accession: Annotated[str, "Name of the accession."]
    merit: Annotated[float, "The index: the sum of weight * (value - mean) / divisor over `index_traits`."]
    reliability: Annotated[float, "Reliability of the merit, allowing for the traits' correlations."]
    n_crosses: Annotated[int, "Number of the chosen crosses that it is a parent of."]
    contribution: Annotated[float, "Its share of the genes of all seeds. The contributions sum to 1."]
    caution: Annotated[str, "Why its merit is uncertain: a flagged value, or very little data. Else null."]
    expected: Annotated[str, "Its predicted value of each trait, in the trait's units."]


class IndexTrait(OfJointRun):
    """One row per result and trait of the index."""

    trait: Annotated[str, "Name of the trait."]
    source: Annotated[str, "The analysis that gave the values: `predict` or `blup`."]
    weight: Annotated[float, "Positive if higher values are wanted."]
    divisor: Annotated[float, "The trait's genetic standard deviation, or 1 on the raw scale."]
    mean: Annotated[float, "The trait's mean in the source, in trait units."]
    gain: Annotated[float, "Mean of all seeds of the chosen crosses minus `mean`, in trait units."]


class PlanFigures(OfJointRun):
    n_parents: Annotated[int, "Number of parents in the plan's crosses."]
    merit: Annotated[float, "Mean merit of all seeds."]
    usefulness: Annotated[float, "Mean usefulness of the crosses, weighted by their seeds."]
    inbreeding_rate: Annotated[float, "Share of the candidates' diversity that is lost. Null if unknown."]


class CrossingPlan(PlanFigures):
    """One row per result of `select`: the chosen plan as a whole."""

    n_crosses: Annotated[int, "Number of crosses."]
    n_seeds: Annotated[int, "Number of seeds of all crosses."]
    max_inbreeding_rate: Annotated[float, "The limit on inbreeding_rate; null if none applied."]
    relationship: Annotated[str, "What inbreeding_rate comes from: markers, pedigree or both."]
    selection_intensity: Annotated[float, "The intensity within crosses that --selected-share gives."]
    mapped_share: Annotated[float, "Share of the SNPs with effects that a genetic map placed."]


class AlternativePlan(PlanFigures):
    """One row per result and plan with equal seeds that another limit on inbreeding would give."""


TABLES = {
    "crosses": Cross,
    "cross_values": CrossValue,
    "parents": Parent,
    "index_traits": IndexTrait,
    "crossing_plans": CrossingPlan,
    "alternative_plans": AlternativePlan,
}
