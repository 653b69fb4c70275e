"""Declares `warehouse run partition`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Split genetic variance among chromosomes, regions or sets of SNPs.",
    examples=("--trait hcn --region 14 --region 16",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="Variance by part of the genome",
        reading="A part that explains much more of the variance than its share of the SNPs probably holds "
        "large loci; mind the standard errors.",
    ),
)
