"""Declares `warehouse run mantel`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Test whether stored distances agree.",
    examples=("--distance gower --distance ibs",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="Agreement of distances (Mantel)",
        reading="An r near 1 means that two distances tell the same story, and one near 0 that neither can "
        "stand in for the other, however small the p-value.",
        hidden_tables=("mantel_bins",),
    ),
)
