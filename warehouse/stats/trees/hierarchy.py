"""Hierarchical clustering that equals R's hclust and cutree, and measures of how good a clustering is."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment

from warehouse.genetics.arrays import Codes, Floats

MAX_OUTLIER_SHARE = 0.25

# Lance and Williams's distance of a union to the other clusters, from those of its parts (a, b), that between
# them (ab), and the sizes. The order of operations decides ties, so it is R's.
UPDATES: dict[str, Callable[..., Any]] = {
    "upgma": lambda a, b, ab, na, nb, n: (na * a + nb * b) / (na + nb),
    "mcquitty": lambda a, b, ab, na, nb, n: (a + b) / 2,
    "ward": lambda a, b, ab, na, nb, n: ((na + n) * a + (nb + n) * b - n * ab) / (na + nb + n),
    "complete": lambda a, b, ab, na, nb, n: np.maximum(a, b),
    "median": lambda a, b, ab, na, nb, n: (a + b - ab / 2) / 2,
    "single": lambda a, b, ab, na, nb, n: np.minimum(a, b),
}


def agglomerate(square: Floats, linkage: str) -> Floats:
    """Return the merges as scipy's linkage matrix, in the order in which they were made.

    scipy breaks ties differently from R, and marker distances have many ties. As in Murtagh's algorithm,
    each cluster records its nearest later cluster, and the first of the closest pairs is merged.
    """
    n, update = len(square), UPDATES[linkage]
    d = square**2 if linkage == "ward" else square.astype(np.float64)
    nearest, gap, gone = np.full(n, -1), np.full(n, np.inf), np.zeros(n)
    node, size, merges = np.arange(n), np.ones(n), np.empty((n - 1, 4))

    def find_nearest(row: int) -> None:
        later = d[row, row + 1 :] + gone[row + 1 :]
        at = later.argmin()
        nearest[row], gap[row] = row + 1 + at, later[at]

    for row in range(n - 1):
        find_nearest(row)
    for step in range(n - 1):
        i = int(gap.argmin())
        j = nearest[i]
        merges[step] = node[i], node[j], gap[i], size[i] + size[j]
        d[i] = d[:, i] = union = update(d[i], d[j], gap[i], size[i], size[j], size)
        node[i], size[i] = n + step, size[i] + size[j]
        gone[j], gap[j], nearest[j] = np.inf, np.inf, -1
        closer = np.flatnonzero(union[:i] + gone[:i] < gap[:i])
        nearest[closer], gap[closer] = i, union[closer]
        lost = (nearest == i) | (nearest == j)
        lost[closer] = False
        for row in np.flatnonzero(lost).tolist():
            find_nearest(row)
    if linkage == "ward":
        merges[:, 2] = np.sqrt(merges[:, 2])
    return merges


def parents_of(merges: Floats) -> Codes:
    """Return each node's parent, or -1 for the root. Leaves come first, and then the merges."""
    n = len(merges) + 1
    parents = np.full(2 * n - 1, -1)
    parents[merges[:, :2].astype(int)] = np.arange(n, 2 * n - 1)[:, None]
    return parents


def merges_of(parents: Codes, heights: Floats) -> Floats:
    """Undo `parents_of`, given the height of every node."""
    n = (len(parents) + 1) // 2
    children = np.argsort(parents[:-1], kind="stable").reshape(-1, 2)
    sizes = np.ones(len(parents))
    for node, (left, right) in enumerate(children, n):
        sizes[node] = sizes[left] + sizes[right]
    return np.column_stack([children, heights[n:], sizes[n:]])


def cut(merges: Floats, k: int) -> Codes:
    """Undo the last k - 1 merges, whatever their heights. Number the clusters from 0 as they first appear."""
    n, parents = len(merges) + 1, parents_of(merges)
    top = np.where((parents >= 0) & (parents < 2 * n - k), parents, np.arange(len(parents)))
    for _ in range(n.bit_length()):
        top = top[top]
    return _in_order_of_appearance(top[:n])


def cuts_without_outliers(
    merges: Floats, square: Floats, min_size: int, max_k: int
) -> dict[int, tuple[Codes, NDArray[np.bool_]]]:
    """Return, by k, the clusters of at least `min_size` members, and which members are outliers.

    Merges are undone from the top until k branches have that size. The members of smaller branches are
    outliers, and each joins the cluster with the lowest mean distance. Without outliers, this is `cut`.
    The search ends once the outliers pass `MAX_OUTLIER_SHARE`.
    """
    n = len(square)
    sizes = np.r_[np.ones(n), merges[:, 3]]
    found: dict[int, tuple[Codes, NDArray[np.bool_]]] = {}
    k, n_outliers = 1, 0
    for n_branches, (first, second, _, size) in enumerate(merges[::-1], 2):
        if size < min_size:
            continue
        parts = sizes[[int(first), int(second)]]
        k += int(np.sum(parts >= min_size)) - 1
        n_outliers += int(parts[parts < min_size].sum())
        if k > max_k or n_outliers > MAX_OUTLIER_SHARE * n:
            break
        if k >= 2 and k not in found:
            branches = cut(merges, n_branches)
            counts = np.bincount(branches)
            large, is_outlier = np.flatnonzero(counts >= min_size), counts[branches] < min_size
            means = (membership(branches)[large] @ square[:, is_outlier]) / counts[large, None]
            branches[is_outlier] = large[means.argmin(axis=0)]
            found[k] = _in_order_of_appearance(branches), is_outlier
    return found


def _in_order_of_appearance(labels: Codes) -> Codes:
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[codes])


def cophenetic(merges: Floats) -> Floats:
    """Return the height at which each pair is joined, as a condensed matrix."""
    return np.asarray(hierarchy.cophenet(merges))


def pearson(x: Floats, y: Floats) -> float | None:
    if len(x) < 2 or any(np.ptp(values) <= 1e-12 * np.abs(values[0]) for values in (x, y)):
        return None
    x, y = x - x.mean(), y - y.mean()
    return float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -1, 1))


def membership(labels: Codes) -> Any:
    """Return a sparse (clusters, members) matrix of ones, whose products are sums by cluster."""
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def silhouettes(square: Floats, labels: Codes) -> Floats:
    """Return Rousseeuw's widths, which are 0 for an accession alone in its cluster."""
    sizes, home = np.bincount(labels), (labels, np.arange(len(labels)))
    sums = membership(labels) @ square
    within = sums[home] / (sizes[labels] - 1).clip(min=1)
    sums[home] = np.inf
    between = (sums / sizes[:, None]).min(axis=0)
    widths = np.zeros(len(labels))
    is_defined = (sizes[labels] > 1) & (within != between)
    np.divide(between - within, np.maximum(within, between), out=widths, where=is_defined)
    return widths


def cross_table(first: Codes, second: Codes) -> Codes:
    counts = np.zeros((first.max() + 1, second.max() + 1), np.int64)
    np.add.at(counts, (first, second), 1)
    return counts


def adjusted_rand(counts: Codes) -> float | None:
    """Return Hubert and Arabie's index of a cross-table, or None if chance alone makes both sides equal."""
    both, rows, columns, every = (
        float((n * (n - 1)).sum()) for n in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    )
    chance = rows * columns / every
    room = (rows + columns) / 2 - chance
    return (both - chance) / room if room else None


def renumbered(labels: Codes, like: Codes) -> Codes:
    """Renumber the clusters to agree best with those of `like`. A cluster without a partner becomes -1."""
    counts = cross_table(labels, like)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    partner = np.full(len(counts), -1)
    partner[rows] = columns
    return partner[labels]


def agree(first: Codes, second: Codes) -> NDArray[np.bool_]:
    return np.asarray(first == renumbered(second, first))
