"""Keeps BLAS on one thread for small panels.

Its threads gain little on small matrices, and on busy cores they spin while they wait for each other.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from warehouse.genetics.genotypes import Genotypes

MAX_ACCESSIONS, MAX_CALLS = 500, 2**25


def threads_for(options: Any, inputs: Iterable[object]) -> AbstractContextManager[Any]:
    """A formula is never limited, as its matrices may have a row for each accession in each environment."""
    if getattr(options, "formula", None) or not all(map(_is_small, inputs)):
        return nullcontext()
    limit: AbstractContextManager[Any] = threadpool_limits(1, "blas")
    return limit


def _is_small(value: object) -> bool:
    if isinstance(value, Genotypes):
        n = len(value.samples)
        return n <= MAX_ACCESSIONS and n * len(value.variants) <= MAX_CALLS
    if isinstance(value, pl.DataFrame) and "accession" in value.columns:
        return value["accession"].n_unique() <= MAX_ACCESSIONS
    return True
