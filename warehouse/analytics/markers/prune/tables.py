"""The table of `prune`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class SnpSet(OfJointRun):
    """One row per result and SNP that pruning kept. Analyses take the result's name as --snps."""

    dataset: Annotated[str, "The genotype dataset."]
    variant_id: Annotated[int, "The SNP, as in `variants`."]
    variant: Annotated[str, "Its name."]
    chrom: Annotated[str, "Its chromosome."]
    pos: Annotated[int, "Its position."]


TABLES: dict[str, type] = {"snp_sets": SnpSet}
