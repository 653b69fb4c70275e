"""Declares `warehouse run diversity`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Compute Shannon's, Simpson's and Pielou's indices by group.",
    examples=("--by country",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="Diversity indices",
        reading="Higher Shannon and Simpson indices mean more diversity, and a Pielou index near 1 that the "
        "classes are equally common.",
    ),
)
