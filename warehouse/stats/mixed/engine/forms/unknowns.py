"""The unknowns that one term adds to the mixed-model equations.

A random term's effects are u = (Λ ⊗ I)a with var(a) = I ⊗ K, and the equations hold a. Effects that are
independent of all records are left out. A fixed term's effects are its unknowns, and its Λ is 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, distinct, sum_by
from warehouse.stats.mixed.design import Columns
from warehouse.stats.mixed.engine.covariances.relationships import Features
from warehouse.stats.mixed.engine.model import RandomTerm

_SHORT = 1_000


@dataclass(frozen=True)
class Unknowns:
    """A cell is a component and a level. With `features`, a level's effect is a sum of features' effects."""

    start: int  # in the equations
    incidence: Sequence[Columns]  # records by cells
    n_levels: int  # or features
    factor_columns: Indices  # (components, width)
    places: Indices  # (columns of Λ, levels): the unknown of each effect from 0, or −1
    count: int
    features: Floats | None = None

    @staticmethod
    def of_fixed(start: int, columns: Columns) -> "Unknowns":
        places = np.arange(columns.count)[None]
        return Unknowns(start, [columns], columns.count, np.zeros((1, 1), np.int64), places, columns.count)

    @staticmethod
    def of_random(start: int, term: RandomTerm, factor_columns: Indices) -> "Unknowns":
        blocks = term.kernel.blocks
        features = term.kernel.matrix if isinstance(term.kernel, Features) else None
        is_met = np.zeros((factor_columns.max() + 1, blocks.max() + 1), np.bool_)
        for part in term.incidence:
            components, levels = np.divmod(
                np.flatnonzero(np.bincount(part.codes)[: part.count]), term.kernel.size
            )
            is_met[factor_columns[components].T, blocks[levels] if features is None else 0] = True
        is_kept = is_met[:, blocks]
        places = np.where(is_kept, np.cumsum(is_kept).reshape(is_kept.shape) - 1, -1)
        return Unknowns(
            start, term.incidence, len(blocks), factor_columns, places, int(is_kept.sum()), features
        )

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.count)

    @property
    def n_cells(self) -> int:
        return self.incidence[0].count

    @property
    def is_scalar(self) -> bool:
        return self.factor_columns.size == 1

    @cached_property
    def _is_direct(self) -> bool:
        """Whether the unknowns are just the cells, rescaled."""
        return self.is_scalar and self.features is None and self.count == self.n_cells

    def of_cells(self, cells: Indices) -> tuple[Indices, Indices]:
        """Return each cell's component, and the (width, cells) unknowns that make up its effect."""
        if self.is_scalar:
            return np.zeros_like(cells), self.places.take(cells)[None]
        components, levels = np.divmod(cells, self.n_levels)
        return components, self.places.take(self.factor_columns.T[:, components] * self.n_levels + levels)

    def load(self, factor: Floats, entries: Entries) -> Entries:
        """Rewrite functions of the cells as functions of the equations' unknowns. Not for features."""
        components, unknowns = self.of_cells(entries.columns)
        values = factor.T[:, components] * entries.values
        rows = np.tile(entries.rows, len(unknowns))
        return Entries(rows, unknowns.ravel() + self.start, values.ravel()).where(unknowns.ravel() >= 0)

    def gather(self, factor: Floats, by_cell: Floats) -> Floats:
        """Return (Λ' ⊗ I)v for each row v."""
        if self.features is not None:
            by_cell = (by_cell.reshape(-1, len(self.features)) @ self.features).reshape(len(by_cell), -1)
        if not self.is_scalar:
            by_cell = by_cell.reshape(len(by_cell), len(factor), self.n_levels)
            by_cell = by_cell * factor if factor.shape[1] == 1 else self.dense_factor(factor).T @ by_cell
        flat = by_cell.reshape(len(by_cell), -1)
        kept = flat if self.count == self.places.size else flat[:, self.places.ravel() >= 0]
        return kept * factor[0, 0] if self.is_scalar else kept

    def effects(self, factor: Floats, unknowns: Floats) -> Floats:
        """Return the effects of all cells, from the unknowns of the whole equations."""
        if self._is_direct:
            return np.asarray(unknowns[self.span] * factor[0, 0])
        scaled = np.append(unknowns[self.span], 0.0).take(self.places)
        effects = scaled * factor if factor.shape[1] == 1 else self.dense_factor(factor) @ scaled
        return np.ravel(effects if self.features is None else effects @ self.features.T)

    def dense_factor(self, factor: Floats) -> Floats:
        dense = np.zeros((len(factor), len(self.places)))
        np.put_along_axis(dense, self.factor_columns, factor, axis=1)
        return dense

    def sums(self, factor: Floats, vectors: Floats) -> Floats:
        """Return W'v for each row v, where W is this term's part of the equations' design matrix."""
        if self._is_direct:
            columns = self.incidence[0]
            # One call is quicker for short vectors, and a call for each is quicker for long ones.
            is_short = vectors.shape[1] < _SHORT or not len(vectors)
            return (
                columns.sums(vectors) if is_short else np.array([columns.sums(row) for row in vectors])
            ) * factor
        sums = np.empty((len(vectors), self.count))
        for row, vector in zip(sums, vectors, strict=True):
            first, *others = (part.sums(vector) for part in self.incidence)
            row[:] = self.gather(factor, sum(others, first)[None])[0]
        return sums

    def spread(self, factor: Floats, unknowns: Floats) -> Floats:
        """Return Wa for each row a of the whole equations' unknowns."""
        if self._is_direct:
            return self.incidence[0].spread(unknowns[:, self.span] * factor)
        effects = np.array([self.effects(factor, row) for row in unknowns])
        first, *others = (part.spread(effects) for part in self.incidence)
        return sum(others, first)

    def left_out(self, factor: Floats, entries: Entries) -> Entries:
        """Return what `load` drops, as functions of the effects that are left out of the equations."""
        components, levels = np.divmod(entries.columns, self.n_levels)
        effects = (self.factor_columns.T[:, components] * self.n_levels + levels).ravel()
        values = (factor.T[:, components] * entries.values).ravel()
        return Entries(np.tile(entries.rows, factor.shape[1]), effects, values).where(
            self.places.take(effects) < 0
        )


class Loading:
    """Multiplies one side of a block of cross-products by Λ, which turns its cells into unknowns."""

    def __init__(self, side: Unknowns, cells: Indices, others: Indices, n_others: int) -> None:
        self._components, unknowns = side.of_cells(cells)
        self._targets = None
        self.unknowns, self.others = unknowns[0], others
        if len(unknowns) > 1:
            keys, targets = distinct((unknowns * n_others + others).ravel(), side.count * n_others)
            self._targets = targets.reshape(unknowns.shape)
            self.unknowns, self.others = np.divmod(keys, n_others)

    def apply(self, factor: Floats, values: Floats) -> Floats:
        if factor.size == 1:
            return np.asarray(values * factor[0, 0])
        products = factor.T.take(self._components, axis=1) * values
        if self._targets is None:
            return np.asarray(products[0])
        return sum_by(self._targets.ravel(), products.ravel(), len(self.unknowns))

    def reverse(self, factor: Floats, values: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """From derivatives in the results of `apply`, return those in its factor and in its values."""
        if factor.size == 1:
            return np.array([[slopes @ values]]), slopes * factor[0, 0]
        spread = slopes[None] if self._targets is None else slopes.take(self._targets)
        by_factor = np.array([sum_by(self._components, row * values, len(factor)) for row in spread]).T
        return by_factor, (spread * factor.T.take(self._components, axis=1)).sum(axis=0)
