"""The tables of `partition`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfModel
from warehouse.schema.tables.runs import OfRun


class Part(OfRun):
    """One row per result and part of the genome, and one for the residual."""

    part: Annotated[str, "A chromosome, region, variant or named part; rest for the other SNPs; or residual."]
    position: Annotated[int, "The part's order in the model, from 1."]
    n_snps: Annotated[int, "Number of its SNPs; null for the residual."]
    snp_share: Annotated[float, "Its share of the SNPs: the expected genetic_share if all SNPs are alike."]
    variance: Annotated[float, "REML estimate, in squared trait units."]
    se: Annotated[float, "Its standard error; all standard errors are null where the variance is zero."]
    share: Annotated[float, "Its share of all the variances, the residual included."]
    share_se: Annotated[float, "Standard error of that share."]
    genetic_share: Annotated[float, "Its share of the parts' variances; null if all are zero."]
    genetic_share_se: Annotated[float, "Standard error of that share."]
    lrt: Annotated[float, "Likelihood ratio statistic (REML) against the model without the part."]
    p_value: Annotated[float, "Test of zero variance, from an equal mixture of χ² with 0 and 1 df."]


class PartitionSummary(OfModel):
    """One row per result of `partition`."""

    n_parts: Annotated[int, "Number of kinship matrices."]
    parts_h2: Annotated[float, "Share of the variance that the parts explain together."]
    parts_h2_se: Annotated[float, "Its standard error; null where that share is 0 or 1."]
    lrt: Annotated[float, "Likelihood ratio statistic (REML) against one kinship; null for one part."]
    p_value: Annotated[float, "Test of equal variance per SNP in all parts: χ² with n_parts - 1 df."]
    weighted: Annotated[bool, "Whether accessions were weighted by the precision of their values."]


TABLES: dict[str, type] = {"partition_components": Part, "partition_summary": PartitionSummary}
