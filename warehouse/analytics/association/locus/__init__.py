"""Declares `warehouse run locus`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Look closely at hits: LD, genotype means, credible sets and carriers.",
    examples=("--trait hcn --better lower",),
    needs=("genotypes", "traits"),
    default_study_needs=("both", "numbers", "mapped"),
    guide=Guide(
        heading="Loci in detail",
        reading="SNPs in strong LD with the lead mark the stretch that probably holds the cause; the "
        "genotype plots show what each allele goes with.",
    ),
)
