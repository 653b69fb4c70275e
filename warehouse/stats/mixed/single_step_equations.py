"""Solves y = group mean + g + e at known variances, where g has single-step relationships H.

The accessions without genotypes are absorbed by a sparse factorisation, which leaves one dense matrix among
the genotyped. In that matrix A₂₂⁻¹ cancels, but for the few ungenotyped relatives that border on them. So
neither H nor its inverse is formed, and a solution costs one dense Cholesky factor.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg import triangular
from warehouse.stats.linalg.entries import Entries, sum_by
from warehouse.stats.linalg.sparse_cholesky import Cholesky, Pattern
from warehouse.stats.mixed.engine.covariances.single_step import SingleStep
from warehouse.stats.mixed.gblup import indicators


class SingleStepEquations:
    """The parts of the equations that all traits and folds share. Variances are in units of σ²g."""

    def __init__(self, relationship: SingleStep) -> None:
        self.relationship, self.genotyped = relationship, relationship.genotyped
        # A last, unrelated level keeps the sparse part from being empty.
        self.others = np.setdiff1d(np.arange(relationship.size + 1), self.genotyped)
        places, is_genotyped = (
            np.empty(relationship.size + 1, np.int64),
            np.zeros(relationship.size + 1, bool),
        )
        places[self.others], places[self.genotyped] = (
            np.arange(len(x)) for x in (self.others, self.genotyped)
        )
        is_genotyped[self.genotyped] = True
        entries = relationship.pedigree.precision.entries
        rows, columns, values = entries.where(~is_genotyped[entries.rows] & ~is_genotyped[entries.columns])
        is_off = rows != columns
        self._pattern = Pattern(len(self.others), places[rows[is_off]], places[columns[is_off]])
        self._entries = np.concatenate([values[~is_off], [1.0], values[is_off]])
        rows, columns, values = entries.where(is_genotyped[entries.rows] != is_genotyped[entries.columns])
        rows, columns = np.where(is_genotyped[rows], (columns, rows), (rows, columns))
        self.border, rows = np.unique(places[rows], return_inverse=True)
        check_memory(
            24.0 * len(self.genotyped) ** 2 + 32.0 * len(self.border) * relationship.size,
            f"Single-step equations of {len(self.genotyped):,} genotyped accessions",
            "Choose fewer with --accessions",
        )
        self.links = Entries(rows, places[columns], values).dense(len(self.border), len(self.genotyped))
        blended = relationship.blended
        self._prior = _Covariance(
            self, *self._absorb(np.zeros(len(self.others))), lambda rows: rows @ blended, blended.diagonal()
        )

    def _absorb(self, weights: Floats) -> tuple[Cholesky, Floats]:
        """Return the factor of the ungenotyped accessions' equations, and its inverse's border rows."""
        entries, count = self._entries.copy(), len(self.border)
        entries[: len(weights)] += weights
        factor = Cholesky(self._pattern, entries)
        units = Entries(np.arange(count), self.border, np.ones(count)).dense(count, len(weights))
        return factor, factor.solve(units) if count else units

    def prior_variances(self, levels: Indices, shares: Floats) -> Floats:
        """Return the diagonal of H at these levels, about their mean with the weights `shares`."""
        return self._prior.centred_diagonal(levels, shares)

    def times(self, vectors: Floats) -> Floats:
        """Return Hv for each row v, without the inverse of A₂₂ that `SingleStep.times` needs."""
        return self._prior.times(np.pad(vectors, ((0, 0), (0, 1))))[:, :-1]

    def solve(
        self, levels: Indices, y: Floats, weights: Floats, groups: Indices, dtype: Any = np.float64
    ) -> "SingleStepSolution":
        """Each record has a level, and the weight σ²g / σ²e. `dtype` is that of the dense factor."""
        size = self.relationship.size + 1
        totals = sum_by(levels, weights, size)
        factor, of_border = self._absorb(totals[self.others])
        root = self.links.T @ (self._prior.of_border - of_border)[:, self.border] @ self.links
        root += self.relationship.blended_inverse[0]
        root[np.diag_indices(len(root))] += totals[self.genotyped]
        triangular.invert_cholesky(root := root.astype(dtype, copy=False))

        def inverse_times(rows: Floats) -> Floats:
            whitened = triangular.times_transposed(rows.astype(dtype), root)
            return np.asarray(triangular.times(whitened, root), np.float64)

        errors = _Covariance(self, factor, of_border, inverse_times, np.einsum("ij,ij->j", root, root))
        both = np.vstack([y - y.mean(), indicators(groups, len(y))])
        sums = np.array([sum_by(levels, row * weights, size) for row in both])
        solved = errors.times(sums)
        products = both * weights @ both.T - sums @ solved.T
        covariance = np.asarray(np.linalg.inv(products[1:, 1:]), np.float64)
        shifts = covariance @ products[0, 1:]
        effects = (solved[0] - shifts @ solved[1:])[:-1]
        return SingleStepSolution(effects, y.mean() + shifts, errors, solved[1:], covariance)


@dataclass(frozen=True)
class _Covariance:
    """A covariance of all levels: a dense one of the genotyped, and a sparse one of the others given them."""

    equations: SingleStepEquations
    factor: Cholesky
    of_border: Floats
    dense_times: Callable[[Floats], Floats]
    dense_diagonal: Floats

    def times(self, vectors: Floats) -> Floats:
        parts, products = self.equations, np.empty_like(vectors)
        absorbed = self.factor.solve(vectors[:, parts.others])
        dense = self.dense_times(vectors[:, parts.genotyped] - absorbed[:, parts.border] @ parts.links)
        products[:, parts.genotyped] = dense
        products[:, parts.others] = absorbed - dense @ parts.links.T @ self.of_border
        return products

    @cached_property
    def diagonal(self) -> Floats:
        parts, diagonal = self.equations, np.empty(self.equations.relationship.size + 1)
        passed_on = self.dense_times(parts.links) @ parts.links.T @ self.of_border
        given_genotyped = self.factor.selected_inverse()[: len(parts.others)]
        diagonal[parts.others] = given_genotyped + np.einsum("ij,ij->j", passed_on, self.of_border)
        diagonal[parts.genotyped] = self.dense_diagonal
        return diagonal

    def centred_diagonal(self, levels: Indices, shares: Floats) -> Floats:
        mean = sum_by(levels, shares, len(self.diagonal))
        with_mean = self.times(mean[None])[0, levels]
        return np.asarray(self.diagonal[levels] - 2 * with_mean + with_mean @ shares).clip(min=0)


@dataclass(frozen=True)
class SingleStepSolution:
    effects: Floats  # of every level, about the founders' mean
    means: Floats  # of the groups
    errors: _Covariance  # of the effects, if the means were known
    on_means: Floats  # (groups, levels): how far each effect falls when a mean rises by 1
    of_means: Floats  # the covariance of the means

    def effects_from(self, sums: Floats) -> Floats:
        """Return the effects for each row of weighted sums by level, of values centred in each group."""
        sums = np.pad(sums, ((0, 0), (0, 1)))
        return np.asarray(self.errors.times(sums) + sums @ self.on_means.T @ self.of_means @ self.on_means)[
            :, :-1
        ]

    def error_variances(self, levels: Indices, shares: Floats) -> Floats:
        """Return the PEVs of these levels about their mean with the weights `shares`, in units of σ²g."""
        slopes = self.on_means[:, levels] - (self.on_means[:, levels] @ shares)[:, None]
        return np.asarray(
            self.errors.centred_diagonal(levels, shares) + (self.of_means @ slopes * slopes).sum(axis=0)
        )
