"""Keeps exclusions on their samples when a dataset's replicates are renumbered."""

from collections.abc import Callable

import polars as pl

from warehouse.loaders.merging.columns import read_origins
from warehouse.notes import Note, warning
from warehouse.store import provenance
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame


def follow_exclusions(
    draft: Draft, dataset: str, before: int, after: int, arrival: Callable[[int], int]
) -> list[Note]:
    """Update the exclusions whose sample names have changed meaning in the load `after`, as after an undo."""
    query = "select exclusion_id, sample from stored.standing_exclusions where dataset = ? order by all"
    exclusions = draft.connection.execute(query, [dataset]).fetchall()
    if not exclusions:
        return []
    old, new = (
        {
            sample: {(arrival(file), name) for file, name in origins}
            for sample, _, origins in read_origins(draft.connection, load_id)
        }
        for load_id in (before, after)
    )
    notes = []
    renamed: dict[int, dict[str, str | None]] = {}
    for number, sample in exclusions:
        meant = old.get(sample, set())
        if meant & new.get(sample, set()):
            continue
        now = next((name for name, origins in new.items() if origins & meant), None)
        if now or (meant and sample in new):
            renamed.setdefault(number, {})[sample] = now
        elif sample in new:
            text = f"Exclusion {number} names {sample}, which is now a newly joined sample. See "
            text += f"sample_sources. To remove the exclusion: warehouse exclude --restore {number}"
            notes.append(warning("exclusion_names_new_sample", text))
    return notes + [_renew(draft, dataset, number, names) for number, names in renamed.items()]


def _renew(draft: Draft, dataset: str, number: int, names: dict[str, str | None]) -> Note:
    """Replace an exclusion by one with the new names, without the samples that are gone."""
    sample = pl.when(dataset=dataset).then(pl.col("sample").replace(names)).otherwise("sample")
    changes = ", ".join(
        f"{old} is now called {new}" if new else f"{old} is gone and another sample has its name"
        for old, new in names.items()
    )
    rows = frame(draft.connection, f"from stored.exclusions where exclusion_id = {number}")
    rows = rows.with_columns(
        sample=sample, scope=pl.col("scope") + pl.lit(f"; {changes}"), decided_at=provenance.now()
    ).drop_nulls("sample")
    renewed = draft.next_number("exclusions", "exclusion_id")
    draft.append("exclusions", rows.drop("exclusion_id"), exclusion_id=renewed)
    draft.append_row("restorations", {"exclusion_id": number, "restored_at": provenance.now()})
    outcome = f"continues as exclusion {renewed}" if len(rows) else "is removed"
    return warning("exclusion_renewed", f"In {dataset}, {changes}, so exclusion {number} {outcome}.")
