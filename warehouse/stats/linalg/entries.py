"""Sparse matrices as lists of entries, and the index arithmetic that they need. It spares importing scipy."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices


class Entries(NamedTuple):
    """A sparse matrix. Entries in the same place add up."""

    rows: Indices
    columns: Indices
    values: Floats

    @staticmethod
    def joined(parts: Iterable["Entries"]) -> "Entries":
        empty = Entries(np.arange(0), np.arange(0), np.zeros(0))
        return Entries(*(np.concatenate(arrays) for arrays in zip(empty, *parts, strict=True)))

    @staticmethod
    def of(matrix: Floats) -> "Entries":
        rows, columns = np.nonzero(matrix)
        return Entries(rows, columns, matrix[rows, columns])

    def where(self, keep: Flags) -> "Entries":
        if keep.all():
            return self
        chosen = np.flatnonzero(keep)
        return Entries(self.rows.take(chosen), self.columns.take(chosen), self.values.take(chosen))

    def split(self, groups: Indices, n_groups: int) -> Iterator["Entries"]:
        """Yield the entries of each group."""
        for chosen in members_of(groups, n_groups):
            yield Entries(self.rows.take(chosen), self.columns.take(chosen), self.values.take(chosen))

    def times(self, vector: Floats, n_rows: int) -> Floats:
        return sum_by(self.rows, self.values * vector.take(self.columns), n_rows)

    def times_rows(self, vectors: Floats, n_rows: int) -> Floats:
        """Return the product with the transpose of `vectors`."""
        if n_rows * vectors.shape[1] <= 2**16:
            return self.dense(n_rows, vectors.shape[1]) @ vectors.T
        return np.array([self.times(vector, n_rows) for vector in vectors]).T

    def dense(self, n_rows: int, n_columns: int) -> Floats:
        cells = self.rows * n_columns + self.columns
        return sum_by(cells, self.values, n_rows * n_columns).reshape(n_rows, n_columns)

    def gram(self, n_columns: int) -> Floats:
        """Return M'M for distinct entries. Rows with many entries are multiplied as dense ones."""
        is_long = np.bincount(self.rows).take(self.rows) > max(1, n_columns // 32)
        rows, columns, values = self.where(~is_long)
        first, second = pairs_within(rows)
        gram = Entries(columns[first], columns[second], values[first] * values[second]).dense(
            n_columns, n_columns
        )
        rows, columns, values = self.where(is_long)
        found, rows = distinct(rows, int(rows.max(initial=0)) + 1)
        dense = Entries(rows, columns, values).dense(len(found), n_columns)
        return gram + dense.T @ dense

    def summed(self, n_rows: int, n_columns: int) -> "Entries":
        """Return one entry for each place, sorted by row and then by column."""
        keys, places = distinct(self.rows * n_columns + self.columns, n_rows * n_columns)
        return Entries(*np.divmod(keys, n_columns), sum_by(places, self.values, len(keys)))


def sum_by(codes: Indices, values: Floats, count: int) -> Floats:
    return np.asarray(np.bincount(codes, values, count), dtype=np.float64)


def distinct(keys: Indices, limit: int) -> tuple[Indices, Indices]:
    """Return the sorted distinct keys, all below `limit`, and each key's place among them."""
    if limit > 12 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_present = np.zeros(limit, np.bool_)
    is_present[keys] = True
    found = np.flatnonzero(is_present)
    places = np.empty(limit, np.int64)
    places[found] = np.arange(len(found))
    return found, places.take(keys)


def members_of(groups: Indices, n_groups: int) -> list[Indices]:
    """Return the positions in each group, in ascending order."""
    # numpy sorts integers of up to 16 bits by radix, which is several times quicker.
    order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(groups, minlength=n_groups)))[:-1]


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return the concatenation of `arange(start, start + length)`."""
    return np.asarray(np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum()))


def pairs_within(groups: Indices) -> tuple[Indices, Indices]:
    """Return every ordered pair of positions in the same group, each position with itself included."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    return np.repeat(np.arange(len(groups)), sizes[groups]), order[ranges(starts[groups], sizes[groups])]


def chunks(count: int, size: int) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
