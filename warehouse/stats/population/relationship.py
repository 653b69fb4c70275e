"""Genomic relationship matrices, summed over blocks of SNPs."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Block, Floats
from warehouse.stats.linalg import triangular
from warehouse.stats.population.kinship import KinshipSum, centre, dosage_variances, standardize


def relationship_matrix(
    blocks: Iterable[tuple[Block, NDArray[np.uint8]]], *, standardized: bool, pairwise: bool = False
) -> Floats:
    """Return the matrix for blocks of (SNPs, accessions) dosages with ploidy k. Dosages are overwritten.

    VanRaden's (2008) matrix is Z'Z / Σkp(1 - p) for centred dosages, and the standardized one is Z'Z / m
    with each SNP scaled by √(kp(1 - p)). A missing call takes the SNP's mean, which shrinks an accession's
    relationships by its call rate. `pairwise` undoes that: each pair's divisor counts only the SNPs called
    in both. A pair that shares none gets 0.
    """
    total = KinshipSum(np.float64)
    scale, complete_scale = 0.0, 0.0
    shared: Floats | None = None  # each pair's divisor from the blocks that have missing calls
    for values, ploidy in blocks:
        is_called = ~np.isnan(values) if pairwise else None
        if standardized:
            weights: Block = np.ones(len(standardize(values, ploidy)))
        else:
            weights = dosage_variances(centre(values).astype(np.float64), ploidy)
        scale += weights.sum()
        if is_called is None or is_called.all():
            complete_scale += weights.sum()
        else:
            roots = is_called * np.sqrt(weights.clip(min=0)[:, None]).astype(values.dtype)
            shared = np.zeros((values.shape[1],) * 2) if shared is None else shared
            shared += roots.T @ roots
        total.add(values, in_bands=True)
    lower = np.tril(triangular.lower(total.strips, 1 / scale))
    if shared is not None:
        shared += complete_scale
        lower = lower * np.divide(scale, shared, out=shared, where=shared > 0)
    return np.asarray(lower + np.tril(lower, -1).T, np.float64)
