"""Declares `warehouse run kasp`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Write a KASP order sheet, with flanks and masked neighbours.",
    examples=("--trait hcn --variant S16_773999",),
    needs=("genotypes", "genome"),
    has_plots=False,
    guide=Guide(
        heading="KASP orders",
        reading="Each row is a marker to order, with its two alleles in brackets; one with warnings is "
        "likelier to fail in the laboratory.",
    ),
)
