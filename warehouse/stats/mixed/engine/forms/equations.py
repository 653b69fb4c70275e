"""The pattern of Henderson's mixed-model equations, C = W'R⁻¹W + diag(0, I ⊗ K⁻¹, …), and their entries.

A matrix with this pattern is a flat array of slots: the diagonal, then the places (`low`, `high`).
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import distinct, ranges, sum_by
from warehouse.stats.linalg.sparse_cholesky import Pattern
from warehouse.stats.mixed.engine.covariances.field import Field
from warehouse.stats.mixed.engine.covariances.relationships import Relationship
from warehouse.stats.mixed.engine.forms.cross_products import Block
from warehouse.stats.mixed.engine.forms.unknowns import Unknowns
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import Residuals


@dataclass(frozen=True)
class _Placed:
    left: int
    right: int
    block: Block
    slots: Indices | slice
    shares: Floats | None  # of a term with itself, whose off-diagonal entries are listed twice


@dataclass(frozen=True)
class Prior:
    """Where the entries of a random term's K⁻¹ go, once for each column of Λ that keeps their levels."""

    sources: Indices
    rows: Indices
    columns: Indices
    slots: Indices
    multiples: Floats  # 2 off the diagonal, where an entry stands for both triangles
    copies: Floats  # of each level
    n_whole_copies: float


def _copies_of(term: Unknowns, levels: Indices) -> tuple[Indices, Indices]:
    """Return each column of Λ that keeps one of these levels, with the position of that level."""
    columns, blocks = np.nonzero(term.offsets > -term.n_levels)
    of_levels = term.blocks.take(levels)
    sizes = np.bincount(of_levels, minlength=term.offsets.shape[1])
    chosen = ranges((np.cumsum(sizes) - sizes)[blocks], sizes[blocks])
    return np.repeat(columns, sizes[blocks]), np.argsort(of_levels, kind="stable").take(chosen)


class Equations:
    def __init__(self, model: Model, residuals: Residuals, parameters: Parameters) -> None:
        self.terms: list[Unknowns] = []
        self.size = 0
        for columns in model.design.terms:
            self._add(Unknowns.of_fixed(self.size, columns))
        self.n_fixed_terms = len(self.terms)
        for term, structure in zip(model.random, parameters.structures, strict=False):
            self._add(Unknowns.of_random(self.size, term, structure.matrix.factor_columns))
        self.random = self.terms[self.n_fixed_terms :]
        self.priors: list[Prior] = []
        self._blocks: list[_Placed] = []
        self._places = [(np.arange(0), np.arange(0))]
        self._n_slots, self._n_classes = self.size, residuals.n_classes
        for left, right in combinations_with_replacement(range(len(self.terms)), 2):
            if self.terms[left].features is None and self.terms[right].features is not None:
                left, right = right, left
            block = Block(self.terms[left], self.terms[right], residuals)
            if left == right:
                index = left - self.n_fixed_terms
                self._place_diagonal(left, block, parameters.relationships[index] if index >= 0 else None)
            elif len(block.rows):
                places = (block.rows, block.columns) if left < right else (block.columns, block.rows)
                self._blocks.append(_Placed(left, right, block, self._new_slots(*places), None))
        self.low, self.high = map(np.concatenate, zip(*self._places, strict=True))
        self._places.clear()
        self.seeds = self._grids(parameters)
        self.pattern = Pattern(self.size, self.low, self.high, self.seeds)

    def _grids(self, parameters: Parameters) -> Indices | None:
        """Return the grid of each unknown of a field trend, and −1 for the others."""
        for term, kernel in zip(self.random, parameters.relationships, strict=True):
            if isinstance(kernel, Field) and term.blocks.any():
                grids = np.full(self.size, -1)
                grids[term.span] = term.blocks.take(term.kept % term.n_levels)
                return grids
        return None

    def _add(self, term: Unknowns) -> None:
        self.terms.append(term)
        self.size += term.count

    def _new_slots(self, low: Indices, high: Indices) -> slice:
        self._places.append((low, high))
        self._n_slots += len(low)
        return slice(self._n_slots - len(low), self._n_slots)

    def _place_diagonal(self, index: int, block: Block, kernel: Relationship | None) -> None:
        term, rows, columns = self.terms[index], block.rows, block.columns
        if kernel:
            entries = kernel.precision.entries
            copy, sources = _copies_of(term, entries.rows)
            rows = np.append(rows, term.places(copy, entries.rows[sources]) + term.start)
            columns = np.append(columns, term.places(copy, entries.columns[sources]) + term.start)
        slots, is_off = rows.copy(), rows != columns
        low, high = (function(rows, columns)[is_off] - term.start for function in (np.minimum, np.maximum))
        keys, places = distinct(low * term.count + high, term.count**2)
        slots[is_off] = (
            places + self._new_slots(*(part + term.start for part in np.divmod(keys, term.count))).start
        )
        split = len(block.rows)
        self._blocks.append(_Placed(index, index, block, slots[:split], 1 - is_off[:split] / 2))
        if kernel:
            copies = np.bincount(term.kept % term.n_levels, minlength=term.n_levels).astype(np.float64)
            # A field's grids each belong to one column, and other determinants are zero or count whole.
            whole = float(copies.max())
            prior = Prior(
                sources, rows[split:], columns[split:], slots[split:], 1.0 + is_off[split:], copies, whole
            )
            self.priors.append(prior)

    def factors(self, parameters: Parameters) -> list[Floats]:
        """Return the entries of each term's Λ."""
        random = [structure.matrix.factor for structure in parameters.structures[: len(self.random)]]
        return [np.ones((1, 1))] * self.n_fixed_terms + random

    def assemble(self, parameters: Parameters, by_class: Floats) -> tuple[Floats, list[list[Floats]]]:
        """Return the entries of C, and each block's intermediate results."""
        entries, factors, steps = np.zeros(self._n_slots), self.factors(parameters), []
        for placed in self._blocks:
            values, block_steps = placed.block.apply(by_class, factors[placed.left], factors[placed.right])
            steps.append(block_steps)
            if isinstance(placed.slots, slice) or placed.shares is None:
                entries[placed.slots] = values
            else:
                np.add.at(entries, placed.slots, values * placed.shares)
        for prior, kernel in zip(self.priors, parameters.relationships, strict=True):
            np.add.at(entries, prior.slots, kernel.precision.entries.values.take(prior.sources))
        return entries, steps

    def slopes(
        self, parameters: Parameters, by_class: Floats, steps: list[list[Floats]], inverse: Floats
    ) -> tuple[Floats, list[Floats], list[Floats]]:
        """Return the derivatives of log |V| + log |X'V⁻¹X| that come from C, given its selected inverse.

        They are in the classes of R⁻¹, in each random term's Λ, and in each relationship's values.
        """
        factors = self.factors(parameters)
        by_classes, by_factors = np.zeros(self._n_classes), [np.zeros_like(factor) for factor in factors]
        for placed, block_steps in zip(self._blocks, steps, strict=True):
            left, right, multiple = placed.left, placed.right, 1 + (placed.shares is None)
            slopes = placed.block.reverse(
                by_class, factors[left], factors[right], block_steps, inverse[placed.slots]
            )
            by_classes += multiple * slopes.by_class
            by_factors[left] += multiple * slopes.by_left
            by_factors[right] += multiple * slopes.by_right
        by_relationships = []
        for prior, kernel in zip(self.priors, parameters.relationships, strict=True):
            if len(kernel.values):
                count = len(kernel.precision.entries.rows)
                weights = sum_by(prior.sources, inverse.take(prior.slots) * prior.multiples, count)
                by_relationships.append(kernel.precision_slopes(weights, prior.copies))
        return by_classes, by_factors[self.n_fixed_terms :], by_relationships
