"""Genomic relationship matrices, summed over blocks of SNPs."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Block, Floats
from warehouse.stats.linalg import triangular
from warehouse.stats.population.kinship import KinshipSum, centre, dosage_variances, standardize


def relationship_matrix(blocks: Iterable[tuple[Block, NDArray[np.uint8]]], *, standardized: bool) -> Floats:
    """Return the matrix for blocks of (SNPs, accessions) dosages with ploidy k. Dosages are overwritten.

    VanRaden's (2008) matrix is Z'Z / Σkp(1 - p) for centred dosages, and the standardized one is Z'Z / m
    with each SNP scaled by √(kp(1 - p)). A missing call takes the SNP's mean. That shrinks an accession's
    relationships by its call rate, but the matrix has no negative eigenvalues, which mixed models require.
    """
    total, scale = KinshipSum(np.float64), 0.0
    for values, ploidy in blocks:
        if standardized:
            scale += len(standardize(values, ploidy))
        else:
            scale += dosage_variances(centre(values).astype(np.float64), ploidy).sum()
        total.add(values, in_bands=True)
    lower = np.tril(triangular.lower(total.strips, 1 / scale))
    return np.asarray(lower + np.tril(lower, -1).T, np.float64)
