"""Declares `warehouse run tree`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Build a neighbour-joining tree.",
    examples=("--distance ibs --by country",),
    needs=("genotypes",),
    guide=Guide(
        heading="Neighbour-joining tree",
        reading="The length of the path between two accessions stands for their distance; the order of the "
        "tips means nothing.",
    ),
)
