"""The likelihood from the sparse mixed-model equations, whose cost follows the number of effects."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, chunks, pairs_within, sum_by
from warehouse.stats.linalg.sparse_cholesky import Cholesky, Pattern
from warehouse.stats.mixed.design import Columns
from warehouse.stats.mixed.engine.covariances.matrices import FullMatrix
from warehouse.stats.mixed.engine.forms.equations import Equations
from warehouse.stats.mixed.engine.forms.solution import Traces
from warehouse.stats.mixed.engine.functions import FIXED, Functions
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import DiagonalResiduals, Residuals
from warehouse.stats.mixed.engine.variates import Variates, count_of, dot, entries_of, stacked

_MIN_SPARSE_VARIATES = 10  # fewer are quicker as dense vectors
_CELLS_AT_ONCE = 2**23
_MAX_EFFECTS_BY_PAIRS = 128  # a function of more unknowns is whitened instead
_MAX_FUNCTIONS_BY_WHITENING = 16
_MAX_FUNCTIONS_BY_PRODUCTS = 1_500  # the whole covariance matrix of so many is quicker than a second factor


class SparseForm:
    def __init__(self, model: Model, residuals: Residuals, parameters: Parameters) -> None:
        self.model, self.residuals = model, residuals
        self.equations = Equations(model, residuals, parameters)
        self.operations = self.equations.pattern.operations
        self.rounding = 0.0
        for prior, kernel in zip(self.equations.priors, parameters.relationships, strict=True):
            rows, columns, values = kernel.precision.entries
            trace = float(values[rows == columns].sum() * kernel.typical_diagonal.mean())
            self.rounding += 1e-15 * prior.n_whole_copies * trace

    def solve(self, parameters: Parameters) -> "SparseSolution":
        return SparseSolution(self, parameters)


class SparseSolution:
    def __init__(self, form: SparseForm, parameters: Parameters) -> None:
        self.parameters, self._residuals, self._y = parameters, form.residuals, form.model.y
        self._equations = equations = form.equations
        self._factors = equations.factors(parameters)
        self._terms = list(zip(equations.terms, self._factors, strict=True))
        self._inverse_r = self._residuals.invert(parameters)
        self._entries, self._steps = equations.assemble(parameters, self._inverse_r.by_class)
        self._cholesky = Cholesky(equations.pattern, self._entries)
        self._unknowns = unknowns = self._cholesky.solve(self._sums(self._weigh(self._y[None]))[0])
        errors = self._y - self._spread(unknowns[None])[0]
        self.weighted = self._weigh(errors)
        self.squares = float(errors @ self.weighted)
        self.log_det = self._cholesky.log_det() + self._inverse_r.log_det
        for prior, kernel in zip(equations.priors, parameters.relationships, strict=True):
            entries = kernel.precision.entries.values.take(prior.sources) * prior.multiples
            self.squares += float(entries @ (unknowns.take(prior.rows) * unknowns.take(prior.columns)))
            self.log_det -= prior.n_whole_copies * kernel.precision.log_det

    def _weigh(self, vectors: Floats) -> Floats:
        return self._residuals.times(self._inverse_r.entries, vectors)

    def _sums(self, vectors: Floats) -> Floats:
        return np.hstack(
            [np.zeros((len(vectors), 0)), *(term.sums(factor, vectors) for term, factor in self._terms)]
        )

    def _spread(self, unknowns: Floats) -> Floats:
        return sum(
            (term.spread(factor, unknowns) for term, factor in self._terms),
            np.zeros((len(unknowns), len(self._y))),
        )

    @cached_property
    def _inverse(self) -> Floats:
        return self._cholesky.selected_inverse()

    def traces(self) -> Traces:
        by_class, by_factors, by_relationships = self._equations.slopes(
            self.parameters, self._inverse_r.by_class, self._steps, self._inverse
        )
        matrices = [structure.matrix for structure in self.parameters.structures]
        values = [
            matrix.slopes_from_product(slopes / 2)
            for matrix, slopes in zip(matrices, by_factors, strict=False)
        ]
        known = {
            index: matrix.from_slopes(slopes)
            for index, (matrix, slopes) in enumerate(zip(matrices, values, strict=False))
            if isinstance(matrix, FullMatrix)
        }
        if self.parameters.residual:
            values.append(self._residuals.traces(self._inverse_r, by_class))
        return Traces(np.concatenate([np.zeros(0), *values, *by_relationships]), known)

    def products(self, sets: Sequence[Variates]) -> Floats:
        """v'Pw = v'R⁻¹w − (W'R⁻¹v)'C⁻¹(W'R⁻¹w). Large sets with few records each are kept sparse."""
        can_be_sparse = isinstance(self._residuals, DiagonalResiduals) and all(
            term.features is None for term in self._equations.terms
        )
        is_sparse = [
            can_be_sparse and isinstance(s, Columns) and s.count >= _MIN_SPARSE_VARIATES for s in sets
        ]
        sparse = [
            part for part, flag in zip(sets, is_sparse, strict=True) if flag and isinstance(part, Columns)
        ]
        dense = stacked([part for part, flag in zip(sets, is_sparse, strict=True) if not flag], len(self._y))
        weighted = self._weigh(dense)
        whitened = self._cholesky.whiten(self._sums(weighted))
        among_dense: Floats = dense @ weighted.T - whitened @ whitened.T
        if not sparse:
            return among_dense
        among_sparse, right_sides = self._sparse_products(sparse)
        in_sparse = np.repeat(is_sparse, [count_of(part) for part in sets])
        between = np.zeros((len(dense), len(among_sparse)))
        for row, vector, solved in zip(
            between, weighted, self._cholesky.solve_whitened(whitened), strict=True
        ):
            row[:] = dot(sparse, vector) - right_sides.times(solved, len(row))
        order = np.argsort(np.argsort(in_sparse, kind="stable"))
        return np.block([[among_dense, between], [between.T, among_sparse]])[np.ix_(order, order)]

    def _sparse_products(self, sets: list[Columns]) -> tuple[Floats, Entries]:
        """Return the products of sparse variates, and W'R⁻¹v for each of them."""
        starts = np.cumsum([0, *(part.count for part in sets)])
        direct, sides = [], []
        for part, start in zip(sets, starts, strict=False):
            weighted = part.times(self._inverse_r.entries)
            for other, other_start in zip(sets, starts, strict=False):
                rows, columns, values = weighted.cross(other)
                direct.append(Entries(rows + start, columns + other_start, values))
            variates, records, values = entries_of(weighted)
            for term, factor in self._terms:
                for cells in term.incidence:
                    weights = values if cells.values is None else values * cells.values[records]
                    entries = Entries(variates + start, cells.codes[records], weights)
                    sides.append(
                        term.load(factor, entries.where((entries.columns < cells.count) & (weights != 0)))
                    )
        count, right_sides = int(starts[-1]), Entries.joined(sides)
        absorbed = self._cholesky.sparse_products(right_sides, count)
        return Entries.joined(direct).dense(count, count) - absorbed, right_sides

    def _on_unknowns(self, functions: Functions) -> Entries:
        parts = []
        for index, entries in functions.parts.items():
            if index == FIXED:
                parts.append(entries)
                continue
            term, factor = self._terms[self._equations.n_fixed_terms + index]
            if term.features is None:
                parts.append(term.load(factor, entries))
            else:
                rows, columns, values = Entries.of(
                    term.gather(factor, entries.dense(functions.count, term.n_cells))
                )
                parts.append(Entries(rows, columns + term.start, values))
        return Entries.joined(parts)

    def _left_out(self, functions: Functions) -> tuple[Entries, int]:
        """Return the functions' parts in effects that no record informs. Those have unit variance."""
        parts, start = [], 0
        for index, (term, factor) in enumerate(self._terms[self._equations.n_fixed_terms :]):
            if index in functions.parts and term.count < term.n_effects:
                if not self.parameters.relationships[index].blocks.any():
                    raise ValueError("A component without records cannot be predicted.")
                rows, columns, values = term.left_out(factor, functions.parts[index])
                parts.append(Entries(rows, columns + start, values))
            start += term.n_effects
        return Entries.joined(parts).summed(functions.count, max(start, 1)), start

    def values(self, functions: Functions) -> Floats:
        values = np.zeros(functions.count)
        for index, entries in functions.parts.items():
            effects = self._unknowns
            if index != FIXED:
                term, factor = self._terms[self._equations.n_fixed_terms + index]
                effects = term.effects(factor, effects)
            values += entries.times(effects, functions.count)
        return values

    def _solved(self, few: Functions) -> Floats:
        sides = self._on_unknowns(few).dense(few.count, self._equations.size)
        return self._cholesky.solve(sides)

    def record_weights(self, few: Functions) -> Floats:
        return self._weigh(self._spread(self._solved(few)))

    def error_covariances(self, functions: Functions, few: Functions) -> Floats:
        are_fixed = functions is few and few.parts.keys() == {FIXED}
        if are_fixed and few.count > _MAX_FUNCTIONS_BY_WHITENING and _is_sparse(few.parts[FIXED]):
            return self._cholesky.sparse_products(few.parts[FIXED], few.count)
        covariances = np.zeros((functions.count, few.count))
        for span in chunks(functions.count, self._functions_at_once(functions)):
            part = functions[span]
            entries, (left_out, width) = self._on_unknowns(part), self._left_out(part)
            for others in chunks(few.count, _CELLS_AT_ONCE // max(self._equations.size, width, 1)):
                covariances[span, others] = entries.times_rows(self._solved(few[others]), part.count)
                if len(left_out.rows):
                    rows = self._left_out(few[others])[0].dense(others.stop - others.start, width)
                    covariances[span, others] += left_out.times_rows(rows, part.count)
        return covariances

    def _functions_at_once(self, functions: Functions) -> int:
        """Functions of features are dense in the unknowns, so they are taken in parts."""
        terms = [self._equations.random[index] for index in functions.parts if index != FIXED]
        widths = [max(term.n_cells, term.count) for term in terms if term.features is not None]
        return _CELLS_AT_ONCE // max(widths) if widths else functions.count

    def error_variances(self, functions: Functions) -> Floats:
        left_out, _ = self._left_out(functions)
        variances = sum_by(left_out.rows, left_out.values**2, functions.count)
        size = max(self._equations.size, 1)
        for span in chunks(functions.count, self._functions_at_once(functions)):
            count = span.stop - span.start
            entries = self._on_unknowns(functions[span])
            if count > _MAX_FUNCTIONS_BY_WHITENING and _is_sparse(entries):
                variances[span] += self._sparse_variances(entries, count)
                continue
            for part in chunks(count, _CELLS_AT_ONCE // size):
                rows, columns, values = entries.where(
                    (entries.rows >= part.start) & (entries.rows < part.stop)
                )
                sides = Entries(rows - part.start, columns, values).dense(
                    part.stop - part.start, self._equations.size
                )
                variances[span][part] += np.square(self._cholesky.whiten(sides)).sum(axis=1)
        return variances

    def _sparse_variances(self, entries: Entries, count: int) -> Floats:
        first, second = pairs_within(entries.rows)
        rows, columns = entries.columns[first], entries.columns[second]
        inverse = self._inverse_at(rows, columns, may_refactor=count > _MAX_FUNCTIONS_BY_PRODUCTS)
        if inverse is None:
            return self._cholesky.sparse_products(entries, count).diagonal()
        return sum_by(entries.rows[first], entries.values[first] * entries.values[second] * inverse, count)

    def _inverse_at(self, rows: Indices, columns: Indices, *, may_refactor: bool) -> Floats | None:
        """Return entries of C⁻¹. Places outside the pattern of C need a factor with a wider pattern."""
        equations, size, is_off = self._equations, self._equations.size, rows != columns
        if not is_off.any():
            return self._inverse[rows]
        wanted = (np.minimum(rows, columns) * size + np.maximum(rows, columns))[is_off]
        keys, places = np.unique(
            np.append(equations.low * size + equations.high, wanted), return_inverse=True
        )
        known = size + places[: len(equations.low)]
        has_all = len(keys) == len(known)
        if not (has_all or may_refactor):
            return None
        entries = np.zeros(size + len(keys))
        entries[:size], entries[known] = np.split(self._inverse if has_all else self._entries, [size])
        if not has_all:
            pattern = Pattern(size, *np.divmod(keys, size), equations.seeds)
            entries = Cholesky(pattern, entries).selected_inverse()
        slots = rows.copy()
        slots[is_off] = size + places[len(known) :]
        return entries[slots]


def _is_sparse(functions: Entries) -> bool:
    return bool(np.bincount(functions.rows).max(initial=0) <= _MAX_EFFECTS_BY_PAIRS)
