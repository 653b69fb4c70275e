"""The tables of `ancestry`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Ancestry(OfJointRun):
    """One row per result, accession and ancestral population, for the chosen number of populations."""

    accession: Annotated[str, "The accession."]
    population: Annotated[int, "The population, from 1, in order of falling total ancestry."]
    proportion: Annotated[float, "Share of the accession's genome from it; an accession's sum to 1."]
    group_name: Annotated[str, "The accession's group under --by; null without one."]


class AncestryFit(OfJointRun):
    """One row per result of `ancestry` and number of populations tried."""

    k: Annotated[int, "Number of populations."]
    cv_error: Annotated[float, "Mean squared error of masked calls, as dosage / ploidy; null if K was given."]
    cv_se: Annotated[float, "Standard error, over SNPs, of its difference from the lowest cv_error."]
    is_chosen: Annotated[bool, "Whether `ancestries` is of this K."]
    n_snps: Annotated[int, "SNPs used, after filters and thinning."]


TABLES: dict[str, type] = {"ancestries": Ancestry, "ancestry_fits": AncestryFit}
