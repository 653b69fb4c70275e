"""Declares `warehouse run predict`."""

from warehouse.schema.declaration import Declaration, Flagged, Guide, Order

DECLARATION = Declaration(
    summary="Predict breeding values from markers and pedigrees, with their accuracy.",
    examples=("--trait dm --leave-year-out", "--trait dm --dominance", "--together yield --together dm"),
    needs=("relationships", "traits"),
    default_study_needs=("relatives", "numbers"),
    scale_view="prediction_summary",
    guide=Guide(
        heading="Genomic predictions",
        reading="A breeding value (GEBV) is predicted from markers or relatives, also for accessions never "
        "grown; the predictive ability says how well that worked for accessions left out of training.",
        open_tables=("prediction_summary", "prediction_track_record", "breeding_values"),
        titles={"prediction_track_record": "How well earlier predictions did"},
        flagged=Flagged(
            "prediction_track_record", "falls_short", "earlier prediction", "did worse than claimed"
        ),
        orders={
            "breeding_values": Order(
                "gebv", descending=True, kept="the furthest from the mean, either way", by_size=True
            ),
            "marker_effects": Order(
                "effect", descending=True, kept="the largest effects, either way", by_size=True
            ),
        },
    ),
)
