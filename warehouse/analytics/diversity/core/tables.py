"""The tables of `core`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class CoreAccession(OfJointRun):
    """One row per result and accession that the core collection was chosen from."""

    accession: Annotated[str, "The accession."]
    is_entry: Annotated[bool, "Whether it is in the core."]
    is_required: Annotated[bool, "Whether --include required it."]
    nearest_entry: Annotated[str, "The closest entry other than itself."]
    distance: Annotated[float, "The distance to that entry."]
    axis_1: Annotated[float, "First principal coordinate of the distances."]
    axis_2: Annotated[float, "Second principal coordinate."]


class CoreMeasure(OfJointRun):
    """One row per result and measure of diversity: the core against 1,000 random sets of its size."""

    measure: Annotated[
        str,
        "entry_to_nearest_entry, entry_to_entry or accession_to_nearest_entry, which are mean distances; "
        "or allele_coverage, the share of alleles held.",
    ]
    metric: Annotated[str, "The kind of distance."]
    better: Annotated[str, "Which direction is better: higher or lower."]
    is_objective: Annotated[bool, "Whether the search optimized it."]
    core: Annotated[float, "Its value in the core."]
    random_mean: Annotated[float, "Its mean in the random sets, which hold the required entries too."]
    random_low: Annotated[float, "Its 1st percentile in the random sets."]
    random_high: Annotated[float, "Its 99th percentile in the random sets."]
    share_beaten: Annotated[float, "Share of the random sets that are strictly worse than the core."]


TABLES: dict[str, type] = {"core_accessions": CoreAccession, "core_measures": CoreMeasure}
