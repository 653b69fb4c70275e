"""The tables of `advance`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Advancement(OfJointRun):
    """One row per result and candidate: whether it goes on to the next stage. Checks are not candidates."""

    rank: Annotated[int, "1 for the highest merit; null if it has no value that can be compared."]
    accession: Annotated[str, "Name of the accession."]
    decision: Annotated[str, "advance, retest or drop."]
    reason: Annotated[str, "The reason for the decision, in words."]
    caution: Annotated[str, "Why the merit is uncertain: a flagged value, or very little data."]
    merit: Annotated[float, "The index, from the mean of the checks or, without checks, of the candidates."]
    merit_se: Annotated[float, "Its standard error, if the means of cohorts and checks were known."]
    reliability: Annotated[float, "Reliability of the merit."]
    p_deserving: Annotated[
        float, "Probability that its true values meet every level and would earn it a place."
    ]
    adjusted_means: Annotated[str, "Each trait's mean and share of the checks. Numbers: `check_comparisons`."]
    is_advanced: Annotated[bool, "Whether the decision is advance."]


class CheckComparison(OfJointRun):
    """One row per result, trait, and candidate or check that has a value of it."""

    accession: Annotated[str, "Name of the accession."]
    trait: Annotated[str, "Name of the trait."]
    is_check: Annotated[bool, "Whether it is one of the checks that the others are compared with."]
    adjusted_mean: Annotated[float, "As in `blups`, from all the data, and on the scale of its model."]
    check_mean: Annotated[float, "Mean of the checks' adjusted means; null without checks."]
    percent_of_checks: Annotated[float, "In trait units; null for a score, or a trait with negative values."]
    se_difference: Annotated[float, "Standard error of adjusted_mean - check_mean, with their covariance."]
    p_better: Annotated[float, "Probability that it beats the mean of the checks; null without a direction."]
    p_level: Annotated[float, "Probability that it meets the trait's levels; null if there is none."]
    n_plots: Annotated[int, "Number of its plots of the trait, in all trials."]


class AdvancementTrait(OfJointRun):
    """One row per result and trait of the product profile."""

    trait: Annotated[str, "Name of the trait."]
    unit: Annotated[str, "Unit of the adjusted means, such as log(t/ha) if the model transforms the trait."]
    better: Annotated[str, "higher or lower, by the weight, the dictionary or the level; null if unknown."]
    weight: Annotated[float, "Its weight in the index, as given or as the desired gains imply."]
    divisor: Annotated[float, "The trait's genetic standard deviation, or 1 on the raw scale."]
    levels: Annotated[str, "Its culling levels."]
    minimum: Annotated[float, "The lowest adjusted mean that meets them."]
    maximum: Annotated[float, "The highest adjusted mean that meets them."]
    check_mean: Annotated[float, "Mean of the checks' adjusted means."]
    candidate_mean: Annotated[float, "Mean of the candidates' adjusted means."]
    advanced_mean: Annotated[float, "Mean of the adjusted means of those that advance."]


class AdvancementCheck(OfJointRun):
    """One row per result and check that the candidates are compared with."""

    accession: Annotated[str, "Name of the check."]
    merit: Annotated[float, "The index, as in `advancement`."]
    merit_se: Annotated[float, "Its standard error."]
    adjusted_means: Annotated[str, "Each trait's mean and share of the checks."]


class IndexValue(OfJointRun):
    """One row per result, weighted trait, and ranked candidate or check: what the merit is made of."""

    accession: Annotated[str, "Name of the accession."]
    trait: Annotated[str, "Name of the trait."]
    value: Annotated[float, "Its deviation from the trait's mean, predicted from all the weighted traits."]


TABLES: dict[str, type] = {
    "advancement": Advancement,
    "check_comparisons": CheckComparison,
    "advancement_traits": AdvancementTrait,
    "advancement_checks": AdvancementCheck,
    "index_values": IndexValue,
}
