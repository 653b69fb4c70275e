"""Unrooted trees of aligned sequences, and the bootstrap support of their branches."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Indices, Letters
from warehouse.stats.genes.alignments import pair_counts
from warehouse.stats.trees import layout
from warehouse.stats.trees.neighbour_joining import neighbour_joining

SHORTEST = 1e-5  # changes per site; a shorter branch represents no change and only breaks a tie


@dataclass(frozen=True)
class Phylogeny:
    """Each node's parent, branch length and percent support (or NaN), in the node order of `layout`."""

    parents: Indices
    lengths: Floats
    support: Floats

    @property
    def n_leaves(self) -> int:
        return int(self.parents[:-1].min())

    def splits(self) -> dict[int, int]:
        """Return, for each inner branch of non-zero length, the leaves it cuts off from leaf 0, as bits."""
        n = self.n_leaves
        below = [1 << node if node < n else 0 for node in range(len(self.parents))]
        for node, parent in enumerate(self.parents[:-1].tolist()):
            below[parent] |= below[node]
        inner = (node for node in range(n, len(below) - 1) if self.lengths[node] >= SHORTEST)
        return {node: below[node] ^ below[-1] if below[node] & 1 else below[node] for node in inner}


def resamples(n_columns: int, replicates: int, seed: int) -> Iterator[NDArray[np.int64]]:
    """Yield the columns of each bootstrap replicate (Felsenstein 1985)."""
    generator = np.random.default_rng(seed)
    return (generator.integers(n_columns, size=n_columns) for _ in range(replicates))


def supported(tree: Phylogeny, replicates: Iterable[Phylogeny]) -> Phylogeny:
    splits = [other.splits().values() for other in replicates]
    seen = Counter(split for replicate in splits for split in replicate)
    support = np.full(len(tree.parents), np.nan)
    for node, split in tree.splits().items() if splits else ():
        support[node] = 100 * seen[split] / len(splits)
    return Phylogeny(tree.parents, tree.lengths, support)


def joined_tree(codes: Letters, replicates: int, seed: int) -> Phylogeny:
    """Join neighbours on the share of differing letters, among the columns where both have one.

    Each pair must have such a column. In a replicate that draws none, the pair keeps its distance.
    """
    alike, compared = pair_counts(codes)
    whole, width = 1 - alike / compared, codes.shape[1]

    def join(distances: Floats) -> Phylogeny:
        parents, lengths = neighbour_joining(distances)
        return Phylogeny(parents, lengths, np.full(len(parents), np.nan))

    def replicate(columns: NDArray[np.int64]) -> Phylogeny:
        alike, compared = pair_counts(codes, np.bincount(columns, minlength=width))
        return join(np.where(compared > 0, 1 - alike / compared.clip(min=1), whole))

    return supported(join(whole), map(replicate, resamples(width, replicates, seed)))


def with_copies(tree: Phylogeny, origins: Sequence[int]) -> Phylogeny:
    """Return a tree with a leaf for each of `origins`, rooted at the node nearest its middle.

    Leaves of the same origin are joined by branches of no length.
    """
    n, times = len(origins), Counter(origins)
    # The new leaves are numbered from 0, and the numbers of the existing nodes increase by n.
    merged = {origin + n: leaf for leaf, origin in enumerate(origins) if times[origin] == 1}
    branches = [(leaf, origin + n, 0.0, np.nan) for leaf, origin in enumerate(origins) if times[origin] > 1]
    for node, parent in enumerate(tree.parents[:-1].tolist()):
        branches.append((merged.get(node + n, node + n), parent + n, tree.lengths[node], tree.support[node]))
    return _rooted(branches, n, _middle(tree) + n)


def _middle(tree: Phylogeny) -> int:
    """Return the inner node whose farthest leaf is nearest."""
    lengths, down = tree.lengths.clip(min=0), np.zeros(len(tree.parents))
    for node, parent in enumerate(tree.parents[:-1].tolist()):
        down[parent] = max(down[parent], down[node] + lengths[node])
    up = np.zeros_like(down)
    for parent, children in reversed(list(enumerate(layout.children_of(tree.parents)))):
        for node in children:
            siblings = (down[other] + lengths[other] for other in children if other != node)
            up[node] = lengths[node] + max([up[parent], *siblings])
    return tree.n_leaves + int(np.maximum(up, down)[tree.n_leaves :].argmin())


def _rooted(branches: list[tuple[int, int, float, float]], n_leaves: int, top: int) -> Phylogeny:
    neighbours: dict[int, list[tuple[int, float, float]]] = {}
    for one, other, length, support in branches:
        neighbours.setdefault(one, []).append((other, length, support))
        neighbours.setdefault(other, []).append((one, length, support))
    above, order = {top: (-1, 0.0, np.nan)}, [top]
    for node in order:
        for child, length, support in neighbours[node]:
            if child not in above:
                above[child] = node, length, support
                order.append(child)
    nodes = [*range(n_leaves), *(node for node in reversed(order) if node >= n_leaves)]
    number = {node: at for at, node in enumerate(nodes)} | {-1: -1}
    parents, lengths, supports = zip(*(above[node] for node in nodes), strict=True)
    return Phylogeny(np.array([number[parent] for parent in parents]), np.array(lengths), np.array(supports))
