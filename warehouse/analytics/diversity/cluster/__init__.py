"""Declares `warehouse run cluster`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Cluster accessions, and compare distances and linkages.",
    examples=("--data joint --linkage ward --k 3",),
    needs=("genotypes", "traits"),
    default_study_needs=("genotypes",),
    guide=Guide(
        heading="Clusters",
        reading="Accessions that join early in the tree are alike; a silhouette near 1 means a clear "
        "cluster, and one near 0 that the division is arbitrary.",
        hidden_tables=("cluster_blocks",),
        sheets=("clusters",),
    ),
)
