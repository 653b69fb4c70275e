"""Declares `warehouse run predict`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Predict breeding values from markers or a pedigree, with their accuracy.",
    examples=("--trait dm --leave-trial-out", "--trait dm --relationship both"),
    needs=("relationships", "traits"),
    default_study_needs=("both", "numbers"),
    scale_view="prediction_summary",
    guide=Guide(
        heading="Genomic predictions",
        reading="A breeding value (GEBV) is predicted from markers or relatives, also for accessions never "
        "grown; the predictive ability says how well that worked for accessions left out of training.",
        open_tables=("prediction_summary", "breeding_values"),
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
