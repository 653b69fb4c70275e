"""Declares `warehouse run spatial`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Fit each trial's field trend, and map it before and after.",
    examples=("--trait yield",),
    needs=("field",),
    guide=Guide(
        heading="Field trends",
        reading="Patches in a field map come from the field, not the accessions; where heritability rises "
        "once the trend is fitted, the correction is worth using.",
        open_tables=("spatial_trials",),
    ),
)
