"""Declares `warehouse run permute`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Find a scan's significance threshold by permutations that respect kinship.",
    examples=("--trait hcn",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="Thresholds by permutation",
        reading="Scans of shuffled data show how high a peak gets by chance alone; a peak above this "
        "threshold is significant across the whole genome.",
        open_tables=("permute_summary", "permute_results"),
        has_further_loci=True,
    ),
)
