"""Declares `warehouse run epistasis`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Test pairs of SNPs for interaction.",
    examples=("--trait hcn --variant S16_773999",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="Interactions between SNPs",
        reading="In a significant pair, the effect of one SNP depends on the genotype at the other; "
        "distrust pairs that carry a caution or rest on few accessions.",
        has_further_loci=True,
    ),
)
