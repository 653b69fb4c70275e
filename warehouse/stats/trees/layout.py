"""Places the nodes of a tree. A tree is each node's parent: leaves first, children before their parent."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Indices


def children_of(parents: Indices) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents[:-1].tolist()):
        children[parent].append(node)
    return children


def leaf_means(parents: Indices, values: Floats) -> tuple[Floats, Floats]:
    """Return each node's number of leaves with a value, and the mean of those values."""
    counts, sums = np.zeros((2, len(parents)))
    counts[: len(values)], sums[: len(values)] = ~np.isnan(values), np.nan_to_num(values)
    for node, parent in enumerate(parents[:-1].tolist()):
        counts[parent] += counts[node]
        sums[parent] += sums[node]
    return counts, sums / counts.clip(min=1)


def leaf_order(parents: Indices, towards: Floats | None = None) -> list[int]:
    """List the leaves, smaller branches first. With `towards`, put each leaf near the position it gives."""
    children, order, pending = children_of(parents), [], [len(parents) - 1]
    counts, means = leaf_means(parents, np.zeros(children.count([])) if towards is None else towards)
    while pending:
        node = pending.pop()
        pending += sorted(children[node], key=lambda c: (means[c], counts[c], c), reverse=True)
        if not children[node]:
            order.append(node)
    return order


def places(parents: Indices, order: list[int]) -> Floats:
    """Put the leaves at 0, 1, 2... in this order, and each other node midway between its outer children."""
    at = np.zeros(len(parents))
    at[order] = np.arange(len(order))
    for node, children in enumerate(children_of(parents)):
        if children:
            at[node] = (at[children].min() + at[children].max()) / 2
    return at


def depths(parents: Indices, steps: NDArray[np.inexact]) -> NDArray[np.inexact]:
    """Add up the steps on the way from the root to each node."""
    sums = np.zeros_like(steps)
    for node in range(len(parents) - 2, -1, -1):
        sums[node] = sums[parents[node]] + steps[node]
    return sums


def shared_labels(parents: Indices, labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """Give each node the label that all its leaves have, or else -1."""
    shared = np.resize(labels, len(parents))
    for node, children in enumerate(children_of(parents)):
        if children:
            shared[node] = shared[children[0]] if len(set(shared[children])) == 1 else -1
    return shared
