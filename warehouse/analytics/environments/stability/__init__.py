"""Declares `warehouse run stability`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Regress each accession on its environments (Finlay-Wilkinson).",
    examples=("--trait yield",),
    needs=("three trials",),
    default_study_needs=("three trials",),
    guide=Guide(
        heading="Stability",
        reading="An accession with a slope above 1 responds more than most to the environment, and one with "
        "a slope below 1 changes less; judge the slope together with the mean.",
    ),
)
