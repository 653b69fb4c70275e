"""Declares `warehouse run kinship`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Compute the relationship of each pair of accessions, from markers or a pedigree.",
    examples=("", "--relationship pedigree"),
    needs=("relationships",),
    guide=Guide(
        heading="Kinship",
        reading="Kinship is near 0.5 for full sibs and 1 for identical clones, and up to twice that among "
        "inbred lines. It is 0 for an average pair by markers, and for unrelated founders by pedigree.",
        hidden_tables=("kinship_matrices",),
        pairs={"kinships": ("kinship", "max_by")},
    ),
)
