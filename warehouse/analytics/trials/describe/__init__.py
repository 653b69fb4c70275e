"""Declares `warehouse run describe`."""

from warehouse.schema.declaration import Declaration, Flagged, Guide, Order

DECLARATION = Declaration(
    summary="Describe a trait's values by trial, and flag outliers.",
    examples=("--trait yield",),
    needs=("numbers",),
    default_study_needs=("numbers",),
    outlier_view="outliers",
    guide=Guide(
        heading="Trait values and outliers",
        reading="The plots show how values spread overall and in each trial; check flagged values against "
        "the field book, as all but impossible ones stay in every analysis until they are excluded.",
        titles={"descriptives": "Statistics by trial"},
        orders={"outliers": Order("score", descending=True, kept="the most extreme", by_size=True)},
        sheets=("outliers",),
        flagged=Flagged("outliers", "verdict != 'unreplicated'", "plot value", "flagged as outlying"),
    ),
)
