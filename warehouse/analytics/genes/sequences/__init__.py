"""Declares `warehouse run sequences`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Spell out each accession's coding sequence and protein for a gene.",
    examples=("--gene Manes.16G007900 --trait hcn",),
    needs=("genotypes", "genes", "genome"),
    guide=Guide(
        heading="Alleles of a gene",
        reading="Accessions are grouped by their sequence of the gene; the groups' trait means are not "
        "corrected for kinship, so family can explain a difference too.",
    ),
)
