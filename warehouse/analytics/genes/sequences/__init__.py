"""Declares `warehouse run sequences`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Derive each accession's coding sequence and protein for a gene.",
    examples=("--gene Manes.16G007900 --trait hcn",),
    needs=("genotypes", "genes", "genome"),
    guide=Guide(
        heading="Alleles of a gene",
        reading="Accessions are grouped by their sequence of the gene. The trait means are not corrected "
        "for kinship, so a difference between groups can also come from family structure.",
    ),
)
