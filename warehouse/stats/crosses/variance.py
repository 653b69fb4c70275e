"""The variance of additive values among the progeny of every pair of parents.

A parent's gametes have the variance Σᵢⱼ hᵢaᵢ·hⱼaⱼ·exp(−2dᵢⱼ)/4, where h is the difference of its two
haplotypes, a the marker effects and d the distance in Morgans (Lehermeier et al. 2017). Under Haldane's
map function the correlation of two SNPs is the product of those of the intervals between them. The double
sum is therefore a sum of squares that one pass over the SNPs gives, and no matrix of SNPs is formed.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from warehouse.genetics.arrays import Bytes, Codes, Flags, Floats, Matrix

MIN_PHASED = 0.9  # of a parent's heterozygous calls. With fewer, its phase is not used.


@dataclass(frozen=True)
class SnpBlock:
    """Consecutive SNPs, in the order of the genetic map."""

    effects: Floats  # (SNPs, traits)
    linkage: Floats  # of each SNP with the next, from `linkage_with_next`
    ploidy: Bytes
    dosages: Matrix  # (SNPs, parents), NaN where missing
    means: Floats  # each SNP's mean dosage in the population
    phase: Matrix  # (SNPs, parents): first minus second haplotype; 0 if homozygous, unphased or polyploid
    population: Matrix  # (SNPs, any accessions): dosages, whose correlations show the usual phase

    def centred(self, dosages: Matrix) -> Matrix:
        return np.nan_to_num(dosages - self.means[:, None], copy=False)


def linkage_with_next(chromosomes: Codes, centimorgans: Floats) -> Floats:
    """Return 1 − 2r for each SNP and the next, r being Haldane's rate of recombination.

    It is 0 at the end of a chromosome, and on both sides of a SNP whose position is NaN.
    """
    linkage = np.nan_to_num(np.exp(-np.abs(np.diff(centimorgans)) / 50))
    return np.append(linkage * (np.diff(chromosomes) == 0), 0)


def selection_intensity(selected: float) -> float:
    """Return the mean of the best share of a standard normal distribution."""
    normal = NormalDist()
    return normal.pdf(normal.inv_cdf(selected)) / selected if selected < 1 else 0.0


def f1_variances(blocks: Iterable[SnpBlock]) -> tuple[Floats, Flags]:
    """Return the (traits, parents, parents) variances among direct progeny, and which parents are phased.

    Calls without phase add the variance that they would have if unlinked, times the factor by which linkage
    changes that variance in the population. Under random mating, this is right for the average parent.
    """
    parents, population = _Linked(), _Linked()
    phased = unphased = all_calls = linked = unlinked = np.zeros((1, 1))
    n_phased = n_heterozygous = np.zeros(1)
    for block in blocks:
        phased = phased + _squares(parents.terms(block, block.phase)) / 4
        variances, squared_effects = _single_snp_variances(block), np.square(block.effects).T
        unphased = unphased + squared_effects @ (variances * (block.phase == 0))
        all_calls = all_calls + squared_effects @ variances
        n_phased = n_phased + np.count_nonzero(block.phase, axis=0)
        n_heterozygous = n_heterozygous + np.count_nonzero(variances, axis=0)
        centred = block.centred(block.population)
        linked = linked + _squares(population.terms(block, centred)).sum(axis=1, keepdims=True)
        unlinked = unlinked + squared_effects @ np.square(centred).sum(axis=1, keepdims=True)
    factor = np.divide(linked, unlinked, out=np.ones_like(linked), where=unlinked > 0)
    is_phased = n_phased >= MIN_PHASED * n_heterozygous
    gametes = np.where(is_phased, phased + factor * unphased, factor * all_calls)
    return gametes[:, :, None] + gametes[:, None, :], is_phased


def line_variances(blocks: Iterable[SnpBlock]) -> Floats:
    """Return the (traits, parents, parents) variances among doubled haploids of the F1 of two inbred lines.

    The haplotypes of the F1 are the lines themselves, so no phase is needed. The few calls that are still
    heterozygous count as unlinked.
    """
    lines, products, residual = _Linked(), np.zeros((1, 1, 1)), np.zeros((1, 1))
    for block in blocks:
        terms = lines.terms(block, block.centred(block.dosages)).transpose(1, 0, 2)
        products = products + terms.transpose(0, 2, 1) @ terms / 4
        residual = residual + 2 * np.square(block.effects).T @ _single_snp_variances(block)
    own = products.diagonal(axis1=1, axis2=2) + residual
    return np.asarray((own[:, :, None] + own[:, None, :] - 2 * products).clip(min=0))


def unplaced_scale(blocks: Iterable[SnpBlock]) -> Floats:
    """Return a factor for each trait's effects, for SNPs that must count as unlinked for want of a map.

    Shrunken effects are spread over linked SNPs, so as they are they would give far too little variance.
    Scaled, they give the average cross half the variance of the population, as random mating does.
    """
    values = unlinked = np.zeros((1, 1))
    for block in blocks:
        centred = block.centred(block.population)
        values = values + block.effects.T @ centred
        unlinked = unlinked + np.square(block.effects).T @ np.square(centred)
    linked, unlinked = np.square(values).sum(axis=1), unlinked.sum(axis=1)
    return np.asarray(np.sqrt(np.divide(linked, unlinked, out=np.ones_like(linked), where=unlinked > 0)))


class _Linked:
    """Turns values x at the SNPs into terms whose squares sum to Σᵢⱼ xᵢaᵢ·xⱼaⱼ·exp(−2dᵢⱼ)."""

    def __init__(self) -> None:
        self.carried: Floats | float = 0.0  # what the earlier SNPs add to the next one

    def terms(self, block: SnpBlock, values: Matrix) -> Floats:
        """Return (SNPs, traits, accessions)."""
        terms: Floats = block.effects[:, :, None] * values[:, None, :]
        for row, linkage in zip(terms, block.linkage.tolist(), strict=True):
            row += self.carried
            self.carried = row * linkage
        terms *= np.sqrt(1 - np.square(block.linkage))[:, None, None]
        return terms


def _squares(terms: Floats) -> Floats:
    return np.asarray(np.einsum("sta,sta->ta", terms, terms))


def _single_snp_variances(block: SnpBlock) -> Matrix:
    """Return the variance of a gamete's dosage. It takes half of the k alleles, without double reduction.

    A missing call has none, as it adds nothing to the parent's predicted value.
    """
    x, k = block.dosages, block.ploidy[:, None].astype(np.float32)
    return np.asarray(np.nan_to_num(x * (k - x), copy=False) / (4 * (k - 1).clip(min=1)))
