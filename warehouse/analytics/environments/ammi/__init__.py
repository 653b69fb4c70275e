"""Declares `warehouse run ammi`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Split the interaction of accessions and environments into axes.",
    examples=("--trait yield",),
    needs=("three trials",),
    guide=Guide(
        heading="Interaction with environments (AMMI)",
        reading="Accessions near zero on the interaction axes are stable. An accession that lies in the "
        "direction of an environment has higher values there than its mean suggests.",
    ),
)
