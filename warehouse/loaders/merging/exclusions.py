"""Keeps exclusions on their samples when a dataset's replicates are numbered anew."""

from collections.abc import Callable

import polars as pl

from warehouse.loaders.merging.columns import read_origins
from warehouse.store import provenance
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame


def follow_exclusions(
    draft: Draft, dataset: str, before: int, after: int, arrival: Callable[[int], int]
) -> list[str]:
    """Renew the exclusions whose names mean other samples in the load `after`, as when a batch is undone."""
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
            notes.append(
                f"Warning: exclusion {number} names {sample}, which is now a newly joined sample. "
                f"See sample_sources; to take it back: warehouse exclude --restore {number}"
            )
    return notes + [_renew(draft, dataset, number, names) for number, names in renamed.items()]


def _renew(draft: Draft, dataset: str, number: int, names: dict[str, str | None]) -> str:
    """Take an exclusion back, and make it again under the new names, without the samples that are gone."""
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
    fate = f"goes on as exclusion {renewed}" if len(rows) else "is taken back"
    return f"Warning: in {dataset}, {changes}, so exclusion {number} {fate}."
