"""Coefficients of relationship without allele frequencies: KING-robust (Manichaikul et al. 2010).

For dosages x of ploidy k, E(xᵢ − xⱼ)² = 2kpq(1 − r), and each accession's heterozygosity x(k − x)/(k − 1)
estimates kpq. For diploids, r is twice KING's kinship within a family. Inbreeding lowers the estimate.
"""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Matrix


def robust_sums(dosages: Matrix, ploidy: NDArray[np.uint8]) -> Floats:
    """Return each pair's squared differences and heterozygosity, summed over the SNPs called in both.

    `dosages` is (SNPs, accessions), NaN where missing. The sums of several blocks of SNPs add up.
    """
    is_called, x = ~np.isnan(dosages), np.nan_to_num(dosages)
    k = ploidy[:, None].astype(x.dtype)
    terms = (x * x, x * (k - x) / (k - 1).clip(min=1))
    n = x.shape[1]
    if is_called.all():
        squares, mixed = (np.broadcast_to(term.sum(axis=0, dtype=np.float64), (n, n)) for term in terms)
    else:
        squares, mixed = (term.T @ is_called.astype(x.dtype) for term in terms)
    return np.array([squares + squares.T - 2 * (x.T @ x), mixed + mixed.T], np.float64)


def robust_relationships(sums: Floats) -> Floats:
    """Return the coefficients from `robust_sums`, NaN for a pair with no heterozygous call."""
    differences, heterozygosity = sums
    return np.asarray(1 - differences / np.where(heterozygosity > 0, heterozygosity, np.nan))
