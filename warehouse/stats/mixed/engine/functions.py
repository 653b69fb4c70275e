"""Linear functions of a model's effects, such as each accession's mean over the environments."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, ranges
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.variates import entries_of

FIXED = -1


@dataclass(frozen=True)
class Functions:
    """`count` functions. Each part has a row per function, and a column per cell of a random term.

    The part `FIXED` has a column for each column of the design's basis. Functions can be added.
    """

    count: int
    parts: Mapping[int, Entries] = field(default_factory=dict)

    def __add__(self, other: "Functions") -> "Functions":
        if other.count != self.count:
            raise ValueError("Only equal numbers of functions can be added.")
        terms = {*self.parts, *other.parts}
        parts = {t: Entries.joined(side.parts[t] for side in (self, other) if t in side.parts) for t in terms}
        return Functions(self.count, parts)

    def __getitem__(self, span: slice) -> "Functions":
        start, stop, _ = span.indices(self.count)
        if stop - start == self.count:
            return self
        parts = {}
        for term, entries in self.parts.items():
            rows, columns, values = entries.where((entries.rows >= start) & (entries.rows < stop))
            parts[term] = Entries(rows - start, columns, values)
        return Functions(stop - start, parts)

    def combined(self, weights: Floats) -> "Functions":
        """Return weighted sums of these functions, from a (sums, functions) matrix."""
        columns = Entries.of(np.ascontiguousarray(weights.T))
        lengths = np.bincount(columns.rows, minlength=self.count)
        starts, parts = np.cumsum(lengths) - lengths, {}
        for term, entries in self.parts.items():
            repeats = lengths[entries.rows]
            chosen = ranges(starts[entries.rows], repeats)
            values = np.repeat(entries.values, repeats) * columns.values[chosen]
            parts[term] = Entries(columns.columns[chosen], np.repeat(entries.columns, repeats), values)
        return Functions(len(weights), parts)


def stacked_functions(first: Functions, second: Functions) -> Functions:
    """Return the first functions followed by the second."""
    count = first.count + second.count
    moved = {
        term: entries._replace(rows=entries.rows + first.count) for term, entries in second.parts.items()
    }
    return Functions(count, first.parts) + Functions(count, moved)


def fixed_effects(coefficients: Floats) -> Functions:
    """Take a row of coefficients on the design's basis for each function, as `on_basis` gives them."""
    return Functions(len(coefficients), {FIXED: Entries.of(coefficients)})


def random_effects(
    model: Model, term: int, weights: Floats | None = None, levels: Indices | None = None
) -> Functions:
    """Return a weighted sum of the components of each level, by default their mean.

    `weights` is (components,), or has a row for each function. `levels` gives each function's level, or −1
    for none, and is by default every level in order.
    """
    size, n_levels = model.random[term].structure.size, model.random[term].kernel.size
    levels = np.arange(n_levels) if levels is None else levels
    weights = np.full(size, 1 / size) if weights is None else weights
    rows, components, values = Entries.of(np.where((levels >= 0)[:, None], weights, 0.0))
    return Functions(len(levels), {term: Entries(rows, components * n_levels + levels[rows], values)})


def record_effects(model: Model, term: int) -> Functions:
    """Return what a random term adds to each record."""
    parts = map(entries_of, model.random[term].incidence)
    cells, records, values = Entries.joined(parts)
    return Functions(len(model.y), {term: Entries(records, cells, values)})
