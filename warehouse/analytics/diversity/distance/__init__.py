"""Declares `warehouse run distance`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Compute distances between accessions, on traits, markers or both.",
    examples=("--metric gower",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="Distances",
        reading="The smaller the distance, the more alike two accessions are; blocks along the diagonal of "
        "the heat map are groups.",
        hidden_tables=("distance_matrices",),
        pairs={"distances": ("distance", "min_by")},
    ),
)
