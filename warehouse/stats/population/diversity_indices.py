"""Shannon's, Simpson's and Pielou's indices of abundances, as vegan::diversity."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats

INDICES = ("richness", "shannon", "simpson", "inverse_simpson", "pielou")


def abundance_sums(abundances: NDArray[np.floating]) -> Floats:
    """Reduce the first axis to four sums, which add up across blocks of it. NaN counts as absent."""
    x = np.nan_to_num(abundances).astype(np.float64, copy=False)
    logs = np.log(np.where(x > 0, x, 1))
    return np.array([(x > 0).sum(axis=0), x.sum(axis=0), (x * x).sum(axis=0), (x * logs).sum(axis=0)])


def indices(sums: Floats) -> dict[str, Floats]:
    """Return NaN where nothing is present, and for Pielou's evenness also where just one thing is."""
    richness, total, squares, entropy = np.where(sums[0] > 0, sums, np.nan)
    shannon = np.where(richness == 1, 0, np.log(total) - entropy / total)
    dominance = squares / total**2
    pielou = shannon / np.log(np.where(richness > 1, richness, np.nan))
    return dict(zip(INDICES, (richness, shannon, 1 - dominance, 1 / dominance, pielou), strict=True))


def classes_of(values: Floats, most: int) -> NDArray[np.int64]:
    """Make a class of each of a few whole numbers, and else `most` equal parts of the range."""
    seen, classes = np.unique(values, return_inverse=True)
    if len(seen) < 2 or (len(seen) <= most and (seen == seen.round()).all()):
        return classes
    # Rounding puts a value that is typed on a boundary above it, whatever its binary form.
    parts = np.round((values - seen[0]) / (seen[-1] - seen[0]) * most, 9)
    return np.asarray(parts.astype(np.int64).clip(max=most - 1))
