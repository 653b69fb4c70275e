"""Declares `warehouse run correlation`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Correlate traits, and each trait's environments.",
    examples=("--trait yield --between environments",),
    needs=("numbers",),
    default_study_needs=("two traits",),
    guide=Guide(
        heading="Correlations",
        reading="Near +1 or −1, selecting for one trait tends to move the other; between environments, a "
        "low correlation means that they rank accessions differently.",
    ),
)
