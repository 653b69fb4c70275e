"""The tables of `stability`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class StabilitySlope(OfRun):
    """One row per result and accession: its regression on the index of its environments."""

    accession: Annotated[str, "Name of the accession."]
    n_environments: Annotated[int, "Environments in its regression or, without a slope, those with a BLUE."]
    mean: Annotated[float, "Mean of its BLUEs, adjusted for the main effects of its environments."]
    slope: Annotated[float, "Finlay-Wilkinson slope: its change per unit of the index. The average is 1."]
    slope_se: Annotated[float, "Standard error of the slope, from the accession's own deviations."]
    slope_p: Annotated[float, "Two-sided t test that the slope is 1, not adjusted for multiple testing."]
    intercept: Annotated[float, "Value of its line in the average environment, in trait units."]
    r_squared: Annotated[float, "Share of the variation of its BLUEs that the line explains."]
    deviation_ms: Annotated[float, "Mean square of the deviations from its line, in squared trait units."]
    deviation_variance: Annotated[float, "Eberhart and Russell's s²d: deviation_ms less error, if known."]
    deviation_p: Annotated[float, "F test of deviation_ms against the error of its BLUEs, if known."]
    ecovalence: Annotated[float, "Wricke's sum of its squared interactions; grows with n_environments."]
    shukla_variance: Annotated[float, "Shukla's stability variance, including error; it can be negative."]
    lowest_effect: Annotated[float, "Lowest effect among its environments, where its line starts."]
    highest_effect: Annotated[float, "Highest effect among its environments."]
    problem: Annotated[str, "Why the slope or its standard error is null."]


class StabilityEnvironment(OfRun):
    """One row per result and environment in the regressions."""

    environment: Annotated[str, "The environment, as in `blues`."]
    effect: Annotated[float, "The index: its distance from the average environment, in trait units."]
    mean: Annotated[float, "The effect plus the mean of all accessions."]
    n_accessions: Annotated[int, "Number of its accessions in the regressions."]


class StabilitySummary(OfRun):
    """One row per result of `stability`."""

    index_method: Annotated[str, "The index that was fitted: additive or joint."]
    n_accessions: Annotated[int, "Number of accessions with a slope."]
    n_environments: Annotated[int, "Number of environments in the regressions."]
    share_filled: Annotated[float, "Share of the cells of that table that have a BLUE."]
    unit: Annotated[str, "Unit of the trait, if known."]
    better: Annotated[str, "Which values are better, higher or lower, if known."]


TABLES: dict[str, type] = {
    "stability_slopes": StabilitySlope,
    "stability_environments": StabilityEnvironment,
    "stability_summary": StabilitySummary,
}
