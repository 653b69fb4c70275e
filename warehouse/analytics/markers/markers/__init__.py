"""Declares `warehouse run markers`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Describe the markers, by chromosome and by group.",
    examples=("--by country",),
    needs=("genotypes",),
    default_study_needs=("genotypes",),
    guide=Guide(
        heading="Markers",
        reading="Markers should cover every chromosome without long gaps; many rare alleles, or more "
        "heterozygotes than expected, can point to errors of calling.",
        comes_first=True,
    ),
)
