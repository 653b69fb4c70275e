"""Records that plots count as other plots. A link belongs to a load, and goes when that is undone."""

import hashlib
from collections.abc import Mapping

import polars as pl

from warehouse.loading.conditions import one_of
from warehouse.loading.copies.records import Trial
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame

SCHEMA = pl.Schema(
    dict.fromkeys(["linked_load_id", "file_plot_id", "plot_id", "copy_rank"], pl.Int64)
    | {"trial_name": pl.String, "location": pl.String, "year": pl.Int64, "season": pl.String}
)


def link_plots(
    draft: Draft,
    owner: int,
    pairs: Mapping[int, int],
    target: Trial,
    whole: Trial | None,
    *,
    is_in_one_file: bool,
) -> None:
    """Make each plot count as its pair, in every load that lists it.

    The other plots of the trial `whole` move to `target` too. They take new ids, so that a different trial
    can later have the old name and ids.
    """
    connection = draft.connection
    link_id = draft.next_number("plot_links", "link_id")
    rows = []
    for load_id, file_plot_id, plot_id, rank, trial in connection.execute(
        f"""
        select load_id, file_plot_id, plot_id, (load_id::bigint << 32) - precedence,
            (trial_name, location, year, season)
        from stored.current_plots
        where {one_of("plot_id", pairs, "bigint")} or {one_of("trial_name", [whole and whole.name])}
        """
    ).fetchall():
        if plot_id in pairs or trial == whole:
            new_id = pairs.get(plot_id) or _moved_id(plot_id, target)
            rows.append((load_id, file_plot_id, new_id, link_id if is_in_one_file else rank, *target))
    draft.append("plot_links", pl.DataFrame(rows, SCHEMA, orient="row"), load_id=owner, link_id=link_id)


def link_respelt(draft: Draft, load_id: int, plots: pl.DataFrame) -> None:
    """Link a load's plots, which have `file_plot_id`, for as long as the synonyms of `owner` count."""
    rows = plots.with_columns(linked_load_id=load_id, copy_rank=0, load_id="owner")
    link_id = draft.next_number("plot_links", "link_id")
    draft.append("plot_links", rows.select(*SCHEMA, "load_id"), link_id=link_id)


def inherit_links(draft: Draft, load_id: int) -> None:
    """Keep other files linked to the trials of a corrected file, however many values it changes."""
    rows = frame(
        draft.connection,
        f"""
        select {", ".join(SCHEMA)}
        from (
            from stored.plot_links
            qualify link_id = max(link_id) over (partition by linked_load_id, file_plot_id)
        ) as links
        where load_id in (select replaced_load_id from stored.replacements where by_load_id = {load_id})
            and linked_load_id != load_id
            and (trial_name, location, year, season) in (
                select (trial_name, location, year, season) from stored.plots where load_id = {load_id}
            )
        """,
    )
    draft.append("plot_links", rows, load_id=load_id, link_id=draft.next_number("plot_links", "link_id"))


def unlinked_loads(draft: Draft, owners: list[int]) -> list[int]:
    """Return the loads whose plots these loads, which are now hidden, had linked."""
    if not (owners and draft.manifest.tables.get("plot_links")):
        return []
    query = f"select distinct linked_load_id from stored.plot_links where {one_of('load_id', owners, 'int')}"
    return [load_id for (load_id,) in draft.connection.execute(query).fetchall()]


def _moved_id(plot_id: int, target: Trial) -> int:
    return int.from_bytes(hashlib.sha256(repr((plot_id, *target)).encode()).digest()[:8]) >> 1
