"""Moves exclusions and acceptances with their plots, when a load or an undo changes a plot's trial or id."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from warehouse.loaders.copies.evidence import weigh
from warehouse.loaders.copies.pairing import count_values, pair_plots, with_renamed_accessions
from warehouse.loaders.copies.records import LISTED_PLOTS, TRIAL_COLUMNS, Record, Trial, read_records
from warehouse.loaders.shared.conditions import first_column, one_of, registered
from warehouse.notes import Note, info
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame

TRIAL = TRIAL_COLUMNS.split(", ")
RULES = (
    "from stored.standing_exclusions where sample is null and (plot_id is not null or trial_name is not null)"
)
IS_CONCERNED = f"""
    plot_id in (select plot_id {RULES} and plot_id is not null)
    or plot_id in (select plot_id from stored.acceptances)
    or hash({TRIAL_COLUMNS}) in (select hash({TRIAL_COLUMNS}) {RULES})
"""
MIN_EQUAL_SHARE = 0.75  # share of equal values for a trial to be a correction


class Place(NamedTuple):
    trial: Trial
    plot_id: int


class Before(NamedTuple):
    plots: pl.DataFrame  # of the trials that exclusions concern, as in LISTED_PLOTS
    load_ids: set[int]  # the loads that had plots


def excluded_places(draft: Draft) -> Before | None:
    """Record where the excluded and accepted plots are.

    Plots that no current load has are taken from the last load that had them.
    """
    connection = draft.connection
    if not (draft.manifest.tables.get("acceptances") or connection.execute(f"{RULES} limit 1").fetchall()):
        return None
    query = f"""
        with listed as ({LISTED_PLOTS}),
        former as (
            select plots.* exclude (is_check, accession), plot_id as file_plot_id,
                plots.accession as spelling, coalesce(synonyms.accession, plots.accession) as accession
            from (from stored.plots semi join stored.hidden_loads on load_id = hidden_load_id) as plots
            left join synonyms on plots.accession = synonym
            inner join (
                select load_id as id, coalesce(undone_at, loaded_at) as seen_at
                from stored.loads left join stored.undos on load_id = undone_load_id
            ) on plots.load_id = id
            where trial_name is not null and plots.accession is not null
                and hash({TRIAL_COLUMNS}) not in (select hash({TRIAL_COLUMNS}) from listed)
            qualify plots.load_id = arg_max(plots.load_id, (seen_at, id)) over (partition by {TRIAL_COLUMNS})
        )
        from (from listed union all by name from former)
        qualify bool_or({IS_CONCERNED}) over (partition by {TRIAL_COLUMNS})
    """
    return Before(frame(connection, query), _loads_with_plots(connection))


def follow_exclusions(draft: Draft, before: Before) -> list[Note]:
    """Store a new revision of each exclusion whose plots have moved, and return notes on them."""
    connection = draft.connection
    with registered(connection, "_before", before.plots):
        moves = {*_kept_rows(connection), *_replaced_rows(connection, before.load_ids)}
    if all(old == new for old, new in moves):
        return []
    by_plot, by_trial = defaultdict(set), defaultdict(set)
    for old, new in moves:
        by_plot[old.plot_id].add(new.plot_id)
        by_trial[old.trial].add(new)
    accepted = frame(connection, "from stored.acceptances")
    new_ids = [min(by_plot.get(plot_id, [plot_id])) for plot_id in accepted["plot_id"]]
    if new_ids != accepted["plot_id"].to_list():
        draft.replace_rows("acceptances", accepted.with_columns(plot_id=pl.Series(new_ids)))
    query = f"select ({TRIAL_COLUMNS}), count(*) from stored.named_plots group by all"
    sizes = dict(connection.execute(query).fetchall())

    def followed(rule: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if rule["plot_id"] in by_plot:
            yield from (rule | {"plot_id": plot_id} for plot_id in by_plot[rule["plot_id"]])
        elif (old := Trial(*(rule[name] for name in TRIAL))) in by_trial:
            for trial, n in Counter(place.trial for place in by_trial[old]).items():
                if trial == old or 2 * n > sizes[trial]:
                    yield rule | dict(zip(TRIAL, trial, strict=True))
                else:  # the plots have become a small part of another trial
                    plot_ids = (place.plot_id for place in by_trial[old] if place.trial == trial)
                    yield from (rule | dict.fromkeys(TRIAL) | {"plot_id": plot_id} for plot_id in plot_ids)
        else:
            yield rule

    query = f"""
        from stored.exclusions where exclusion_id in (select exclusion_id {RULES})
        qualify coalesce(revision, 0) = max(coalesce(revision, 0)) over (partition by exclusion_id)
        order by exclusion_id
    """
    notes = []
    for (number,), rows in frame(connection, query).group_by("exclusion_id", maintain_order=True):
        revised = {tuple(new.values()) for rule in rows.to_dicts() for new in followed(rule)}
        if revised != set(rows.rows()):
            new_rows = pl.DataFrame(sorted(revised, key=repr), rows.schema, orient="row").drop("revision")
            draft.append("exclusions", new_rows, revision=(rows["revision"][0] or 0) + 1)
            text = f"Exclusion {number} follows its plots to their new trial or ids."
            notes.append(info("exclusion_moved", text))
    return notes


def _loads_with_plots(connection: Connection) -> set[int]:
    return set(first_column(connection, "select distinct load_id from stored.current_plots"))


def _kept_rows(connection: Connection) -> Iterator[tuple[Place, Place]]:
    """Track the plots of loads that are still current."""
    old, new = (", ".join(f"{table}.{name}" for name in TRIAL) for table in ("_before", "listed"))
    for old_trial, old_id, new_trial, new_id in connection.execute(
        f"""
        select distinct ({old}), _before.plot_id, ({new}), listed.plot_id
        from _before inner join ({LISTED_PLOTS}) as listed using (load_id, file_plot_id)
        """
    ).fetchall():
        yield Place(Trial(*old_trial), old_id), Place(Trial(*new_trial), new_id)


def _replaced_rows(connection: Connection, earlier_loads: set[int]) -> Iterator[tuple[Place, Place]]:
    """Match the plots of hidden loads with those of newly visible loads, by their values."""
    current = _loads_with_plots(connection)
    if not (appeared := current - earlier_loads):
        return
    is_new = one_of("load_id", appeared, "int")
    gone = f"from _before where not {one_of('load_id', current, 'int')}"
    changed = f"""
        select hash(gone.load_id, {TRIAL_COLUMNS}) from ({gone}) as gone
        inner join stored.observations as old on old.load_id = gone.load_id and old.plot_id = file_plot_id
        anti join (from stored.current_observations where {is_new}) as new
            on new.plot_id = gone.plot_id and new.trait = old.trait
            and new.value is not distinct from old.value
    """
    is_changed = f"hash(load_id, {TRIAL_COLUMNS}) in ({changed})"
    query = f"select ({TRIAL_COLUMNS}), plot_id {gone} and not {is_changed}"
    for trial, plot_id in connection.execute(query).fetchall():
        yield Place(Trial(*trial), plot_id), Place(Trial(*trial), plot_id)
    if not (old_records := read_records(connection, f"{gone} and {is_changed}")):
        return
    accessions = {plot.accession for record in old_records.values() for plot in record.plots.values()}
    names = {key.trial.name for key in old_records}
    is_related = f"{one_of('accession', accessions)} or {one_of('trial_name', names)}"
    is_related = f"bool_or({is_related}) over (partition by {TRIAL_COLUMNS})"
    new_records = read_records(connection, f"from ({LISTED_PLOTS}) where {is_new} qualify {is_related}")
    for old in old_records.values():
        for new, pairs in _successors(old, list(new_records.values())):
            yield from ((Place(old.key.trial, a), Place(new.key.trial, b)) for a, b in pairs.items())


def _successors(old: Record, candidates: list[Record]) -> Iterator[tuple[Record, dict[int, int]]]:
    """Yield the records that hold an old record's plots: several, if its trial was split."""
    ranked = []
    for index, new in enumerate(candidates):
        is_same_trial = new.key.trial == old.key.trial
        pairs = pair_plots(old, new)
        if not is_same_trial and 2 * len(pairs) < min(len(old.plots), len(new.plots)):
            continue
        n, n_equal = count_values(old, new, pairs)
        # If most values are the same score, only the other values are compared.
        evidence = weigh(old, new)
        has_values = n_equal >= MIN_EQUAL_SHARE * n > 0 and (evidence.share >= 0.5 or len(old.plots) == 1)
        if has_values or is_same_trial:
            ranked.append((has_values, evidence.is_certain, is_same_trial, n_equal, -index))
    for has_values, is_certain, *_, index in sorted(ranked, reverse=True):
        new = candidates[-index]
        if old.plots and (is_certain or index == max(ranked)[-1]):
            same_ids = () if has_values else old.plots.keys() & new.plots.keys()
            pairs = {plot_id: plot_id for plot_id in same_ids}
            pairs |= pair_plots(old.without(pairs), new.without(pairs))
            pairs = with_renamed_accessions(old, new, pairs)
            yield new, pairs
            old = old.without(pairs)
