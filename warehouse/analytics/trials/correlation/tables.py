"""The table of `correlation`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class Correlation(OfJointRun):
    """One row per result and pair: two traits, or two environments of a trait. Each pair appears once."""

    kind: Annotated[str, "`traits` or `environments`."]
    trait_1: Annotated[str, "The first trait."]
    trait_2: Annotated[str, "The second trait; between environments, the same."]
    environment_1: Annotated[str, "The environment of the first values; null if they are across all."]
    environment_2: Annotated[str, "The environment of the second values; null if they are across all."]
    phenotype_1: Annotated[str, "What the first values are: blup, deregressed, blue, mean or value."]
    phenotype_2: Annotated[str, "What the second values are."]
    n: Annotated[int, "Number of accessions that have both values."]
    pearson: Annotated[float, "Pearson's correlation; null if there is a problem."]
    pearson_p: Annotated[float, "Its two-sided p-value; 0 if under 1e-308."]
    pearson_fdr: Annotated[float, "Benjamini-Hochberg, among the traits or one trait's environments."]
    spearman: Annotated[float, "Spearman's rank correlation; null if there is a problem."]
    spearman_p: Annotated[float, "Its two-sided p-value; 0 if under 1e-308."]
    spearman_fdr: Annotated[float, "Benjamini-Hochberg, among the traits or one trait's environments."]
    problem: Annotated[str, "Why the pair has no correlation."]


TABLES: dict[str, type] = {"correlations": Correlation}
