"""Declares `warehouse run prune`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Make a named set of SNPs in low LD, which analyses take as --snps.",
    examples=("--name thin",),
    needs=("genotypes",),
    has_plots=False,
    guide=Guide(
        heading="Pruned SNP sets",
        reading="These SNPs are only weakly correlated with their neighbours, so that no stretch of the "
        "genome counts many times in an analysis that uses the set.",
    ),
)
