"""The tables of `mantel`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OfTwoDistances(OfJointRun):
    distance_1: Annotated[str, "The name of one result of `distance`."]
    distance_2: Annotated[str, "The name of the other."]


class MantelTest(OfTwoDistances):
    """One row per result and pair of distances. Each pair comes once, in alphabetical order."""

    method: Annotated[str, "The correlation: pearson or spearman."]
    n_accessions: Annotated[int, "Number of accessions that have both distances."]
    r: Annotated[float, "Correlation over the pairs of accessions; null if there is a problem."]
    p_value: Annotated[float, "One-sided, for r > 0: (permutations that reach r + 1) / (permutations + 1)."]
    permutations: Annotated[int, "Number of permutations."]
    problem: Annotated[str, "Why there is no test."]


class MantelBin(OfTwoDistances):
    """One row per Mantel test and occupied bin of the two histograms that its plot shows."""

    kind: Annotated[str, "What is counted: `pairs` of accessions, or `permutations`."]
    x: Annotated[float, "The bin's middle: in the first distance, or in the permuted correlation."]
    y: Annotated[float, "The bin's middle in the second distance; null for permutations."]
    n: Annotated[int, "Number in the bin."]


TABLES: dict[str, type] = {"mantel_tests": MantelTest, "mantel_bins": MantelBin}
