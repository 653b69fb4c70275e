"""Stores links, each of which identifies one plot with another. A link is undone together with its load."""

import hashlib
from collections.abc import Mapping

import polars as pl

from warehouse.loaders.copies.records import TRIAL_COLUMNS, Trial
from warehouse.loaders.shared.conditions import first_column, one_of
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame

SCHEMA = pl.Schema(
    dict.fromkeys(["linked_load_id", "file_plot_id", "plot_id", "copy_rank"], pl.Int64)
    | {"trial_name": pl.String, "location": pl.String, "year": pl.Int64, "season": pl.String}
)


def link_plots(
    draft: Draft, owner: int, pairs: Mapping[int, int], target: Trial, whole: Trial | None
) -> None:
    """Link each plot to its partner in `pairs`, in every load that lists it.

    The other plots of the trial `whole` move to `target` too. Unless their file also has the original, they
    get new ids, so that a different trial can later use the old name and ids.
    """
    link_id = draft.next_number("plot_links", "link_id")
    listed = draft.connection.execute(
        f"""
        select load_id, file_plot_id, plot_id, (load_id::bigint << 32) - precedence,
            (trial_name, location, year, season)
        from stored.current_plots
        where {one_of("plot_id", [*pairs, *pairs.values()], "bigint")}
            or {one_of("trial_name", [whole and whole.name])}
        """
    ).fetchall()
    originals = set(pairs.values())
    with_original = {load_id for load_id, _, plot_id, *_ in listed if plot_id in originals}
    rows = []
    for load_id, file_plot_id, plot_id, rank, trial in listed:
        if plot_id in pairs or trial == whole:
            is_copy = load_id in with_original
            new_id = pairs.get(plot_id) or (plot_id if is_copy else _moved_id(plot_id, target))
            rows.append((load_id, file_plot_id, new_id, link_id if is_copy else rank, *target))
    draft.append("plot_links", pl.DataFrame(rows, SCHEMA, orient="row"), load_id=owner, link_id=link_id)


def link_by_synonym(draft: Draft, load_id: int, plots: pl.DataFrame) -> None:
    """Link plots that were matched through synonyms. Each link belongs to the synonym's load, `owner`."""
    rows = plots.with_columns(linked_load_id=load_id, copy_rank=0, load_id="owner")
    link_id = draft.next_number("plot_links", "link_id")
    draft.append("plot_links", rows.select(*SCHEMA, "load_id"), link_id=link_id)


def inherit_links(draft: Draft, load_id: int) -> None:
    """Keep other files linked to the trials of a corrected file, however many values it changes."""
    query = f"""
        select {", ".join(SCHEMA)}
        from (
            from stored.plot_links
            qualify link_id = max(link_id) over (partition by linked_load_id, file_plot_id)
        ) as links
        where load_id in (select replaced_load_id from stored.replacements where by_load_id = {load_id})
            and linked_load_id != load_id
            and ({TRIAL_COLUMNS}) in (select ({TRIAL_COLUMNS}) from stored.plots where load_id = {load_id})
    """
    rows = frame(draft.connection, query)
    draft.append("plot_links", rows, load_id=load_id, link_id=draft.next_number("plot_links", "link_id"))


def joined_trials(draft: Draft) -> set[tuple[Trial, Trial]]:
    """Return each trial whose plots are linked to another trial, together with that trial."""
    rows = draft.connection.execute(
        """
        select distinct (plots.trial_name, plots.location, plots.year, plots.season),
            (links.trial_name, links.location, links.year, links.season)
        from stored.current_links as links
        inner join stored.plots on plots.load_id = linked_load_id and plots.plot_id = file_plot_id
        """
    ).fetchall()
    return {(Trial(*source), Trial(*target)) for source, target in rows if source != target}


def unlinked_loads(draft: Draft, owners: list[int]) -> list[int]:
    """Return the loads whose plots were linked by the hidden loads `owners`."""
    if not (owners and draft.manifest.tables.get("plot_links")):
        return []
    query = f"select distinct linked_load_id from stored.plot_links where {one_of('load_id', owners, 'int')}"
    return first_column(draft.connection, query)


def _moved_id(plot_id: int, target: Trial) -> int:
    return int.from_bytes(hashlib.sha256(repr((plot_id, *target)).encode()).digest()[:8]) >> 1
