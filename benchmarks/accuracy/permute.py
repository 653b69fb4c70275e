"""The family-wise error of three thresholds, on polygenic traits without any locus of note.

    python -m benchmarks.accuracy.permute GENOTYPES REPLICATES HERITABILITY EVERY_NTH_SNP

Each trait is scanned by LOCO, and gets its own thresholds from 199 permutations.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.accuracy.planted_panels import read_genotypes, reader
from warehouse.stats.population.kinship import standardize
from warehouse.stats.scan.permutation import Rescan, threshold
from warehouse.stats.scan.scanner import Method

PERMUTATIONS, ALPHA = 199, 0.05


def main(source: str, replicates: str, h2: str, step: str) -> None:
    panel = {name: own[:: int(step)] for name, own in read_genotypes(Path(source).resolve()).items()}
    dosages, rng, errors = reader(panel["dosages"]), np.random.default_rng(1), []
    groups = [np.flatnonzero(panel["chrom"] == own) for own in np.unique(panel["chrom"])]
    z = standardize(*dosages(np.arange(len(panel["pos"])), np.float64))
    z /= np.sqrt(np.square(z).sum(axis=0).mean())
    for seed in range(int(replicates)):
        y = float(h2) ** 0.5 * rng.normal(size=len(z)) @ z + (1 - float(h2)) ** 0.5 * rng.normal(
            size=len(z.T)
        )
        model = Rescan(dosages, groups, y, np.empty((0, len(y))), Method())
        naive = rng.permuted(np.tile(y, (PERMUTATIONS, 1)), axis=1)
        maxima = model.maxima(np.vstack([y, model.null_traits(PERMUTATIONS, seed)]))
        # A shuffled trait has no heritability, so its mixed model is plain regression.
        plain = Rescan(dosages, groups, y, np.empty((0, len(y))), Method(mixed=False)).maxima(naive)
        thresholds = threshold(maxima[1:], ALPHA)[0], threshold(plain, ALPHA)[0], -np.log10(ALPHA / len(z))
        errors.append(maxima[0] > np.array(thresholds))
    print(f"{z.shape} SNPs and accessions; of {replicates} traits, with a hit by")
    print(dict(zip(("permute", "shuffling", "Bonferroni"), np.sum(errors, axis=0).tolist(), strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
