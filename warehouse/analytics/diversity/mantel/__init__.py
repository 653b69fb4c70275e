"""Declares `warehouse run mantel`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Test whether stored distances agree.",
    examples=("--distance gower --distance ibs",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="Agreement of distances (Mantel)",
        reading="An r near 1 means that two distances agree. An r near 0 means that neither can replace "
        "the other, however small the p-value is.",
        hidden_tables=("mantel_bins",),
    ),
)
