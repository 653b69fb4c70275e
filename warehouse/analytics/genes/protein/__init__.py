"""Declares `warehouse run protein`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Draw a protein's membrane segments, conservation and mutations.",
    examples=("--gene Manes.16G007900 --homologues mate",),
    needs=("genes", "genome", "proteins"),
    guide=Guide(
        heading="Proteins",
        reading="A mutation is likelier to matter where the residue is conserved among homologues, or lies "
        "in a membrane segment.",
    ),
)
