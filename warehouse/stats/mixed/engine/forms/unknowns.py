"""The unknowns that one term adds to the mixed-model equations.

A random term's effects are u = (Λ ⊗ I)a with var(a) = I ⊗ K, and the equations hold a. Effects that are
independent of all records are left out. A fixed term's effects are its unknowns, and its Λ is 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, chunks, distinct, ranges, sum_by
from warehouse.stats.mixed.design import Columns
from warehouse.stats.mixed.engine.covariances.relationships import Features
from warehouse.stats.mixed.engine.model import RandomTerm

_SHORT = 1_000
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Unknowns:
    """A cell is a component and a level. With `features`, a level's effect is a sum of features' effects."""

    start: int  # in the equations
    incidence: Sequence[Columns]  # records by cells
    n_levels: int  # or features
    factor_columns: Indices  # (components, width)
    kept: Indices  # the effect of each unknown, in ascending order, numbered column of Λ × levels + level
    blocks: Indices  # of each level; the levels of a block are neighbours, and are kept together
    offsets: Indices  # (columns of Λ, blocks): an effect's unknown less its level; very negative if left out
    features: Floats | None = None

    @staticmethod
    def of_fixed(start: int, columns: Columns) -> "Unknowns":
        zero, levels = np.zeros((1, 1), np.int64), np.arange(columns.count)
        return Unknowns(start, [columns], columns.count, zero, levels, 0 * levels, zero)

    @staticmethod
    def of_random(start: int, term: RandomTerm, factor_columns: Indices) -> "Unknowns":
        blocks = term.kernel.blocks
        features = term.kernel.matrix if isinstance(term.kernel, Features) else None
        sizes = np.bincount(blocks)
        is_met = np.zeros((factor_columns.max() + 1, len(sizes)), np.bool_)
        for part in term.incidence:
            components, levels = np.divmod(part.codes[part.codes < part.count], term.kernel.size)
            is_met[factor_columns[components].T, blocks[levels] if features is None else 0] = True
        columns, met = np.nonzero(is_met)
        lengths, firsts = sizes[met], (np.cumsum(sizes) - sizes)[met]
        offsets = np.full(is_met.shape, -len(blocks))
        offsets[columns, met] = np.cumsum(lengths) - lengths - firsts
        kept = ranges(columns * len(blocks) + firsts, lengths)
        return Unknowns(start, term.incidence, len(blocks), factor_columns, kept, blocks, offsets, features)

    @property
    def count(self) -> int:
        return len(self.kept)

    @property
    def n_effects(self) -> int:
        return len(self.offsets) * self.n_levels

    def places(self, columns: Indices | int, levels: Indices) -> Indices:
        """Return the unknown of each effect from 0, or a negative number if it is left out."""
        offsets: Indices = self.offsets.take(columns * self.offsets.shape[1] + self.blocks.take(levels))
        return offsets + levels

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
    def _direct(self) -> Columns | None:
        """Each record's unknown, if the unknowns are just cells, rescaled."""
        if self.factor_columns.shape[1] > 1 or self.features is not None or len(self.incidence) > 1:
            return None
        cells = self.incidence[0]
        if self.count == self.n_cells:
            return cells
        is_in, codes = cells.codes < cells.count, np.full(len(cells.codes), self.count)
        codes[is_in] = self.of_cells(cells.codes[is_in])[1][0]
        return Columns(codes, self.count, cells.values)

    def _scales(self, factor: Floats) -> Floats:
        """Return what multiplies each unknown, where Λ is diagonal."""
        return factor[0] if self.is_scalar else factor.take(self.kept // self.n_levels)

    def of_cells(self, cells: Indices) -> tuple[Indices, Indices]:
        """Return each cell's component, and the (width, cells) unknowns that make up its effect."""
        if self.is_scalar:
            return np.zeros_like(cells), (cells if self.count == self.n_levels else self.places(0, cells))[
                None
            ]
        components, levels = np.divmod(cells, self.n_levels)
        return components, self.places(self.factor_columns.T[:, components], levels)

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
        kept = flat if self.count == self.n_effects else flat.take(self.kept, axis=1)
        return kept * factor[0, 0] if self.is_scalar else kept

    def effects(self, factor: Floats, unknowns: Floats) -> Floats:
        """Return the effects of all cells, from the unknowns of the whole equations."""
        effects = np.zeros((len(self.offsets), self.n_levels))
        if factor.shape[1] == 1:
            effects.ravel()[self.kept] = unknowns[self.span] * self._scales(factor)
        else:
            effects.ravel()[self.kept] = unknowns[self.span]
            effects = self.dense_factor(factor) @ effects
        return np.ravel(effects if self.features is None else effects @ self.features.T)

    def dense_factor(self, factor: Floats) -> Floats:
        dense = np.zeros((len(factor), len(self.offsets)))
        np.put_along_axis(dense, self.factor_columns, factor, axis=1)
        return dense

    def sums(self, factor: Floats, vectors: Floats) -> Floats:
        """Return W'v for each row v, where W is this term's part of the equations' design matrix."""
        if columns := self._direct:
            # One call is quicker for short vectors, and a call for each is quicker for long ones.
            is_short = vectors.shape[1] < _SHORT or not len(vectors)
            return (
                columns.sums(vectors) if is_short else np.array([columns.sums(row) for row in vectors])
            ) * self._scales(factor)
        sums = np.empty((len(vectors), self.count))
        for span in chunks(len(vectors), _CELLS_AT_ONCE // self.n_cells):
            by_cell = [sum(part.sums(vector) for part in self.incidence) for vector in vectors[span]]
            sums[span] = self.gather(factor, np.array(by_cell))
        return sums

    def spread(self, factor: Floats, unknowns: Floats) -> Floats:
        """Return Wa for each row a of the whole equations' unknowns."""
        if self._direct:
            return self._direct.spread(unknowns[:, self.span] * self._scales(factor))
        effects = np.array([self.effects(factor, row) for row in unknowns])
        first, *others = (part.spread(effects) for part in self.incidence)
        return sum(others, first)

    def left_out(self, factor: Floats, entries: Entries) -> Entries:
        """Return what `load` drops, as functions of the effects that are left out of the equations."""
        components, levels = np.divmod(entries.columns, self.n_levels)
        columns = self.factor_columns.T[:, components]
        effects = (columns * self.n_levels + levels).ravel()
        values = (factor.T[:, components] * entries.values).ravel()
        return Entries(np.tile(entries.rows, factor.shape[1]), effects, values).where(
            self.places(columns, levels).ravel() < 0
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
