"""One block Wₛ'R⁻¹Wₜ of the mixed-model equations, for a pair of terms.

A block is a chain of linear steps with fixed patterns: sum the records by cell, project onto features if
there are any, and multiply each side by its Λ. Running the chain in reverse on the entries of C⁻¹ gives the
derivatives of log |C| in R⁻¹ and in both Λ, with no subtraction that would lose digits at a zero variance.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import chunks, distinct, sum_by
from warehouse.stats.mixed.design import Columns
from warehouse.stats.mixed.engine.forms.unknowns import Loading, Unknowns
from warehouse.stats.mixed.engine.residuals import BlockResiduals, Residuals

_CELLS_AT_ONCE = 2**21


class _CellProducts(Protocol):
    """Zₛ'R⁻¹Zₜ as a linear function of the values of the classes of R⁻¹."""

    rows: Indices
    columns: Indices

    def apply(self, by_class: Floats) -> Floats: ...

    def reverse(self, slopes: Floats) -> Floats: ...


@dataclass
class _Constant:
    """R⁻¹ has one class, so the sums need making only once."""

    rows: Indices
    columns: Indices
    sums: Floats

    def apply(self, by_class: Floats) -> Floats:
        return np.asarray(self.sums * by_class[0])

    def reverse(self, slopes: Floats) -> Floats:
        return np.array([slopes @ self.sums])


class _ByClass:
    def __init__(self, left: Unknowns, right: Unknowns, residuals: Residuals) -> None:
        keys, classes, constants = [], [], []
        for first, second in product(left.incidence, right.incidence):
            if isinstance(residuals, BlockResiduals):
                first, second = _taken(first, residuals.first), _taken(second, residuals.second)
            is_in = (first.codes < first.count) & (second.codes < second.count)
            weights = residuals.constants
            for values in first.values, second.values:
                weights = weights if values is None else weights * values
            keys.append((first.codes * right.n_cells + second.codes)[is_in])
            classes.append(residuals.classes[is_in])
            constants.append(weights[is_in])
        found, places = distinct(np.concatenate(keys), left.n_cells * right.n_cells)
        self.rows, self.columns = np.divmod(found, right.n_cells)
        self._classes, self._constants = np.concatenate(classes), np.concatenate(constants)
        self._n_classes = residuals.n_classes
        self._places: Indices | None = places
        class_of_place = np.empty(len(found), np.int64)
        class_of_place[places] = self._classes
        if (class_of_place.take(places) == self._classes).all():
            self._classes, self._constants = class_of_place, sum_by(places, self._constants, len(found))
            self._places = None

    def apply(self, by_class: Floats) -> Floats:
        values = by_class.take(self._classes) * self._constants
        return values if self._places is None else sum_by(self._places, values, len(self.rows))

    def reverse(self, slopes: Floats) -> Floats:
        spread = slopes if self._places is None else slopes.take(self._places)
        return sum_by(self._classes, spread * self._constants, self._n_classes)


def _taken(columns: Columns, records: Indices) -> Columns:
    return Columns(
        columns.codes[records], columns.count, None if columns.values is None else columns.values[records]
    )


class _Projected:
    """Turns the levels of the left side into its features, and those of the right side if it has any."""

    def __init__(self, inner: _CellProducts, left: Floats, right: Floats | None, n_columns: int) -> None:
        self._inner, self._left, self._right = inner, left, right
        components, self._levels = np.divmod(inner.rows, len(left))
        keys, self._lines = np.unique(components * n_columns + inner.columns, return_inverse=True)
        self._n_lines, width = len(keys), left.shape[1]  # a line is a left component and a right cell
        components, columns = np.divmod(keys, n_columns)
        if right is None:
            self.rows = (components[:, None] * width + np.arange(width)).ravel()
            self.columns = np.repeat(columns, width)
            return
        pairs, self._right_levels = np.divmod(keys, len(right))
        pairs, starts = np.unique(pairs, return_index=True)
        self._groups = list(map(slice, starts, [*starts[1:], len(keys)]))
        first, second = np.divmod(pairs[:, None, None], n_columns // len(right))
        grids = np.broadcast_arrays(
            first * width + np.arange(width)[:, None], second * right.shape[1] + np.arange(right.shape[1])
        )
        self.rows, self.columns = (grid.ravel() for grid in grids)

    def apply(self, by_class: Floats) -> Floats:
        from scipy.sparse import csr_array

        entries = self._inner.apply(by_class), (self._lines, self._levels)
        lines: Floats = csr_array(entries, shape=(self._n_lines, len(self._left))) @ self._left
        if self._right is None:
            return lines.ravel()
        return np.array(
            [lines[span].T @ self._right[self._right_levels[span]] for span in self._groups]
        ).ravel()

    def reverse(self, slopes: Floats) -> Floats:
        width = self._left.shape[1]
        if self._right is not None:
            blocks = zip(self._groups, slopes.reshape(-1, width, self._right.shape[1]), strict=True)
            slopes = np.vstack([self._right[self._right_levels[span]] @ block.T for span, block in blocks])
        lines, by_entry = slopes.reshape(-1, width), np.empty(len(self._lines))
        for span in chunks(len(by_entry), _CELLS_AT_ONCE // width):
            by_entry[span] = np.vecdot(lines[self._lines[span]], self._left[self._levels[span]])
        return self._inner.reverse(by_entry)


def _cell_products(left: Unknowns, right: Unknowns, residuals: Residuals) -> _CellProducts:
    products: _CellProducts
    if residuals.n_classes == 1 and len(left.incidence) == len(right.incidence) == 1:
        first, second = left.incidence[0], right.incidence[0]
        weighted = first if (residuals.constants == 1).all() else first.times(residuals.constants)
        if left is right:
            sums = weighted.sums(np.ones(len(first.codes)) if first.values is None else first.values)
            cells = np.flatnonzero(sums)
            products = _Constant(cells, cells, sums[cells])
        else:
            products = _Constant(*weighted.cross(second))
    else:
        products = _ByClass(left, right, residuals)
    if left.features is not None and len(products.rows):
        products = _Projected(products, left.features, right.features, right.n_cells)
    if residuals.n_classes == 1 and not isinstance(products, _Constant):
        products = _Constant(products.rows, products.columns, products.apply(np.ones(1)))
    return products


class Slopes(NamedTuple):
    by_class: Floats
    by_left: Floats
    by_right: Floats


class Block:
    """Its entries are at (`rows`, `columns`) in the equations. A term with itself lists both triangles.

    If only one term has features, it must be the left one.
    """

    def __init__(self, left: Unknowns, right: Unknowns, residuals: Residuals) -> None:
        self._products = products = _cell_products(left, right, residuals)
        self._sums = None
        if isinstance(products, _Constant) and left.is_scalar and right.is_scalar:
            self._sums = products.sums
            rows, columns = left.of_cells(products.rows)[1][0], right.of_cells(products.columns)[1][0]
        else:
            n_cells = len(right.factor_columns) * right.n_levels
            self._left = Loading(left, products.rows, products.columns, n_cells)
            self._right = Loading(right, self._left.others, self._left.unknowns, left.count)
            rows, columns = self._right.others, self._right.unknowns
        self.rows, self.columns = rows + left.start, columns + right.start

    def apply(self, by_class: Floats, left: Floats, right: Floats) -> tuple[Floats, list[Floats]]:
        """Return the entries, and the results of the earlier steps for `reverse`."""
        if self._sums is not None:
            return self._sums * (by_class[0] * left[0, 0] * right[0, 0]), []
        by_cell = self._products.apply(by_class)
        half = self._left.apply(left, by_cell)
        return self._right.apply(right, half), [by_cell, half]

    def reverse(
        self, by_class: Floats, left: Floats, right: Floats, steps: list[Floats], weights: Floats
    ) -> Slopes:
        """Return the derivatives of the weighted sum of the entries."""
        if self._sums is not None:
            total = weights @ self._sums
            return Slopes((total * left * right)[0], total * by_class * right, total * by_class * left)
        by_right, weights = self._right.reverse(right, steps[1], weights)
        by_left, weights = self._left.reverse(left, steps[0], weights)
        return Slopes(self._products.reverse(weights), by_left, by_right)
