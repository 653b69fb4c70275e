"""The exact test of Hardy-Weinberg equilibrium of Wigginton, Cutler and Abecasis (2005)."""

import numpy as np

from warehouse.genetics.arrays import Floats, Integers

CELLS = 2**18  # cells of the table of probabilities that are computed at once
TIE = 1e-9  # probabilities with a smaller relative difference count as equal


def hwe_p_values(n_called: Integers, alt_count: Integers, n_heterozygous: Integers) -> Floats:
    """Return each diploid variant's probability of a heterozygote count no likelier than the observed one.

    Variants with the same numbers of calls and rare alleles share one distribution, which is built once.
    """
    p = np.ones(len(n_called))
    base = int(n_called.max(initial=0)) + 1
    rare = np.minimum(alt_count, 2 * n_called - alt_count)
    keys, key_of = np.unique(rare * base + n_called, return_inverse=True)
    by_key = np.argsort(key_of)
    sorted_keys = key_of[by_key]
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, base + 1)))])
    step = max(1, CELLS // (base // 2 + 1))
    for start in range(0, len(keys), step):
        copies, n = np.divmod(keys[start : start + step, None], base)
        homozygous = np.arange(copies.max() // 2 + 1)  # for the rare allele
        possible = 2 * homozygous <= copies
        heterozygous = np.where(possible, copies - 2 * homozygous, 0)
        log_weight = heterozygous * np.log(2) - log_factorial[heterozygous] - log_factorial[homozygous]
        log_weight -= log_factorial[(n - heterozygous - homozygous).clip(min=0)]
        log_weight[~possible] = -np.inf
        weight = np.exp(log_weight - log_weight.max(axis=1, keepdims=True))

        variants = by_key[slice(*np.searchsorted(sorted_keys, [start, start + step]))]
        rows = key_of[variants] - start
        observed = weight[rows, (rare[variants] - n_heterozygous[variants]) // 2]
        weight.sort(axis=1)
        running = weight.cumsum(axis=1)
        p[variants] = running[rows, _last_at_most(weight, rows, observed * (1 + TIE))] / running[rows, -1]
    return p


def _last_at_most(table: Floats, rows: Integers, limits: Floats) -> Integers:
    """Return, for each sorted row, the index of its last value that does not exceed the limit."""
    found = np.zeros(len(rows), np.int64)
    for bit in reversed(range(table.shape[1].bit_length())):
        tried = np.minimum(found + (1 << bit), table.shape[1] - 1)
        found = np.where(table[rows, tried] <= limits, tried, found)
    return found
