"""The number of independent tests that would need the same threshold as SNPs in linkage disequilibrium.

After Moskvina and Schmidt (2008): a SNP counts as sqrt(1 - r^(-1.31 log10 p)) tests, where r is its highest
correlation with an earlier SNP and p is the threshold of one test.
"""

from collections.abc import Iterable

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.population.kinship import centre

WINDOW = 50  # earlier SNPs with which each is compared; a wider window could only lower the count
EXPONENT = 1.31


def highest_correlations(blocks: Iterable[Matrix]) -> Floats:
    """Return each SNP's highest |r| with those just before it. The blocks are one chromosome's doses."""
    found, earlier = [], None
    for block in blocks:
        centre(block)
        block /= np.linalg.norm(block, axis=1, keepdims=True).clip(min=1e-9)
        if earlier is None:
            earlier = np.zeros((WINDOW, block.shape[1]), block.dtype)
        rows = np.vstack([earlier, block])
        for start in range(0, len(block), WINDOW):
            r = np.abs(block[start : start + WINDOW] @ rows[start : start + 2 * WINDOW].T)
            found.append(np.triu(np.tril(r, WINDOW - 1)).max(axis=1))
        earlier = rows[-WINDOW:]
    return np.concatenate(found).astype(np.float64).round(5).clip(max=1)


def effective_tests(correlations: Floats, alpha: float) -> float:
    """Return the number by which `alpha` is divided. `correlations` are from `highest_correlations`."""
    n_tests = float(len(correlations))
    for _ in range(3):  # the number depends a little on the threshold that it gives
        exponent = max(-EXPONENT * np.log10(alpha / n_tests), 1)
        n_tests = max(float(np.sqrt(1 - correlations**exponent).sum()), 1)
    return n_tests
