"""Square matrices of accessions: their limit, and how they are stored and read back."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.shared.common import check_several
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Read, Reader

MAX_ACCESSIONS = 10_000


@dataclass(frozen=True)
class Distances:
    accessions: list[str]  # sorted
    metric: str
    values: Floats  # symmetric; NaN for a pair that cannot be compared

    def of_accessions(self, names: Collection[str]) -> "Distances":
        """Keep those of the accessions that are among `names`, in the matrix's order."""
        wanted = set(names)
        rows = [i for i, name in enumerate(self.accessions) if name in wanted]
        if len(rows) == len(self.accessions):
            return self
        return Distances([self.accessions[i] for i in rows], self.metric, self.values[np.ix_(rows, rows)])

    def complete(self, notes: list[Note]) -> "Distances":
        """Leave out the accession with the most unknown distances, until all are known."""
        unknown = np.isnan(self.values)
        gaps, lost = unknown.sum(axis=1), []
        while gaps.max(initial=0) > 0:
            worst = int(gaps.argmax())
            gaps -= unknown[worst]
            gaps[worst] = 0
            lost.append(self.accessions[worst])
        if lost:
            text = f"Left out {count(len(lost), 'accession')} with no {self.metric} distance to some others"
            notes.append(warning("accessions_left_out", f"{text}: {listing(sorted(lost))}."))
        return self.of_accessions(set(self.accessions) - set(lost))


@dataclass(frozen=True)
class StoredMatrix:
    """A result of `distance`. Its square is built on demand, so that `gather` stays cheap."""

    rows: pl.DataFrame  # of `distance_matrices`, by accession

    @property
    def accessions(self) -> list[str]:
        return self.rows["accession"].to_list()

    @property
    def metric(self) -> str:
        return str(self.rows["metric"][0])

    def of_accessions(self, names: Collection[str]) -> Distances:
        """Build the square of those of the accessions that are among `names`, in the matrix's order."""
        kept = self.rows.with_row_index().filter(pl.col("accession").is_in(list(names)))
        at, square = kept["index"].to_numpy(), np.zeros((len(kept),) * 2)
        for i, later in enumerate(kept["distances"].head(-1)):
            square[i, i + 1 :] = square[i + 1 :, i] = later.to_numpy()[at[i + 1 :] - at[i] - 1]
        return Distances(kept["accession"].to_list(), self.metric, square)


def read_matrix(name: str, read: Reader) -> StoredMatrix:
    """Read the result of `distance` with this name. If it is a metric's name, it is computed on demand."""
    return StoredMatrix(read(Read("distance_matrices", name=name)))


def triangle_rows(
    names: list[str], metric: str, square: Floats, column: str, *, with_diagonal: bool = False
) -> pl.DataFrame:
    """Return a symmetric matrix as it is stored: a row per accession, with its part of the upper triangle."""
    parts = pl.Series(column, [pl.Series(row[i + (not with_diagonal) :]) for i, row in enumerate(square)])
    rows = pl.DataFrame({"metric": metric, "accession": names, "position": np.arange(1, len(names) + 1)})
    return rows.with_columns(parts)


def result_name(name: str, metric: str, metrics: Collection[str]) -> str:
    """Name a result after its metric by default, so that one metric never supersedes another."""
    if name in metrics and name != metric:
        fix = "Leave out --name, or choose another."
        raise UsageError(f"The name {name} is reserved for that metric, but this is {metric}.", fix=fix)
    return metric if name == "default" else name


def check_size(n: int, bytes_per_cell: float) -> None:
    """Refuse too few or too many accessions. `bytes_per_cell` is the peak memory per matrix cell."""
    check_several(n)
    if n > MAX_ACCESSIONS:
        fix = "Choose some with --accessions."
        raise DataError(f"There are {n:,} accessions to compare; the limit is {MAX_ACCESSIONS:,}.", fix=fix)
    check_memory(bytes_per_cell * n**2, f"Comparing {n:,} accessions")
