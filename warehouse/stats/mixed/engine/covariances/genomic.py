"""Additive and dominance relationships from marker dosages, for diploids and autopolyploids.

The additive matrix is VanRaden's (2008) first, and the dominance one is the digenic matrix of Endelman et al.
(2018), which for diploids is that of Vitezica et al. (2013). Both use the observed allele frequencies.
"""

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats


def additive_features(dosages: Floats, ploidy: int) -> Floats:
    """Return the M with G = MM', from (accessions, markers) dosages. A missing call takes the mean."""
    dosages, p = _polymorphic(dosages, ploidy)
    return np.asarray(np.nan_to_num(dosages - ploidy * p) / np.sqrt(ploidy * (p * (1 - p)).sum()))


def dominance_features(dosages: Floats, ploidy: int) -> Floats:
    """Return the M with D = MM'. A missing call has no dominance deviation."""
    deviations, p = _dominance_deviations(dosages, ploidy)
    return np.asarray(deviations / np.sqrt(2 * ploidy * (ploidy - 1) * np.square(p * (1 - p)).sum()))


def genomic_inbreeding(dosages: Floats, ploidy: int) -> Floats:
    """Return each accession's shortfall of heterozygosity, the covariate of directional dominance."""
    deviations, p = _dominance_deviations(dosages, ploidy)
    return np.asarray(-deviations.sum(axis=1) / (ploidy * (ploidy - 1) * (p * (1 - p)).sum()))


def _dominance_deviations(dosages: Floats, ploidy: int) -> tuple[Floats, Floats]:
    if ploidy < 2:
        raise DataError(
            "Haploid genotypes have no dominance.", fix="Leave the dominance term out of the model."
        )
    x, p = _polymorphic(dosages, ploidy)
    return np.nan_to_num((ploidy - 1) * p * (2 * x - ploidy * p) - x * (x - 1)), p


def _polymorphic(dosages: Floats, ploidy: int) -> tuple[Floats, Floats]:
    n_called = (~np.isnan(dosages)).sum(axis=0)
    p = np.nansum(dosages, axis=0, dtype=np.float64) / (ploidy * n_called.clip(min=1))
    varies = (p > 0) & (p < 1)
    if not varies.any():
        raise DataError("No SNP varies among these accessions.", fix="Add some or relax the filters.")
    return dosages[:, varies], p[varies]
