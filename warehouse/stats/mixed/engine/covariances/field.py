"""Autoregressive correlation, AR1 × AR1, between the plots of fields.

The trend is a random term over every place of each field's grid, so empty plots keep their places. The
residual is then the nugget, or `Residual(None)` for a model without one.
"""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Flags, Floats, Indices
from warehouse.stats.linalg.entries import Entries, distinct, sum_by
from warehouse.stats.mixed.engine.covariances.relationships import Precision, Relationship
from warehouse.stats.mixed.engine.covariances.structures import Chart, Diagonal, Label, Report

MAX_CORRELATION = 0.999
MAX_PLACES_PER_PLOT = 50
AXES = ("row_correlation", "col_correlation")
_BOUND = float(np.arctanh(MAX_CORRELATION))
_START = 0.5
_RETRIES = (0.9, 0.5)  # correlations at which a trend without variance may have some
_MIN_REACH, _MAX_REACH = 0.01, 0.7  # of a step


@dataclass(frozen=True)
class FieldVariances(Diagonal):
    """Near a correlation of 1, the likelihood has a ridge that is straight in the log of the variance.

    So steps are taken in the log where they are short, and the variance can still reach zero and leave it.
    """

    def chart(self, gradient: Floats) -> Chart[Self]:
        def move(step: Floats) -> Any:
            share = (step / self.variances.clip(min=1e-300)).clip(-1, 1)
            bent = np.exp(share) * (1 - share.clip(max=0) ** 4) - 1 - share
            return replace(self, variances=(self.variances * (1 + bent) + step).clip(min=0))

        return replace(super().chart(gradient), move=move)


class Field(Relationship):
    """Independent rectangular grids. Those of one group share their correlations.

    The parameters are the inverse hyperbolic tangents of the correlations: all those between rows, then all
    those between columns.
    """

    def __init__(self, rows: Indices, cols: Indices, grids: Indices, groups: Indices) -> None:
        """Take each record's row, column, grid and group. A record in grid −1 has no place.

        For a correlation along one axis only, make each line a grid, and give the other axis as zeros.
        """
        is_placed = grids >= 0
        _, grid = distinct(grids[is_placed], int(grids.max()) + 1)
        places = np.array([rows[is_placed], cols[is_placed]])
        corners = np.full((2, grid.max() + 1), places.max())
        self._shapes = np.ones_like(corners)
        for axis in range(2):
            np.minimum.at(corners[axis], grid, places[axis])
            places[axis] -= corners[axis, grid]
            np.maximum.at(self._shapes[axis], grid, places[axis] + 1)
        if (size := self._shapes.prod(axis=0, dtype=float).sum()) > MAX_PLACES_PER_PLOT * len(grid):
            raise DataError(
                f"The rows and columns of {len(grid):,} plots span {size:,.0f} places in the field.",
                fix="Check for a mistyped row or column. Neighbouring plots must differ by 1.",
            )
        self.size = int(size)
        self._starts = np.cumsum([0, *self._shapes.prod(axis=0)])
        self._grid = np.repeat(np.arange(len(self._starts) - 1), np.diff(self._starts))  # of each level
        self._group = np.zeros(len(self._starts) - 1, np.int64)  # of each grid
        self._group[grid] = groups[is_placed]
        self.n_groups = int(groups.max()) + 1
        self.levels = np.full(len(grids), -1)  # of each record
        self.levels[is_placed] = self._starts[grid] + places[0] * self._shapes[1, grid] + places[1]
        self._is_used = np.array([np.bincount(self._group, n > 1, self.n_groups) > 0 for n in self._shapes])
        self.n_parameters = int(self._is_used.sum())
        self._values = np.arctanh(_START) * self._is_used
        self._reach, self._last_step = np.full(2 * self.n_groups, _MAX_REACH), np.zeros(2 * self.n_groups)
        self._n_retries = 0
        self._low, self._high, self._kinds = self._neighbours()

    def _neighbours(self) -> tuple[Indices, Indices, Indices]:
        """Return the places of K⁻¹, and for each axis the index of their entry in `_axis_entries`."""
        level = np.arange(self.size)
        heights, widths = self._shapes[:, self._grid]
        row, col = np.divmod(level - self._starts[self._grid], widths)
        ends = [(place == 0) * 1 + (place == n - 1) for place, n in ((row, heights), (col, widths))]
        low, high, kinds = [], [], []
        for down, right in (0, 0), (0, 1), (1, -1), (1, 0), (1, 1):
            fits = (row + down < heights) & (col + right >= 0) & (col + right < widths)
            low.append(level[fits])
            high.append((level + down * widths + right)[fits])
            kinds.append(
                np.array(
                    [np.where(moves, 3, end[fits]) for moves, end in zip((down, right), ends, strict=True)]
                )
            )
        first = np.concatenate(low)
        return first, np.concatenate(high), np.hstack(kinds) * self.n_groups + self._group[self._grid[first]]

    def _axis_entries(self) -> tuple[Floats, Floats]:
        """Return entries of an AR1 precision matrix and their derivatives, for each axis and place of K⁻¹.

        The kinds are the diagonal inside a line, at its end and for a lone plot, and then the off-diagonal.
        """
        t = self._values
        cosh, sinh = np.cosh(2 * t), np.sinh(2 * t)
        entries = np.hstack([cosh, (1 + cosh) / 2, np.ones_like(t), -sinh / 2])
        slopes = np.hstack([2 * sinh, sinh, np.zeros_like(t), -cosh])
        return np.take_along_axis(entries, self._kinds, 1), np.take_along_axis(slopes, self._kinds, 1)

    @property
    def _links(self) -> Floats:
        """The number of neighbouring pairs along each axis of each grid."""
        return np.asarray((self._shapes - 1) * self._shapes[::-1], np.float64)

    @cached_property
    def precision(self) -> Precision:
        log_det = 2 * (self._links * np.log(np.cosh(self._values))[:, self._group]).sum()
        return Precision(Entries(self._low, self._high, self._axis_entries()[0].prod(axis=0)), float(log_det))

    def precision_slopes(self, weights: Floats, copies: Floats) -> Floats:
        entries, slopes = self._axis_entries()
        groups = self._kinds[0] % self.n_groups
        sums = np.array([sum_by(groups, row, self.n_groups) for row in weights * slopes * entries[::-1]])
        links = np.array(
            [sum_by(self._group, row * copies[self._starts[:-1]], self.n_groups) for row in self._links]
        )
        return np.asarray(sums - 2 * links * np.tanh(self._values)).ravel()

    @property
    def diagonal(self) -> Floats:
        return np.ones(self.size)

    @property
    def blocks(self) -> Indices:
        return self._grid

    def times(self, vectors: Floats) -> Floats:
        return self._products(vectors, None)

    def slopes_times(self, vectors: Floats) -> list[tuple[Indices, int, Floats]]:
        return [(self._group[self._grid], self.n_groups, self._products(vectors, axis)) for axis in range(2)]

    def _products(self, vectors: Floats, differentiated: int | None) -> Floats:
        products = np.zeros_like(vectors)
        for grid, shape in enumerate(self._shapes.T.tolist()):
            span = slice(self._starts[grid], self._starts[grid + 1])
            used = np.flatnonzero(vectors[:, span].any(axis=1))
            sides = []
            for axis, length in enumerate(shape):
                correlation, lags = np.tanh(self._values[axis, self._group[grid]]), np.arange(length)
                by_lag = correlation**lags
                if axis == differentiated:
                    by_lag = lags * np.roll(by_lag, 1) * (1 - correlation**2)
                sides.append(by_lag[np.abs(lags[:, None] - lags)])
            fields = vectors[used, span].reshape(len(used), *shape)
            products[used, span] = (sides[0] @ fields @ sides[1]).reshape(len(used), shape[0] * shape[1])
        return products

    @property
    def values(self) -> Floats:
        return np.ravel(self._values)

    def _at(self, values: Floats) -> Self:
        moved = copy.copy(self)
        moved.__dict__.pop("precision", None)
        moved._values = values.reshape(2, -1).clip(-_BOUND, _BOUND) * self._is_used
        return moved

    def started(self, generator: np.random.Generator | None) -> Self:
        return self._at(generator.uniform(-0.5, 2, len(self.values))) if generator else self

    def retried(self, is_unused: Flags) -> Self | None:
        is_idle = sum_by(self._group[self._grid], np.where(is_unused, 0.0, 1.0), self.n_groups) == 0
        if not is_idle.any() or self._n_retries == len(_RETRIES):
            return None
        retried = self._at(np.where(is_idle, np.arctanh(_RETRIES[self._n_retries]), self._values))
        retried._n_retries += 1
        return retried

    def chart(self) -> Chart[Self]:
        """A correlation that swings back and forth gets shorter steps, so it does not hold up the others."""
        values, is_used = self.values, self._is_used.ravel()
        lowest = (-_BOUND - values).clip(min=-self._reach) * is_used
        highest = (_BOUND - values).clip(max=self._reach) * is_used

        def move(step: Floats) -> Any:
            moved, is_reversed = self._at(values + step), step * self._last_step < 0
            shorter = np.maximum(np.abs(step), self._reach / 2) / 2
            moved._reach = np.where(is_reversed, shorter, np.maximum(self._reach, 2 * np.abs(step))).clip(
                _MIN_REACH, _MAX_REACH
            )
            moved._last_step = step
            return moved

        return Chart(np.eye(len(values)), lowest, highest, move)

    def report(self) -> Report:
        return {
            Label(AXES[axis], group): (float(np.tanh(value)), bool(abs(value) > _BOUND - 1e-9))
            for (axis, group), value in np.ndenumerate(self._values)
            if self._is_used[axis, group]
        }
