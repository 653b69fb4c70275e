"""Declares `warehouse run blup`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Predict each accession's genetic value from its plots.",
    examples=(
        "--trait hcn",
        '--trait hcn --name years --formula "y ~ year + (1|accession)"',
        '--trait hcn --name sites --formula "y ~ trial + us(location|accession)" --residual "by(trial)"',
    ),
    needs=("plots",),
    default_study_needs=("plots",),
    scale_view="blup_summary",
    guide=Guide(
        heading="Genetic values (BLUPs)",
        reading="A BLUP is how far above or below the mean an accession is expected to be, in the trait's "
        "units; trust it more the nearer its reliability is to 1.",
        comes_first=True,
        open_tables=("blup_summary", "blups"),
        hidden_tables=("field_residuals", "check_covariances", "cohort_errors"),
        orders={
            "blups": Order(
                "blup", descending=True, kept="the furthest from the mean, either way", by_size=True
            )
        },
        sheets=("blup_summary",),
    ),
)
