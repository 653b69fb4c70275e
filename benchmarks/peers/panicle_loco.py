"""LOCO scan of each trait in phenotypes.tsv against genotypes.bed, without likelihood-ratio refinement."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from panicle.association.mlm_loco import PANICLE_MLM_LOCO_MULTI
from panicle.data.loaders import load_genotype_file

genotypes, accessions, snps = load_genotype_file("genotypes.bed", "plink", precompute_alleles=False)
phenotypes = pd.read_csv("phenotypes.tsv", sep="\t", index_col="accession").loc[accessions]
# PANICLE_MLM_LOCO is this same call with one trait.
scans = PANICLE_MLM_LOCO_MULTI(
    phenotypes.to_numpy(np.float64),
    genotypes,
    snps,
    trait_names=list(phenotypes),
    maxLine=5000,
    cpu=int(os.environ["CORES"]),
    lrt_refinement=False,
    verbose=False,
)
variants = snps.marker_ids.tolist()
# Lines are formatted directly, to keep the cost of pandas' to_csv out of the time.
with Path("results.tsv").open("w", encoding="utf-8") as file:
    file.write("trait\tvariant\teffect\tse\tp\n")
    for trait, scan in scans.items():
        rows = zip(variants, scan.effects.tolist(), scan.se.tolist(), scan.pvalues.tolist(), strict=True)
        file.writelines(f"{trait}\t{variant}\t{b:.6g}\t{se:.6g}\t{p:.6g}\n" for variant, b, se, p in rows)
