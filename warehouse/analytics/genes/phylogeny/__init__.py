"""Declares `warehouse run phylogeny`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Align alleles or homologues, and build their trees.",
    examples=("--gene Manes.16G007900",),
    needs=("genes", "genome", "proteins"),
    guide=Guide(
        heading="Gene trees",
        reading="Sequences joined by short branches are alike; distrust a branch whose support is low.",
    ),
)
