"""Groups of identical clones in a matrix of distances."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from warehouse.genetics.arrays import Floats, Integers

ROUNDING = 1e-9
MIN_GAP_DEVIATIONS = 4  # standard deviations of a count of differing SNPs
SMALL_DISTANCE = 0.005  # added to both ends of a gap, so that one above exact copies is not infinitely wide


class Gap(NamedTuple):
    low: float  # the largest distance within a group of copies
    high: float  # the smallest distance between groups

    @property
    def threshold(self) -> float:
        return (self.low + self.high) / 2


def identical_groups(distances: Floats, threshold: float) -> Integers:
    """Label the rows so that all pairs in a group are within the threshold. NaN is never within it.

    This is complete linkage, which cannot chain two clones together through a third that lies between them.
    """
    n = len(distances)
    is_close = distances <= threshold + ROUNDING
    np.fill_diagonal(is_close, False)
    labels, linked = np.arange(n), np.flatnonzero(is_close.any(axis=1))
    if len(linked):
        among = np.ix_(linked, linked)
        tree = linkage(squareform(np.where(is_close[among], distances[among], 2), checks=False), "complete")
        labels[linked] = n + fcluster(tree, threshold + ROUNDING, "distance")
    return labels


def find_gap(
    distances: Floats, n_snps: int, max_error: float, typical: float, *, min_ratio: float, stray_share: float
) -> Gap | None:
    """Return the widest clear gap between copies and distinct accessions, or None if there is none.

    Accessions are linked from the closest pair upwards, until a group is wider than `max_error`. A gap is
    clear if the next link is `min_ratio` times as long as the widest group, and longer than counting
    differences at `n_snps` SNPs could make it by chance. A chain of relatives makes a wide group, and so
    no gap. Up to `stray_share` of the links made so far may lie in the gap, to allow for poor samples.
    `typical` is the distance between distinct accessions, at which every gap ends.
    """
    if not np.any(np.triu(distances <= max_error, 1)):
        return None
    links = linkage(np.nan_to_num(squareform(distances, checks=False), copy=False, nan=2), "single")
    lengths = np.append(links[:, 2], typical).clip(max=typical)
    groups, width, gaps = [[row] for row in range(len(distances))], 0.0, {}
    clearness: dict[int, float] = {}
    for n_links, (first, second) in enumerate(links[:, :2].astype(int), 1):
        width = max(width, float(np.fmax.reduce(distances[np.ix_(groups[first], groups[second])], axis=None)))
        if max(width, links[n_links - 1, 2]) > max_error:
            break
        groups.append(groups[first] + groups[second])
        groups[first] = groups[second] = []
        beyond = lengths[min(n_links + int(stray_share * n_links), len(links))]
        # The square root of a Poisson count has a standard deviation of 1/2.
        deviations = 2 * (np.sqrt(beyond * n_snps) - np.sqrt(width * n_snps))
        if beyond >= min_ratio * width and deviations >= MIN_GAP_DEVIATIONS and lengths[n_links] > width:
            gaps[n_links], clearness[n_links] = Gap(width, float(lengths[n_links])), _ratio(width, beyond)
    if not gaps:
        return None
    # The links skipped as strays may be the last true copies, so take the widest empty stretch among them.
    start = max(clearness, key=clearness.__getitem__)
    nearby = [gap for n_links, gap in gaps.items() if start <= n_links <= (1 + stray_share) * start]
    return max(nearby, key=lambda gap: _ratio(*gap))


def _ratio(low: float, high: float) -> float:
    return (high + SMALL_DISTANCE) / (low + SMALL_DISTANCE)
