import numpy as np

from warehouse.genetics.genotypes import MISSING
from warehouse.genetics.phase import NO_PHASE, Haplotypes
from warehouse.stats.population.haplotypes import choose_snps, classify

X, NO = MISSING, NO_PHASE


def test_haplotypes_are_known_only_where_phase_or_homozygosity_settles_them():
    # Each accession has two calls, and then their phase sets.
    accessions = [
        *[([0, 0], [0, 0], NO, NO)] * 6,
        *[([0, 1], [1, 0], 7, 7)] * 5,  # phased together
        ([0, 1], [0, 0], NO, NO),  # a single heterozygous call needs no phase
        ([1, 1], [1, 1], NO, NO),  # rare
        ([0, X], [0, X], NO, NO),  # haploid
        ([0, 1], [0, 1], 7, 8),  # in two phase sets
        ([0, 1], [0, 1], 7, NO),
        ([0, 1], [0, 1], NO, NO),
        ([0, 0], [X, X], NO, NO),
    ]
    first, second, *sets = zip(*accessions, strict=True)
    haplotypes = Haplotypes(np.array([first, second], np.uint8), np.array(sets, np.int32))
    alleles, copies = classify(haplotypes, [0, 1], np.ones(len(accessions), bool))
    assert alleles.tolist() == [[0, 0], [1, 0], [0, 1]]
    expected = [[2, 0, 0, 0], [0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 0, 2], [1, 0, 0, 0], *[[0, 0, 0, 0]] * 4]
    assert copies.T[[0, 6, *range(11, 18)]].tolist() == expected


def test_a_snp_with_many_missing_calls_is_passed_over():
    alleles = np.tile(np.arange(40) % 2, (4, 2, 1)).transpose(0, 2, 1).astype(np.uint8)
    alleles[1, :20] = X
    assert choose_snps(Haplotypes(alleles, np.full((4, 40), NO, np.int32)), np.ones(40, bool)) == [0, 2, 3]
