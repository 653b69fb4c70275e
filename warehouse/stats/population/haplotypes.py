"""Sorts the chromosomes of accessions into the haplotypes of a few neighbouring SNPs."""

from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Bytes, Flags, Integers
from warehouse.genetics.genotypes import MISSING
from warehouse.genetics.phase import NO_PHASE, Haplotypes

MAX_SNPS, MAX_HAPLOTYPES = 12, 8
MIN_CARRIERS = 5
MIN_SHARE = 0.75  # of the chromosomes, which must be known and have one of the common haplotypes


class Classes(NamedTuple):
    """The common haplotypes, the most frequent first. `copies` has a last row for all rare ones."""

    alleles: Bytes  # (common haplotypes, SNPs)
    copies: Integers  # (common haplotypes + 1, accessions); all 0 where the haplotypes are unknown


def classify(haplotypes: Haplotypes, rows: list[int], is_counted: Flags) -> Classes:
    """Count each accession's haplotypes at the SNPs `rows`. Those in `is_counted` decide which are common.

    They are unknown if a call is missing, or if two heterozygous calls are not phased with each other.
    """
    chosen = Haplotypes(haplotypes.alleles[rows], haplotypes.phase_sets[rows])
    is_heterozygous, exists = chosen.is_heterozygous, chosen.alleles != MISSING
    phase_set = np.where(is_heterozygous, chosen.phase_sets, NO_PHASE).max(axis=0)
    is_in_set = ~is_heterozygous | ((chosen.phase_sets == phase_set) & (phase_set != NO_PHASE))
    is_ordered = is_in_set.all(axis=0) | (is_heterozygous.sum(axis=0) <= 1)
    is_known = is_ordered & (exists == exists[0]).all(axis=(0, 2))  # each call has the same ploidy
    accession, place = np.nonzero(exists[0] & is_known[:, None])
    strings = np.ascontiguousarray(chosen.alleles[:, accession, place].T).view(f"V{len(rows)}")[:, 0]
    kinds, kind = np.unique(strings, return_inverse=True)
    copies = np.zeros((len(kinds), len(is_known)), np.int64)
    np.add.at(copies, (kind, accession), 1)
    counted = copies[:, is_counted]
    common = np.argsort(-counted.sum(axis=1), kind="stable")
    common = common[np.count_nonzero(counted[common], axis=1) >= MIN_CARRIERS][:MAX_HAPLOTYPES]
    rare = copies.sum(axis=0) - copies[common].sum(axis=0)
    return Classes(kinds[common].view(np.uint8).reshape(-1, len(rows)), np.vstack([copies[common], rare]))


def choose_snps(haplotypes: Haplotypes, is_counted: Flags) -> list[int]:
    """Take the first SNP, and then each of the others in turn if most haplotypes stay known and common."""
    n_chromosomes = np.count_nonzero(haplotypes.alleles[0, is_counted] != MISSING)
    rows = [0]
    for row in range(1, len(haplotypes.alleles)):
        copies = classify(haplotypes, [*rows, row], is_counted).copies
        if copies[:-1, is_counted].sum() >= MIN_SHARE * n_chromosomes:
            rows.append(row)
        if len(rows) == MAX_SNPS:
            break
    return rows
