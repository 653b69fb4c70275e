"""Declares `warehouse run ancestry`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Estimate admixture proportions, and how many populations there are.",
    examples=("--k 3 --by country",),
    needs=("genotypes",),
    guide=Guide(
        heading="Ancestry",
        reading="Each bar is an accession, coloured by the share of its genome from each ancestral "
        "population; a bar of several colours suggests admixture.",
    ),
)
