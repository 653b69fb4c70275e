"""Multifrontal Cholesky factorisation and selected inversion, as matrix products on dense fronts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, members_of
from warehouse.stats.linalg.sparse_elimination import Graph
from warehouse.stats.linalg.sparse_order import elimination_forest

_PANEL = 128


@dataclass(frozen=True)
class Front:
    """A dense block over `unknowns`, of which the first `pivots` are eliminated here."""

    unknowns: Indices
    pivots: int
    parent: int  # -1 for a root
    in_parent: Indices  # where the other unknowns sit in the parent, ascending
    slots: Indices  # the matrix entries in the pivots' columns
    cells: Indices  # their flat places in the block's lower triangle


@dataclass(frozen=True)
class Panel:
    """Columns `start:stop` of a front's factor: the inverse of the diagonal block, and the rows below."""

    start: int
    stop: int
    inverse: Floats
    below: Floats


def plan_fronts(graph: Graph, domains: Indices | None = None) -> list[Front]:
    """Return the fronts of a graph, each just after its descendants."""
    size = len(graph.unknowns)
    labels = np.full(size, -1) if domains is None else domains.take(graph.unknowns)
    nodes = elimination_forest(labels, graph.low, graph.high)
    if not nodes:
        return []
    order = np.concatenate([node.pivots for node in nodes])
    position = np.argsort(order)
    home = np.repeat(np.arange(len(nodes)), [len(node.pivots) for node in nodes])
    low, high = position.take(graph.low), position.take(graph.high)
    columns = np.concatenate([np.minimum(low, high), position])
    rows = np.concatenate([np.maximum(low, high), position])
    slots = np.concatenate([graph.slots, graph.unknowns])
    entries = members_of(home.take(columns), len(nodes))
    members = [np.sort(position[np.concatenate([node.pivots, node.boundary])]) for node in nodes]
    local = np.empty(size, dtype=np.int64)
    fronts = []
    for node, places, node_entries in zip(nodes, members, entries, strict=True):
        boundary = places[len(node.pivots) :]
        parent = int(home[boundary[0]]) if len(boundary) else -1
        local[places] = np.arange(len(places))
        cells = local.take(rows.take(node_entries)) * len(places) + local.take(columns.take(node_entries))
        in_parent = np.searchsorted(members[parent], boundary)
        unknowns = graph.unknowns[order[places]]
        fronts.append(Front(unknowns, len(node.pivots), parent, in_parent, slots.take(node_entries), cells))
    return fronts


def factor_fronts(fronts: list[Front], matrix: Floats) -> list[list[Panel]]:
    """Return the panels of each front. Only the lower triangle of a block is meaningful."""
    started: dict[int, Floats] = {}
    factors = []
    for index, front in enumerate(fronts):
        size = len(front.unknowns)
        block = started.pop(index) if index in started else np.zeros((size, size))
        np.add.at(block.ravel(), front.cells, matrix.take(front.slots))
        factor = block if front.parent < 0 else block[:, : front.pivots].copy()
        factors.append(_factor_columns(factor))
        if front.parent >= 0:
            if front.parent not in started:
                started[front.parent] = np.zeros((len(fronts[front.parent].unknowns),) * 2)
            rest = slice(front.pivots, None)
            _add_complement(started[front.parent], front.in_parent, block[rest, rest], factor[rest])
    return factors


def forward_fronts(fronts: list[Front], factors: list[list[Panel]], vectors: Floats) -> None:
    """Replace each row b of `vectors` by the solution of Lx = b."""
    for front, panels in zip(fronts, factors, strict=True):
        local = vectors.take(front.unknowns, axis=1)
        _forward(panels, local)
        vectors[:, front.unknowns] = local


def forward_sparse_fronts(
    fronts: list[Front], factors: list[list[Panel]], sides: Iterable[Entries], count: int
) -> Iterator[tuple[Indices, Floats]]:
    """Solve Lx = b for `count` sparse rows b, whose entries are given at the pivots of each front.

    Yield for each front the rows that reach it, and their solutions at its pivots.
    """
    passed: list[list[tuple[Indices, Indices, Floats]]] = [[] for _ in fronts]
    for front, panels, entries, updates in zip(fronts, factors, sides, passed, strict=True):
        is_active = np.bincount(entries.rows, minlength=count) > 0
        for rows, _, _ in updates:
            is_active[rows] = True
        active, places = np.flatnonzero(is_active), np.cumsum(is_active) - 1
        local = entries._replace(rows=places.take(entries.rows)).dense(len(active), len(front.unknowns))
        while updates:
            rows, columns, update = updates.pop()
            local[np.ix_(places.take(rows), columns)] += update
        _forward(panels, local)
        if front.parent >= 0:
            passed[front.parent].append((active, front.in_parent, local[:, front.pivots :]))
        yield active, local[:, : front.pivots]


def _forward(panels: list[Panel], local: Floats) -> None:
    for panel in panels:
        solved = local[:, panel.start : panel.stop] @ panel.inverse.T
        local[:, panel.start : panel.stop] = solved
        local[:, panel.stop :] -= solved @ panel.below.T


def backward_fronts(fronts: list[Front], factors: list[list[Panel]], vectors: Floats) -> None:
    """Replace a vector b, or each row b of a matrix, by the solution of L'x = b."""
    for front, panels in zip(fronts[::-1], factors[::-1], strict=True):
        local = vectors.take(front.unknowns, axis=-1)
        for panel in panels[::-1]:
            span = slice(panel.start, panel.stop)
            local[..., span] = (local[..., span] - local[..., panel.stop :] @ panel.below) @ panel.inverse
        vectors[..., front.unknowns] = local


def invert_fronts(fronts: list[Front], factors: list[list[Panel]], inverse: Floats) -> None:
    """Write the inverse's entries into the fronts' slots (Takahashi's equations, by blocks)."""
    ancestors: dict[int, Floats] = {}
    last_child = {front.parent: index for index, front in reversed(list(enumerate(fronts)))}
    for index in reversed(range(len(fronts))):
        front = fronts[index]
        block = np.empty((len(front.unknowns),) * 2)
        if front.parent >= 0:
            _copy_from_parent(block[front.pivots :, front.pivots :], ancestors[front.parent], front.in_parent)
            if last_child[front.parent] == index:
                del ancestors[front.parent]
        for panel in factors[index][::-1]:
            pivots, rest = slice(panel.start, panel.stop), slice(panel.stop, None)
            unit = -panel.inverse.T @ panel.below.T
            beside = unit @ block[rest, rest]
            block[pivots, rest] = beside
            block[rest, pivots] = beside.T
            corner = panel.inverse.T @ panel.inverse + beside @ unit.T
            block[pivots, pivots] = (corner + corner.T) / 2
        inverse[front.slots] = block.take(front.cells)
        if index in last_child:
            ancestors[index] = block


def _factor_columns(columns: Floats) -> list[Panel]:
    """Overwrite a front's pivot columns, below the diagonal blocks, with those of the factor."""
    panels = []
    count = columns.shape[1]
    for start in range(0, count, _PANEL):
        stop = min(start + _PANEL, count)
        panel = columns[start:, start:stop]
        if start:
            panel = panel - columns[start:, :start] @ columns[start:stop, :start].T
        inverse = inverse_factor(panel[: stop - start])
        columns[stop:, start:stop] = panel[stop - start :] @ inverse.T
        panels.append(Panel(start, stop, inverse, columns[stop:, start:stop]))
    return panels


def inverse_factor(block: Floats) -> Floats:
    """Return the inverse of the Cholesky factor, reading the lower triangle."""
    size = len(block)
    if size <= 48:
        # LAPACK inverts an upper triangle without exchanging rows, which keeps tiny entries accurate.
        return np.linalg.inv(np.linalg.cholesky(block).T).T
    half = size // 2
    inverse = np.zeros((size, size))
    inverse[:half, :half] = first = inverse_factor(block[:half, :half])
    below = block[half:, :half] @ first.T
    inverse[half:, half:] = second = inverse_factor(block[half:, half:] - below @ below.T)
    inverse[half:, :half] = -second @ (below @ first)
    return inverse


def _add_complement(parent: Floats, places: Indices, block: Floats, factor: Floats) -> None:
    """Add the lower triangle of block − factor factor' to the parent, in strips that fit the cache."""
    for start in range(0, len(places), _PANEL):
        stop = start + _PANEL
        strip = factor[start:stop] @ factor[:stop].T
        np.subtract(block[start:stop, :stop], strip, out=strip)
        cells = places[start:stop, np.newaxis] * len(parent) + places[:stop]
        np.add.at(parent.ravel(), cells.ravel(), strip.ravel())


def _copy_from_parent(block: Floats, parent: Floats, places: Indices) -> None:
    for start in range(0, len(places), _PANEL):
        stop = start + _PANEL
        strip = parent.take(places[start:stop, np.newaxis] * len(parent) + places[:stop])
        block[start:stop, :stop] = strip
        block[:start, start:stop] = strip[:, :start].T
