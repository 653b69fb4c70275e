"""Declares `warehouse run kinship`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Compute the genomic relationship of each pair of accessions.",
    examples=("",),
    needs=("genotypes",),
    guide=Guide(
        heading="Kinship",
        reading="Kinship is about 0 for an average pair of this panel; it is near 0.5 for full sibs and 1 "
        "for identical clones, and up to twice that among inbred lines.",
        hidden_tables=("kinship_matrices",),
        pairs={"kinships": ("kinship", "max_by")},
    ),
)
