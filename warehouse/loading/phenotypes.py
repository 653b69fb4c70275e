"""Stores a table of phenotypes, after comparing it with the plots already there."""

from pathlib import Path

from warehouse.errors import InputError, count, listing
from warehouse.loaders.table.phenotypes import Known, Phenotypes, read_phenotypes
from warehouse.schema.settings import TableOptions
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft

CURRENT = "anti join stored.replacements on load_id = replaced_load_id"
NOT_THE_SAME = (
    "If these are other plots, tell them apart by a trial, year or location column. "
    "If this file corrects that one, load it with --replace."
)


def load_phenotypes(
    draft: Draft, load_id: int, path: Path, options: TableOptions, replace: bool
) -> list[str]:
    """Store the file's plots and measurements, and return the sentences that describe them."""
    known = _known(draft.connection)
    read = read_phenotypes(path, options, known)
    draft.append("plots", read.plots, load_id=load_id)
    draft.append("plot_attributes", read.attributes, load_id=load_id)
    draft.append("traits", read.traits, load_id=load_id)
    draft.append("observations", read.observations, load_id=load_id)
    overlaps = []
    if known.traits:
        if not (replace or read.has_global_ids):
            _refuse_other_plots(draft.connection, load_id, path)
        overlaps = _overlaps(draft.connection, load_id, path, replace)
    return [_headline(read), *read.notes, *overlaps]


def _known(connection: Connection) -> Known:
    traits = connection.execute("select trait, ontology_id, type from traits order by all").fetchall()
    trials = connection.execute("select trial_name, location from trials order by all").fetchall()
    return Known(
        {name: ontology_id for name, ontology_id, _ in traits},
        {name for name, _, kind in traits if kind == "categorical"},
        {"trial_name": [name for name, _ in trials], "location": [place for _, place in trials if place]},
    )


def _headline(read: Phenotypes) -> str:
    plots, values = (
        read.plots,
        f"{count(len(read.observations), 'value')} of {count(len(read.traits), 'trait')}",
    )
    accessions = count(plots["accession"].n_unique(), "accession")
    if plots["trial_name"].null_count():
        return f"One value per accession: {values} for {accessions}."
    trials = plots.select("trial_name", "location", "year", "season").n_unique()
    headline = f"{count(len(plots), 'plot')} of {accessions} in {count(trials, 'trial')}: {values}."
    if parts := read.observations["unit"].is_not_null().sum():
        headline += (
            f" {parts:,} are of single plants or subplots, which count only where their plot has none."
        )
    return headline


def _refuse_other_plots(connection: Connection, load_id: int, path: Path) -> None:
    """Refuse a plot that an earlier file gives to another accession."""
    clashes = connection.execute(
        f"""
        with listed as (select * from stored.plots {CURRENT})
        select (select min(line) from stored.observations o where o.load_id = $1 and o.plot_id = new.plot_id),
            new.plot, new.trial_name, new.accession, old.accession, loads.source
        from listed as new
        inner join listed as old using (plot_id)
        inner join stored.loads on loads.load_id = old.load_id
        semi join (select plot_id, max(load_id) as load_id from listed where load_id != $1 group by all) as last
            on last.plot_id = old.plot_id and last.load_id = old.load_id
        where new.load_id = $1 and new.accession != old.accession
        order by 1 limit 1
        """,
        [load_id],
    ).fetchall()
    for line, plot, trial, new, old, source in clashes:
        where = f"{path}, line {line}" if line else str(path)
        problem = f"plot {plot!r} of trial {trial!r} holds {new!r}, but {old!r} in {source}"
        raise InputError(f"{where}: {problem}.", fix=NOT_THE_SAME)


def _overlaps(connection: Connection, load_id: int, path: Path, replace: bool) -> list[str]:
    """Report measurements that earlier files hold too; refuse them if most differ."""
    notes = []
    for source, shared, changed, line in connection.execute(
        f"""
        with measured as (select * from stored.observations {CURRENT}),
        old as (
            select * from measured
            where load_id != $1 and plot_id in (select plot_id from measured where load_id = $1)
            qualify load_id = max(load_id) over (partition by trait, plot_id, unit, date)
        ),
        pairs as (
            select old.load_id, new.line, bool_and(
                coalesce(abs(new.value - old.value) > 1e-9 * abs(old.value), new.category != old.category)
            ) as differs
            from measured as new
            inner join old on new.plot_id = old.plot_id and new.trait = old.trait
                and new.unit is not distinct from old.unit and new.date is not distinct from old.date
            where new.load_id = $1
            group by old.load_id, new.line, new.trait, new.value
        )
        select source, count(*), count_if(differs), min(line) filter (differs)
        from pairs inner join stored.loads using (load_id) group by source order by source
        """,
        [load_id],
    ).fetchall():
        if 2 * changed > shared and not replace:
            problem = (
                f"{changed:,} of the {count(shared, 'value')} that {source} has for the same plots differ"
            )
            raise InputError(f"{path}, line {line}: {problem}.", fix=NOT_THE_SAME)
        note = f"{source} has {shared:,} of these values too; they count once"
        notes.append(f"Warning: {note}, and this file changes {changed:,}." if changed else f"{note}.")
    return notes + _look_alikes(connection, load_id)


def _look_alikes(connection: Connection, load_id: int) -> list[str]:
    """Warn of trials whose values another file has under other plot ids, as they would count twice."""
    trials = connection.execute(
        f"""
        with plots as (
            select * from stored.plots {CURRENT}
            where trial_name in (select trial_name from stored.plots where load_id = $1)
        ),
        measured as (select * from stored.observations inner join plots using (load_id, plot_id))
        select distinct new.trial_name
        from measured as new
        inner join measured as old using (trial_name, accession, trait, value)
        where new.load_id = $1 and old.load_id != $1
            and old.plot_id not in (select plot_id from plots where load_id = $1)
            and coalesce(new.year = old.year, true) and coalesce(new.location = old.location, true)
            and coalesce(new.season = old.season, true) and coalesce(new.rep = old.rep, true)
        order by all
        """,
        [load_id],
    ).fetchall()
    if not trials:
        return []
    return [
        f"Warning: another file has equal values for the same accessions in {listing(n for (n,) in trials)}, "
        "but describes the plots differently, so both count. Give both files the same design columns."
    ]
