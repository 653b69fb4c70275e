"""Declares `warehouse run gain`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Estimate genetic gain by year.",
    examples=("--trait yield --first-year 2015",),
    needs=("years",),
    guide=Guide(
        heading="Genetic gain",
        reading="The slope is the change per year in the trait's units; if its interval includes zero, the "
        "data do not show a trend.",
    ),
)
