"""Orders a sparse symmetric matrix by minimum degree and groups its unknowns into dense fronts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from warehouse.errors import DataError
from warehouse.genetics.arrays import Indices
from warehouse.stats.linalg.entries import distinct, members_of

MAX_LINKED = 40_000
MAX_FRONT = 8_000
MAX_OPERATIONS = 6e11

_DENSE_SIZE = 200
_DENSE_DOMAIN = 400
_DENSE_SHARE = 0.8
# What a front costs beyond its arithmetic, in floating-point operations that take as long.
_COST_PER_FRONT = 4e6
_COST_PER_CELL = 200


@dataclass
class Supernode:
    """Unknowns eliminated together, and the later ones that their elimination updates."""

    pivots: NDArray[np.int64]
    boundary: NDArray[np.int64]
    children: list["Supernode"] = field(default_factory=list)


def elimination_forest(domains: Indices, low: Indices, high: Indices) -> list[Supernode]:
    """Return the supernodes of the graph with edges (low, high), each just after its descendants.

    The unknowns of each domain come before those of domain −1. No edge may join two domains.
    """
    size, nodes, cliques = len(domains), list[Supernode](), list[Indices]()
    labels, domains = distinct(domains + 1, int(domains.max(initial=-1)) + 2)
    of_edges = np.maximum(domains.take(low), domains.take(high))
    parts = zip(labels, members_of(domains, len(labels)), members_of(of_edges, len(labels)), strict=True)
    local = np.empty(size, np.int64)
    for label, inside, edges in list(parts)[::-1]:
        ends = np.concatenate([low.take(edges), high.take(edges)])
        outside = distinct(ends[domains.take(ends) != domains[inside[0]]], size)[0]
        unknowns = np.concatenate([inside, outside])
        local[unknowns] = np.arange(len(unknowns))
        if label and len(inside) <= _DENSE_DOMAIN:
            nodes.append(Supernode(inside, outside))
        else:
            linked = [] if label else [local.take(clique) for clique in cliques]
            found = _minimum_degree(len(unknowns), len(inside), local.take(ends).reshape(2, -1), linked)
            nodes += [Supernode(unknowns[node.pivots], unknowns[node.boundary]) for node in found]
        cliques.append(outside)
    _check_operations(sum(_operations(len(node.pivots), len(node.boundary)) for node in nodes))
    home = np.empty(size, dtype=np.int64)
    for index, node in enumerate(nodes):
        home[node.pivots] = index
    stack: list[Supernode] = []
    for node in nodes:
        _absorb_children(node)
        (nodes[home[node.boundary].min()].children if len(node.boundary) else stack).append(node)
    ordered = []
    while stack:
        ordered.append(stack.pop())
        stack.extend(ordered[-1].children)
    return ordered[::-1]


def _operations(pivots: int, boundary: int) -> float:
    """Floating-point operations to factor and invert a front."""
    return float((pivots + boundary) ** 3 - boundary**3)


def _cost(pivots: int, boundary: int) -> float:
    return _operations(pivots, boundary) + _COST_PER_CELL * (pivots + boundary) ** 2 + _COST_PER_FRONT


def _absorb_children(node: Supernode) -> None:
    """Merge children into their parent where the extra zeros cost less than a front of their own."""
    children, node.children = node.children, []
    pivots, count, boundary = [node.pivots], len(node.pivots), len(node.boundary)
    for child in sorted(children, key=lambda child: -len(child.boundary)):
        extra = len(child.pivots)
        apart = _cost(count, boundary) + _cost(extra, len(child.boundary))
        if _cost(count + extra, boundary) <= apart and count + extra + boundary <= MAX_FRONT:
            pivots.append(child.pivots)
            count += extra
            node.children.extend(child.children)
        else:
            node.children.append(child)
    node.pivots = np.concatenate(pivots[::-1])


def _minimum_degree(size: int, n_pivots: int, edges: Indices, cliques: Sequence[Indices]) -> list[Supernode]:
    """Eliminate the first `n_pivots` unknowns on a matrix of bits, where each is its own neighbour."""
    if size > MAX_LINKED:
        raise _too_large(f"{size:,} of its effects are linked to many others; the limit is {MAX_LINKED:,}")
    everyone = np.arange(size)
    if size <= _DENSE_SIZE:
        return [Supernode(everyone[:n_pivots], everyone[n_pivots:])]
    octets = np.zeros((size, 8 * -(-size // 64)), dtype=np.uint8)
    for rows, columns in edges, edges[::-1], (everyone, everyone):
        bits = np.left_shift(1, columns & 7).astype(np.uint8)
        np.add.at(octets.ravel(), rows * octets.shape[1] + (columns >> 3), bits)
    for clique in cliques:
        octets[clique] |= np.packbits(np.bincount(clique, minlength=8 * octets.shape[1]), bitorder="little")
    words = octets.view(np.uint64)
    degrees = np.bitwise_count(words).sum(axis=1, dtype=np.int64)
    alive = np.ones(octets.shape[1] * 8, dtype=np.bool_)
    nodes = []
    left, operations = size, 0.0
    while left > size - n_pivots:
        pivot = degrees[:n_pivots].argmin()
        if left <= _DENSE_SIZE or degrees[pivot] >= _DENSE_SHARE * left:
            node = Supernode(np.flatnonzero(alive[:n_pivots]), everyone[n_pivots:])
        else:
            clique = np.flatnonzero(np.unpackbits(octets[pivot], bitorder="little").view(np.bool_))
            joined = words.take(clique, axis=0)
            joined |= words[pivot]
            counts = np.bitwise_count(joined).sum(axis=1, dtype=np.uint16).astype(np.int64)
            # Members with no neighbour outside the clique go with the pivot, at no further fill.
            enclosed = (counts == len(clique)) & (clique < n_pivots)
            node = Supernode(clique[enclosed], clique[~enclosed])
            alive[node.pivots] = False
            joined &= np.packbits(alive, bitorder="little").view(np.uint64)
            words[clique] = joined
            degrees[clique] = np.where(enclosed, size + 1, counts - len(node.pivots))
        nodes.append(node)
        left -= len(node.pivots)
        operations += _operations(len(node.pivots), len(node.boundary))
        if len(node.pivots) + len(node.boundary) > MAX_FRONT:
            raise _too_large(f"more than {MAX_FRONT:,} of its effects must be solved as one dense block")
        # The boundary is now a clique, so it will cost at least as much as a dense block.
        _check_operations(operations + _operations(len(node.boundary), 0))
    return nodes


def _check_operations(operations: float) -> None:
    if operations > MAX_OPERATIONS:
        raise _too_large(f"each iteration needs more than {MAX_OPERATIONS / 1e9:,.0f} billion operations")


def _too_large(reason: str) -> DataError:
    return DataError(
        f"The mixed model is too large: {reason}.",
        fix="Leave out terms with many levels, such as rows, columns or blocks, or analyse fewer trials.",
    )
