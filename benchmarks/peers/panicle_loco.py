"""LOCO scan of each trait in phenotypes.tsv against genotypes.bed, without likelihood-ratio refinement.

Traits with the same accessions are scanned together, as in PANICLE's own pipeline. Given a lowest MAF as the
argument, each such group keeps the SNPs that reach it among its accessions.
"""

import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from panicle.association.mlm_loco import PANICLE_MLM_LOCO_MULTI
from panicle.data.loaders import load_genotype_file

all_genotypes, accessions, all_snps = load_genotype_file("genotypes.bed", "plink", precompute_alleles=False)
phenotypes = pd.read_csv("phenotypes.tsv", sep="\t", index_col="accession").loc[accessions]
groups = defaultdict(list)
for trait, values in phenotypes.items():
    groups[tuple(np.flatnonzero(values.notna()))].append(trait)


def scan_together(rows, traits):
    genotypes, snps = all_genotypes, all_snps
    if len(rows) < len(accessions):
        genotypes = genotypes.subset_individuals(rows, precompute_alleles=False, materialize=True)
    if sys.argv[1:]:
        copies = genotypes.to_numpy(copy=False).sum(axis=0, dtype=np.int32)
        is_common = np.minimum(copies, 2 * len(rows) - copies) / (2 * len(rows)) >= float(sys.argv[1])
        genotypes = genotypes.subset_markers(is_common, precompute_alleles=False)
        snps = snps.subset_markers(is_common)
    # PANICLE_MLM_LOCO is this same call with one trait.
    scans = PANICLE_MLM_LOCO_MULTI(
        phenotypes[traits].to_numpy(np.float64)[rows],
        genotypes,
        snps,
        trait_names=traits,
        maxLine=5000,
        cpu=int(os.environ["CORES"]),
        lrt_refinement=False,
        verbose=False,
    )
    return snps.marker_ids.tolist(), scans


# Lines are formatted directly, to keep the cost of pandas' to_csv out of the time.
with Path("results.tsv").open("w", encoding="utf-8") as file:
    file.write("trait\tvariant\teffect\tse\tp\n")
    for rows, traits in groups.items():
        variants, scans = scan_together(list(rows), traits)
        for trait, scan in scans.items():
            tests = zip(variants, scan.effects.tolist(), scan.se.tolist(), scan.pvalues.tolist(), strict=True)
            file.writelines(
                f"{trait}\t{variant}\t{b:.6g}\t{se:.6g}\t{p:.6g}\n" for variant, b, se, p in tests
            )
