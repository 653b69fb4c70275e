"""Declares `warehouse run locus`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Look closely at hits: LD, effects, credible sets, haplotypes and carriers.",
    examples=("--trait hcn --better lower", "--trait hcn --scan meta"),
    needs=("genotypes", "traits"),
    default_study_needs=("both", "numbers", "mapped"),
    guide=Guide(
        heading="Loci in detail",
        reading="Each credible set probably holds one cause, or the SNPs that mark it best; the genotype "
        "and haplotype plots show what each allele goes with.",
        titles={"locus_sets": "Credible sets"},
    ),
)
