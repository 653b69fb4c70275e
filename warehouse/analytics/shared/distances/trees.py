"""What `cluster` and `tree` share: the size limit, reading stored distances, and rows of nodes."""

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances.matrices import Distances, StoredMatrix
from warehouse.errors import DataError
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Indices
from warehouse.notes import Note

MAX_ACCESSIONS = 5_000


def check_size(n: int) -> None:
    if n > MAX_ACCESSIONS:
        fix = "Choose some with --accessions."
        raise DataError(f"There are {n:,} accessions; the limit for a tree is {MAX_ACCESSIONS:,}.", fix=fix)
    check_memory(48 * n**2, f"A tree of {n:,} accessions")


def chosen_distances(stored: StoredMatrix, names: tuple[str, ...], notes: list[Note]) -> Distances:
    chosen = common.chosen_accessions(stored.rows.select("accession"), names, notes)["accession"]
    check_size(len(chosen))
    return stored.of_accessions(chosen.to_list()).complete(notes)


def node_rows(parents: Indices, leaves: pl.DataFrame) -> pl.DataFrame:
    """Number the nodes from 1, and give the first ones the columns of `leaves`."""
    nodes = pl.DataFrame({"parent": pl.Series(parents + 1).replace(0, None)}).with_row_index("node", 1)
    rows = nodes.join(leaves.with_row_index("node", 1), "node", "left", maintain_order="left")
    return rows.cast({"node": pl.Int64})
