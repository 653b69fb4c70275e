"""The tables of `ammi`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfBiplot, OfCore
from warehouse.schema.tables.runs import OfRun


class AmmiScore(OfBiplot):
    """One row per result and accession, and one per result and environment: its interaction scores."""

    ipc1: Annotated[float, "Score on the first axis: singular vector times the root of the singular value."]
    ipc2: Annotated[float, "Score on the second axis; null if the interaction has none."]
    ipc3: Annotated[float, "Score on the third axis; null if the interaction has none."]
    stability_value: Annotated[float, "An accession's AMMI stability value (Purchase); lower is more stable."]


class AmmiSource(OfRun):
    """One row per result and source of variation in the table of BLUEs."""

    position: Annotated[int, "Place of the row in the table, from 1."]
    source: Annotated[str, "environment, accession, interaction, its axes IPC1... and residual, or error."]
    df: Annotated[int, "Degrees of freedom; Gollob's for an axis."]
    sum_of_squares: Annotated[float, "Sum of squares of the BLUEs, not multiplied by the replicates."]
    mean_square: Annotated[float, "sum_of_squares / df; for error, the mean error variance of a BLUE."]
    share: Annotated[float, "Share of the interaction's sum of squares."]
    f_value: Annotated[float, "mean_square / error mean square; null for main effects or unknown error."]
    p_value: Annotated[float, "P-value of the F test. An axis is compared with the largest axis of noise."]


class AmmiSummary(OfCore):
    """One row per result of `ammi`."""

    ipc1_share: Annotated[float, "Share of the interaction's sum of squares on the first axis."]
    ipc2_share: Annotated[float, "Share on the second axis."]


TABLES: dict[str, type] = {"ammi_scores": AmmiScore, "ammi_anova": AmmiSource, "ammi_summary": AmmiSummary}
