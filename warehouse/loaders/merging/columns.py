"""Arranges the samples of several parts as columns, under names that a later batch does not change."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from warehouse.loaders.merging.parts import Part
from warehouse.store.catalog import Connection

Origin = tuple[int, str]  # a file's load, and a sample's name in it


@dataclass
class Column:
    sample: str
    accession: str
    slots: dict[int, int] = field(default_factory=dict)  # by the number of each part that has the sample
    origins: dict[int, list[Origin]] = field(default_factory=dict)  # by part, too


def read_origins(connection: Connection, load_id: int) -> list[tuple[str, str, list[Origin]]]:
    """Return the name, accession and origins of each of a load's samples, in order."""
    return connection.execute(
        "select sample, accession, list((coalesce(file_load_id, load_id), coalesce(file_sample, sample))) "
        "from stored.samples left join stored.merge_samples using (load_id, slot) "
        f"where load_id = {load_id} group by slot, sample, accession order by slot"
    ).fetchall()


def lay_out(
    connection: Connection,
    parts: Sequence[Part],
    overlaps: set[tuple[int, int]],
    arrival: Callable[[int], int],
) -> list[Column]:
    """Return the columns. A repeated name is a replicate, unless the parts that have it share no variant."""
    samples = [read_origins(connection, part.load_id) for part in parts]

    def is_apart(these: Sequence[int], those: Sequence[int]) -> bool:
        return overlaps.isdisjoint(itertools.product(these, those))

    # Group files with the same samples first, so that a check in two batches does not mix calls from both.
    cohorts: list[tuple[set[tuple[str, str]], list[int]]] = []
    for number, part_samples in enumerate(samples):
        names = {(sample, accession) for sample, accession, _ in part_samples}
        if cohort := next((c for held, c in cohorts if held == names and is_apart(c, [number])), None):
            cohort.append(number)
        else:
            cohorts.append((names, [number]))
    columns: list[Column] = []
    namesakes: dict[tuple[str, str], list[Column]] = {}
    for _, cohort in cohorts:
        chosen: dict[str, Column] = {}
        for number in cohort:
            for slot, (sample, accession, origins) in enumerate(samples[number]):
                if sample not in chosen:
                    earlier = namesakes.setdefault((sample, accession), [])
                    column = next((c for c in earlier if is_apart(list(c.slots), cohort)), None)
                    if column is None:
                        earlier.append(column := Column(sample, accession))
                        columns.append(column)
                    chosen[sample] = column
                chosen[sample].slots[number], chosen[sample].origins[number] = slot, origins
    columns = _rename_repeats(columns, arrival)
    # Excluded samples are removed last, so that excluding one renames no other.
    for number, part in enumerate(parts):
        excluded = set(part.excluded)
        for column in (c for c in columns if c.slots.get(number) in excluded):
            del column.slots[number], column.origins[number]
    return [column for column in columns if column.slots]


def _rename_repeats(columns: list[Column], arrival: Callable[[int], int]) -> list[Column]:
    """Order the columns by arrival. The earliest keeps its name, and the others get #2, #3 and so on."""

    def first_arrival(column: Column) -> int:
        return min(arrival(load_id) for origins in column.origins.values() for load_id, _ in origins)

    columns = sorted(columns, key=first_arrival)
    taken: set[str] = set()
    for _, together in itertools.groupby(columns, first_arrival):
        repeats = []
        for column in together:
            if column.sample in taken:
                repeats.append(column)
            taken.add(column.sample)
        for column in repeats:
            stem = column.sample if column.sample == column.accession else re.sub(r"#\d+$", "", column.sample)
            column.sample = next(name for n in itertools.count(2) if (name := f"{stem}#{n}") not in taken)
            taken.add(column.sample)
    return columns
