"""Steps that `duplicates` and `parentage` share."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.dosages import block_size
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Calls, Genotypes


def blocks_of(genotypes: Genotypes, snps: pl.DataFrame) -> Iterator[Calls]:
    for block in snps.iter_slices(block_size(genotypes)):
        yield genotypes.calls(block["variant_id"].to_numpy())


def histogram(width: float, **values: Floats) -> pl.DataFrame:
    """Count each set of values in the same intervals, which start at 0."""
    bins = {name: (column / width + 1e-6).astype(np.int64) for name, column in values.items()}
    n = 1 + max(numbers.max(initial=0) for numbers in bins.values())
    edges = np.arange(n + 1) * width
    counts = {name: np.bincount(numbers, minlength=n) for name, numbers in bins.items()}
    return pl.DataFrame({"low": edges[:-1], "high": edges[1:], **counts})
