"""The exclusions and the named lists of accessions that users make."""

from __future__ import annotations

import datetime
from typing import Annotated


class Exclusion:
    """One row per exclusion and item that it excludes. A null column matches everything.

    A row with a sample concerns genotypes, and any other row concerns measurements.
    """

    exclusion_id: Annotated[int, "Number of the exclusion."]
    trial_name: Annotated[str, "The trial concerned. Its location, year and season must match exactly."]
    location: Annotated[str, "Location of the trial."]
    year: Annotated[int, "Year of the trial."]
    season: Annotated[str, "Season of the trial."]
    plot_id: Annotated[int, "The plot concerned."]
    trait: Annotated[str, "The trait concerned."]
    unit: Annotated[str, "The plant or subplot concerned."]
    date: Annotated[datetime.date, "The day of the measurement concerned."]
    is_exact: Annotated[bool, "Whether a null unit or date matches only measurements without one."]
    accession: Annotated[str, "The accession concerned."]
    dataset: Annotated[str, "The dataset concerned."]
    sample: Annotated[str, "The sample concerned."]
    scope: Annotated[str, "A description of the excluded data."]
    reason: Annotated[str, "The reason given."]
    decided_at: Annotated[datetime.datetime, "When the decision was made, in UTC."]
    revision: Annotated[int, "Increases when the plots get new ids; the highest revision applies."]


class Restoration:
    """One row per exclusion whose data was restored."""

    exclusion_id: Annotated[int, "Number of the exclusion."]
    restored_at: Annotated[datetime.datetime, "When the data was restored, in UTC."]


class ListMember:
    """One row per version of an accession list and member. A dropped list has one row with no accession."""

    list_id: Annotated[int, "Number of the version; the highest one of a list applies."]
    list: Annotated[str, "Name of the list, which --accessions takes."]
    accession: Annotated[str, "Name of the accession."]
    origin: Annotated[str, "The query or file that the list was made from."]
    made_at: Annotated[datetime.datetime, "When the list was made, in UTC."]


TABLES: dict[str, type] = {"exclusions": Exclusion, "restorations": Restoration, "list_members": ListMember}
