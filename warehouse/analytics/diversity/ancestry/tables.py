"""The tables of `ancestry`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Ancestry(OfJointRun):
    """One row per result, accession and ancestral population, for the chosen number of populations."""

    accession: Annotated[str, "The accession."]
    population: Annotated[int, "The population, numbered from 1 by descending total ancestry."]
    proportion: Annotated[float, "Share of the accession's genome that comes from the population."]
    group_name: Annotated[str, "The accession's group under --by; null without one."]


class AncestryFit(OfJointRun):
    """One row per result of `ancestry` and number of populations tried."""

    k: Annotated[int, "Number of populations."]
    cv_error: Annotated[float, "Mean squared error of masked calls, as dosage / ploidy; null if K was given."]
    cv_se: Annotated[float, "Standard error, over SNPs, of its difference from the lowest cv_error."]
    is_chosen: Annotated[bool, "Whether `ancestries` uses this K."]
    n_snps: Annotated[int, "SNPs used, after filters and thinning."]


TABLES: dict[str, type] = {"ancestries": Ancestry, "ancestry_fits": AncestryFit}
