"""Orders a sparse symmetric matrix by minimum degree and groups its unknowns into dense fronts."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from warehouse.errors import DataError

MAX_LINKED = 40_000
MAX_FRONT = 8_000
MAX_OPERATIONS = 6e11

_DENSE_SIZE = 200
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


def elimination_forest(size: int, low: NDArray[np.int64], high: NDArray[np.int64]) -> list[Supernode]:
    """Return the supernodes of the graph with edges (low, high), each just after its descendants."""
    if size > MAX_LINKED:
        raise _too_large(f"{size:,} of its effects are linked to many others; the limit is {MAX_LINKED:,}")
    if size <= _DENSE_SIZE:
        return [Supernode(np.arange(size), np.arange(0))] if size else []
    nodes = _minimum_degree(size, low, high)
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


def _minimum_degree(size: int, low: NDArray[np.int64], high: NDArray[np.int64]) -> list[Supernode]:
    """Eliminate on a matrix of bits, in which each unknown counts as its own neighbour."""
    everyone = np.arange(size)
    octets = np.zeros((size, 8 * -(-size // 64)), dtype=np.uint8)
    for rows, columns in (low, high), (high, low), (everyone, everyone):
        bits = np.left_shift(1, columns & 7).astype(np.uint8)
        np.add.at(octets.ravel(), rows * octets.shape[1] + (columns >> 3), bits)
    words = octets.view(np.uint64)
    degrees = np.bitwise_count(words).sum(axis=1, dtype=np.int64)
    alive = np.ones(octets.shape[1] * 8, dtype=np.bool_)
    nodes = []
    left, operations = size, 0.0
    while left:
        pivot = degrees.argmin()
        if left <= _DENSE_SIZE or degrees[pivot] >= _DENSE_SHARE * left:
            node = Supernode(np.flatnonzero(alive[:size]), everyone[:0])
        else:
            clique = np.flatnonzero(np.unpackbits(octets[pivot], bitorder="little").view(np.bool_))
            joined = words.take(clique, axis=0)
            joined |= words[pivot]
            counts = np.bitwise_count(joined).sum(axis=1, dtype=np.uint16).astype(np.int64)
            # Members with no neighbour outside the clique go with the pivot, at no further fill.
            enclosed = counts == len(clique)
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
        if operations + _operations(len(node.boundary), 0) > MAX_OPERATIONS:
            raise _too_large(f"each iteration needs more than {MAX_OPERATIONS / 1e9:,.0f} billion operations")
    return nodes


def _too_large(reason: str) -> DataError:
    return DataError(
        f"The mixed model is too large: {reason}.",
        fix="Leave out terms with many levels, such as rows, columns or blocks, or analyse fewer trials.",
    )
