"""The tables of `gain`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class Gain(OfRun):
    """One row per result and trend: the change of a trait per year."""

    trend: Annotated[str, "genetic, by accessions' year of origin; non-genetic, by year of trial; or total."]
    slope: Annotated[float, "Trait units per year."]
    se: Annotated[float, "Its standard error."]
    low: Annotated[float, "Lower end of its 95% confidence interval."]
    high: Annotated[float, "Upper end of its 95% confidence interval."]
    p_value: Annotated[float, "Two-sided t test of no trend, on n_years - 2 degrees of freedom."]
    percent: Annotated[float, "The slope as a percentage of the baseline; null unless that is positive."]
    baseline: Annotated[float, "Fitted value of the oldest cohort in the first year, at an average location."]
    n_years: Annotated[int, "Number of years of origin or of trial; for the total, the smaller of the two."]
    n_accessions: Annotated[int, "Number of accessions in the genetic trend, which excludes checks."]
    formula: Annotated[str, "The model that was fitted."]
    origin: Annotated[str, "Column that gave the years of origin; null if the first trial's year was used."]


class GainYear(OfRun):
    """One row per result, trend and year: the points that the genetic and non-genetic trends go through."""

    trend: Annotated[str, "genetic or non-genetic."]
    year: Annotated[int, "Year of origin for the genetic trend, and of trial for the non-genetic one."]
    mean_value: Annotated[float, "Mean of the year's accessions or trials, adjusted for the other effects."]
    fitted: Annotated[float, "The trend line in this year."]
    n_means: Annotated[int, "Number of accessions, or of trials, in the mean."]


TABLES: dict[str, type] = {"gains": Gain, "gain_years": GainYear}
