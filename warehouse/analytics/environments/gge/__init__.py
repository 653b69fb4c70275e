"""Declares `warehouse run gge`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Show which accession wins where, in a GGE biplot.",
    examples=("--trait yield --year 2023 --year 2024 --scale",),
    needs=("three trials",),
    guide=Guide(
        heading="Which accession wins where (GGE)",
        reading="The accession at a corner of the polygon is predicted to win in the environments of its "
        "sector; trust that only as far as the two axes explain the variation.",
    ),
)
