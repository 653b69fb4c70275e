"""The tables of `gge`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfBiplot, OfCore


class GgeScore(OfBiplot):
    """One row per result and accession, and one per result and environment: its biplot scores."""

    pc1: Annotated[float, "Score on the first axis, with the run's partition of the singular values."]
    pc2: Annotated[float, "Score on the second axis."]
    mean_score: Annotated[float, "An accession's position on the average-environment axis; tracks its mean."]
    instability: Annotated[float, "Its signed distance from that axis; near zero is stable."]
    share_shown: Annotated[float, "Share of an environment's variation that the two axes show."]
    winner: Annotated[str, "The accession that the two axes predict to be best in an environment."]
    observed_winner: Annotated[str, "The core's accession with the best BLUE there; ties go to the first."]


class GgeSummary(OfCore):
    """One row per result of `gge`."""

    pc1_share: Annotated[float, "Share of the G + G×E sum of squares on the first axis."]
    pc2_share: Annotated[float, "Share on the second axis."]
    mean_correlation: Annotated[float, "Correlation of mean_score with the means of the decomposed table."]
    better: Annotated[str, "Which values were taken to win: higher or lower."]


TABLES: dict[str, type] = {"gge_scores": GgeScore, "gge_summary": GgeSummary}
