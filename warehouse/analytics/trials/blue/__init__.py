"""Declares `warehouse run blue`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Estimate each accession's mean, in each environment and across them.",
    examples=("--trait yield --two-stage",),
    needs=("plots",),
    default_study_needs=("plots",),
    scale_view="blue_summary",
    guide=Guide(
        heading="Adjusted means (BLUEs)",
        reading="A BLUE is an accession's mean corrected for the trial design; it is not shrunk, so an "
        "extreme one that is based on few plots may be due to chance.",
        hidden_tables=("blue_field_residuals",),
        orders={
            "blues": Order(
                "environment",
                descending=False,
                kept="the means across environments first, then by environment",
            )
        },
    ),
)
