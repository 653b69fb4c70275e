"""Counts of alleles by group, and the population genetics that follows from them at any ploidy.

Arrays are (groups, SNPs) or (SNPs). What cannot be estimated is NaN.
"""

from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Flags, Floats
from warehouse.genetics.genotypes import MISSING, Calls
from warehouse.stats.population.hwe import hwe_p_values


class Tally(NamedTuple):
    """Sums over the calls present, each of dosage x and ploidy k."""

    calls: Floats
    alleles: Floats  # Σk
    alt: Floats  # Σx
    within: Floats  # Σx(k - x)/k, the sum of squares among the alleles of an accession
    ploidy_squares: Floats  # Σk²

    def of(self, groups: int | list[int]) -> "Tally":
        return Tally(*(sums[groups] for sums in self))

    def pooled(self, *sets: list[int]) -> "Tally":
        """Merge each of the given sets of groups into one group."""
        return Tally(*(np.array([sums[groups].sum(axis=0) for groups in sets]) for sums in self))

    @property
    def frequency(self) -> Floats:
        return ratio(self.alt, self.alleles)

    @property
    def varies(self) -> Flags:
        return (self.alt > 0) & (self.alt < self.alleles)


def ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below != 0, below, np.nan))


def tally(calls: Calls, members: Flags) -> Tally:
    """Count a block of calls in the groups of `members`, which is (groups, accessions)."""
    is_called = calls.dosage != MISSING
    if calls.ploidies is not None:
        k, x = (values * is_called.astype(np.float64) for values in (calls.ploidies, calls.dosage))
        return Tally(*(members @ v.T for v in (k.clip(max=1), k, x, x * (k - x) / k.clip(min=1), k * k)))
    weights, x = members.astype(np.float32), (calls.dosage * is_called).astype(np.float32)
    n, alt, squares = ((weights @ v.T).astype(np.float64) for v in (is_called.astype(np.float32), x, x * x))
    k = calls.ploidy.astype(np.float64)
    return Tally(n, n * k, alt, alt - squares / k.clip(min=1), n * k * k)


def marker_statistics(counts: Tally) -> dict[str, Floats]:
    """Describe the SNPs in each group.

    Observed heterozygosity is the chance that two alleles of one accession differ. In diploids that is the
    share of heterozygotes, and at any ploidy it is 2pq under random mating.
    """
    p = counts.frequency
    expected = 2 * p * (1 - p)
    return {
        "alt_frequency": p,
        "maf": ratio(np.minimum(counts.alt, counts.alleles - counts.alt), counts.alleles),
        "observed_het": ratio(2 * counts.within, counts.alleles - counts.calls),
        "expected_het": expected,
        "pic": expected - expected**2 / 2,
    }


def hwe_tests(counts: Tally) -> Floats:
    """Return the p-values of one group's SNPs whose calls are all diploid."""
    is_diploid = (counts.alleles == 2 * counts.calls) & (counts.ploidy_squares == 4 * counts.calls)
    is_diploid &= counts.calls > 0
    hwe = np.full(len(is_diploid), np.nan)
    sums = counts.calls, counts.alt, 2 * counts.within
    whole = (values[is_diploid].round().astype(np.int64) for values in sums)
    hwe[is_diploid] = hwe_p_values(*whole)
    return hwe


def fst_components(counts: Tally) -> tuple[Floats, Floats]:
    """Return Weir and Cockerham's (1984) variance among groups, a, and the total, a + b + c, per SNP.

    They come from the nested analysis of variance of alleles in accessions in groups, which gives their
    formulas for diploids and holds for any mix of ploidies. A group without calls at a SNP is ignored.
    Both are NaN where the SNP is constant, fewer than two groups have calls, or none has two.
    """
    n, alleles, alt, within, squares = (sums.sum(axis=0) for sums in counts)
    r, sizes = (counts.calls > 0).sum(axis=0), counts.alleles.clip(min=1)
    fitted, mean_ploidies = ((v / sizes).sum(axis=0) for v in (counts.alt**2, counts.ploidy_squares))
    with np.errstate(divide="ignore", invalid="ignore"):
        c = within / (alleles - n).clip(min=1)
        b = (alt - within - fitted - (n - r) * c) / (alleles - mean_ploidies)
        a = fitted - alt**2 / alleles - (r - 1) * c - (mean_ploidies - squares / alleles) * b
        a /= alleles - (counts.alleles**2).sum(axis=0) / alleles
        is_known = (r > 1) & (n > r) & (alt > 0) & (alt < alleles)
        return np.where(is_known, a, np.nan), np.where(is_known, a + b + c, np.nan)


def site_diversity(counts: Tally) -> Floats:
    """Return the share of pairs of called alleles that differ."""
    return ratio(2 * counts.alt * (counts.alleles - counts.alt), counts.alleles * (counts.alleles - 1))


def tajimas_d(gene_diversity: Floats, n_varying: Floats, n: int) -> Floats:
    """Return Tajima's (1989) D of windows, from their sums of 2pq in a sample of `n` chromosomes.

    As in VCFtools, missing calls do not lower `n`.
    """
    if n < 4:  # the variance is zero
        return np.full(len(n_varying), np.nan)
    a1, a2 = (np.sum(1.0 / np.arange(1, n) ** power) for power in (1, 2))
    c1 = (n + 1) / (3 * (n - 1)) - 1 / a1
    c2 = 2 * (n**2 + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2
    variance = c1 / a1 * n_varying + c2 / (a1**2 + a2) * n_varying * (n_varying - 1)
    return ratio(gene_diversity * n / (n - 1) - n_varying / a1, np.sqrt(variance))
