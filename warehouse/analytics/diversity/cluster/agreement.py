"""Compares clusterings on the accessions that they share."""

from contextvars import ContextVar
from itertools import combinations

import numpy as np
import polars as pl
from scipy.spatial.distance import squareform

from warehouse.errors import DataError, UsageError, count
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.trees import hierarchy

MIN_SHARED = 3
# The results whose `gather` is running. A result that read itself would never be up to date.
_READERS: ContextVar[tuple[str, ...]] = ContextVar("readers", default=())


def read_trees(name: str, others: tuple[str, ...], read: Reader) -> list[pl.DataFrame]:
    """Return the rows of `cluster_nodes` of each of the results that `name` is compared with."""
    readers = (*_READERS.get(), name)
    if circle := [other for other in others if other in readers]:
        chain = " with ".join([*readers[readers.index(circle[0]) :], circle[0]])
        fix = "Give --compare to only one of the results. It then holds the agreement of all."
        raise UsageError(f"The comparisons go in a circle: {chain}.", fix=fix)
    token = _READERS.set(readers)
    try:
        trees = [read(Read("cluster_nodes", name=other)).filter(clustering=other) for other in others]
    finally:
        _READERS.reset(token)
    return [tree.drop("name").sort("node") for tree in trees]


def agreements(trees: list[pl.DataFrame], notes: list[Note]) -> pl.DataFrame:
    rows = []
    for one, other in combinations(trees, 2):
        names = one["clustering"][0], other["clustering"][0]
        shared = one.join(other, "accession").sort("accession")
        if len(shared) < MIN_SHARED:
            problem = f"The clusterings {' and '.join(names)} share {count(len(shared), 'accession')}."
            raise DataError(problem, fix="Compare others; `warehouse check` lists unmatched names.")
        if lost := one["accession"].count() + other["accession"].count() - 2 * len(shared):
            text = f"Compared {' and '.join(names)} without {count(lost, 'accession')} that only one has."
            notes.append(info("accessions_not_compared", text))
        first, second = shared["cluster"].to_numpy(), shared["cluster_right"].to_numpy()
        heights = _heights(one, shared["node"]), _heights(other, shared["node_right"])
        row = {"clustering_1": names[0], "clustering_2": names[1], "n_accessions": len(shared)}
        row["n_agreeing"] = int(hierarchy.agree(first, second).sum())
        row["adjusted_rand"] = hierarchy.adjusted_rand(hierarchy.cross_table(first, second))
        rows.append(row | {"tree_correlation": hierarchy.pearson(*heights)})
    return pl.DataFrame(rows)


def _heights(tree: pl.DataFrame, leaves: pl.Series) -> Floats:
    merges = hierarchy.merges_of(tree["parent"].fill_null(0).to_numpy() - 1, tree["height"].to_numpy())
    rows = leaves.to_numpy() - 1
    square = squareform(hierarchy.cophenetic(merges))
    return np.asarray(squareform(square[np.ix_(rows, rows)], checks=False))
