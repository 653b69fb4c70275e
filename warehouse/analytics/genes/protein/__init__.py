"""Declares `warehouse run protein`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Draw a protein's membrane segments, conservation and mutations, and predict ΔΔG.",
    examples=("--gene Manes.16G007900 --homologues mate", "--gene Manes.16G007900 --mutation F22Y"),
    needs=("genes", "genome", "proteins"),
    guide=Guide(
        heading="Proteins",
        reading="A mutation is likelier to matter where the residue is conserved among homologues, or lies "
        "in a membrane segment. A negative predicted ΔΔG destabilises the protein. It is a rough guide: "
        "in cross-validation, r is 0.40 for the built-in model and 0.53 for the default ESM-2, with errors "
        "of 1.6 and 1.5 kcal/mol. Membrane proteins were not in training.",
    ),
)
