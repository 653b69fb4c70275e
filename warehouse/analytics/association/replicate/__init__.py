"""Declares `warehouse run replicate`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Test one scan's hits in another, and stack their Manhattan plots.",
    examples=("--trait hcn --gwas-name brazil --other-name africa",),
    needs=("genotypes", "traits", "two trials"),
    guide=Guide(
        heading="Replication",
        reading="A hit is confirmed if another scan finds it with an effect in the same direction; that "
        "counts for less if the two scans share accessions.",
        hidden_tables=("replication_tracks",),
    ),
)
