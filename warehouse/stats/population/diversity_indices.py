"""Shannon's, Simpson's and Pielou's indices of abundances, as vegan::diversity."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Integers

INDICES = ("richness", "shannon", "simpson", "inverse_simpson", "pielou")


def abundance_sums(abundances: NDArray[np.floating]) -> Floats:
    """Reduce the first axis to four sums, which add up across blocks of it. NaN counts as absent."""
    x = np.nan_to_num(abundances).astype(np.float64, copy=False)
    logs = np.log(np.where(x > 0, x, 1))
    return np.array([(x > 0).sum(axis=0), x.sum(axis=0), (x * x).sum(axis=0), (x * logs).sum(axis=0)])


def indices(sums: Floats) -> dict[str, Floats]:
    """Return the indices. They are NaN if no class is present, and Pielou's also if only one is."""
    richness, total, squares, entropy = np.where(sums[0] > 0, sums, np.nan)
    shannon = np.where(richness == 1, 0, np.log(total) - entropy / total)
    dominance = squares / total**2
    pielou = shannon / np.log(np.where(richness > 1, richness, np.nan))
    return dict(zip(INDICES, (richness, shannon, 1 - dominance, 1 / dominance, pielou), strict=True))


def unbiased_simpson(total: Floats, squares: Floats, within: Floats, alike_within: Floats) -> Floats:
    """Return the share of pairs of items from different accessions that differ in class.

    `total` counts the items, and `squares` sums the squared count of each class. `within` and `alike_within`
    count all ordered pairs, and the alike ones, inside accessions. Leaving those out removes the bias of
    small samples at any ploidy and any degree of inbreeding.
    """
    pairs = total**2 - within
    return np.asarray(1 - (squares - alike_within) / np.where(pairs > 0, pairs, np.nan))


def classes_of(values: Floats, n_classes: int) -> Integers:
    """Give a few whole numbers a class each. Otherwise cut the range into `n_classes` equal parts."""
    seen, classes = np.unique(values, return_inverse=True)
    if len(seen) < 2 or (len(seen) <= n_classes and (seen == seen.round()).all()):
        return classes
    # Rounding puts a value on a boundary in the upper class, whatever its floating-point error.
    parts = np.round((values - seen[0]) / (seen[-1] - seen[0]) * n_classes, 9)
    return np.asarray(parts.astype(np.int64).clip(max=n_classes - 1))
