"""The options of `exclude`."""

from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The data to exclude. It must match all the options that are given."""

    trial: Annotated[str | None, "The measurements of this trial."] = None
    plot: Annotated[str | None, "The measurements of the plot with this id."] = None
    trait: Annotated[str | None, "The measurements of this trait."] = None
    accession: Annotated[str | None, "The measurements of this accession."] = None
    date: Annotated[str | None, "The measurements of this day, as 2024-03-31."] = None
    sample: Annotated[tuple[str, ...], "A genotyped sample; repeat for several."] = ()
    dataset: Annotated[str | None, "The sample's dataset, if several have it."] = None
    sql: Annotated[str | None, "A query that returns plot_id and trait, or dataset and sample."] = None
    outliers: Annotated[bool, "The outliers found by `run describe`, within --trait and --trial."] = False
    name: Annotated[str | None, "With --outliers: the name of the result of `describe`."] = None
