"""Reads stored phase. It lies in its own table, so that a read of dosages alone never pays for it."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from warehouse.store.catalog import Connection, beside
from warehouse.store.manifest import Manifest

if TYPE_CHECKING:  # Every load imports this module, and only those of genotypes need numpy.
    from warehouse.genetics.arrays import Integers
    from warehouse.genetics.genotypes import AlleleTexts, Calls

FIRST_FORMAT_WITH_PHASE = 3
# A row of `stored.phases`: phase, phase_sets and alleles.
PackedPhase = tuple[bytes | None, bytes | None, list[str | None] | None]


def phased_loads(connection: Connection) -> set[int]:
    """Return the loads that have any phased call."""
    query = "select distinct load_id from stored.phase_counts where n_phased > 0"
    return {load_id for (load_id,) in connection.execute(query).fetchall()}


def may_lack_phase(manifest: Manifest, load_id: int) -> bool:
    """Return whether a load is of genotypes, predates the storing of phase, and has not been read again."""
    calls, counts = (
        [file for file in manifest.tables.get(table, ()) if file.load_id == load_id]
        for table in ("genotypes", "phase_counts")
    )
    return not counts and any(file.format < FIRST_FORMAT_WITH_PHASE for file in calls)


def packed_phase(connection: Connection, variant_ids: Integers) -> list[PackedPhase]:
    from warehouse.store.calls import of_variants

    ids = variant_ids.tolist()
    query = f"select variant_id, phase, phase_sets, alleles from stored.phases where {of_variants(ids)}"
    rows = {row[0]: row[1:] for row in connection.execute(query).fetchall()}
    return [rows.get(i, (None, None, None)) for i in ids]


def add_phase(calls: Calls, texts: AlleleTexts, packed: list[PackedPhase]) -> tuple[Calls, AlleleTexts]:
    """Return the calls with their phase, and the alleles at multi-allelic sites in haplotype order."""
    from warehouse.genetics.phase import with_phase

    ordered = {row: cells for row, (_, _, cells) in enumerate(packed) if cells}
    return with_phase(calls, [row[0] for row in packed], [row[1] for row in packed]), texts | ordered


@dataclass(frozen=True)
class PhaseReader:
    """Adds phase to the calls of all stored samples, and reads the alleles at multi-allelic sites."""

    connection: Connection
    with_phase: bool

    def __call__(self, variant_ids: Integers, calls: Calls) -> tuple[Calls, AlleleTexts]:
        from warehouse.store.calls import of_variants

        ids = variant_ids.tolist()
        query = "select variant_id, alleles from stored.genotypes where alleles is not null"
        with closing(beside(self.connection)) as connection:  # so that several threads can read
            found = dict(connection.execute(f"{query} and {of_variants(ids)}").fetchall())
            packed = packed_phase(connection, variant_ids) if self.with_phase else []
        return add_phase(calls, {row: found[i] for row, i in enumerate(ids) if i in found}, packed)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the reader behind when a dataset is sent to a cluster, whose workers read dosages only."""
        return type(None), ()
