"""Stores a table of phenotypes, after comparing it with the plots already there."""

import dataclasses
from pathlib import Path

import polars as pl

from warehouse.errors import count
from warehouse.loaders import Request
from warehouse.loaders.copies.links import inherit_links, link_by_synonym
from warehouse.loaders.phenotypes import rereading, stored_plots
from warehouse.loaders.phenotypes.comparison import Outcome, compare
from warehouse.loaders.phenotypes.layouts import NoLayoutError, join_layout, refuse_lost_layout
from warehouse.loaders.phenotypes.matching import same_plots, with_ids
from warehouse.loaders.phenotypes.measurements import Known
from warehouse.loaders.phenotypes.parse import Phenotypes, read_phenotypes
from warehouse.loaders.phenotypes.renamed import earlier_name
from warehouse.loaders.phenotypes.sheets import joined_sheets, with_traits_of
from warehouse.loaders.phenotypes.versions import new_version, stored_versions
from warehouse.loaders.shared.table.design import TRIAL
from warehouse.loaders.shared.table.exports import FIELD_BOOK
from warehouse.loaders.shared.table.guesses import may_name_accessions
from warehouse.loaders.shared.table.mapping import plot_sheets
from warehouse.loaders.shared.table.traits import TEXT
from warehouse.loaders.traits.store import invalid_values
from warehouse.notes import Note, info
from warehouse.schema.table_options import TableOptions
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft

OBSERVATIONS_PER_FILE = 500_000  # writing copies them, at about 100 bytes each


def store_file(draft: Draft, load_id: int, path: Path, options: TableOptions, request: Request) -> list[Note]:
    draft.compact()  # otherwise each of many files in one command would be slower than the last
    filled_tables = {table for table, files in draft.manifest.tables.items() if files}
    known = stored_plots.read_known(draft.connection, "trait_definitions" in filled_tables)
    read = _read(draft.connection, path, options, known)
    notes = [info("loaded", _headline(read)), *read.notes]
    if read.synonyms:
        from warehouse.loaders.synonyms.store import store_listed

        notes += store_listed(draft, load_id, path, read.synonyms)
    if "plot_attributes" in filled_tables:
        notes += rereading.former_attributes(
            draft.connection, set(read.traits["trait"]) - known.traits.keys()
        )
    if known.traits:
        notes += rereading.former_traits(draft.connection, read, set(known.traits))
        notes += rereading.former_dates(draft.connection, read)
    related = (
        stored_plots.related_plots(draft.connection, read) if "plots" in filled_tables else pl.DataFrame()
    )
    outcome, synonym_matches = Outcome(read), pl.DataFrame()
    if len(related):
        outcome, synonym_matches = _compare(draft.connection, load_id, read, related, request.replace)
    is_reload = "replacements" in filled_tables and _is_reload(draft.connection, load_id)
    if len(synonym_matches):
        # These plots keep their own ids and are linked, so that undoing the synonyms separates them again.
        file_ids = synonym_matches.select("plot_id", plot_id_old="file_plot_id")
        outcome = dataclasses.replace(outcome, read=with_ids(outcome.read, file_ids))
        link_by_synonym(draft, load_id, synonym_matches)
    _store(draft, load_id, outcome)
    notes += outcome.notes
    if "plot_links" in filled_tables and options.copies in (None, "correct"):
        inherit_links(draft, load_id)
    if is_reload:
        refuse_lost_layout(draft.connection, load_id, path)
        notes += rereading.changed_columns(draft.connection, load_id, read)
    if "trait_definitions" in filled_tables:
        notes += invalid_values(draft.connection, f"load_id = {load_id}")
    return notes


def _is_reload(connection: Connection, load_id: int) -> bool:
    return bool(connection.execute(f"from stored.replacements where by_load_id = {load_id}").fetchall())


def _read(connection: Connection, path: Path, options: TableOptions, known: Known) -> Phenotypes:
    if options.sheet != "*" or not (sheets := plot_sheets(path, options, bool(known.labels["trial_name"]))):
        return _read_placed(connection, path, options, known)
    parts = []
    for sheet in sheets:
        parts.append(_read_placed(connection, path, dataclasses.replace(options, sheet=sheet), known))
        known = with_traits_of(known, parts[-1])
    return joined_sheets(parts)


def _read_placed(
    connection: Connection, path: Path, options: TableOptions, known: Known, use_layouts: bool = True
) -> Phenotypes:
    """Read a table. If it does not name its trial, look for a stored trial that it belongs to."""
    read = read_phenotypes(path, options, known, use_layouts=use_layouts)
    trials = known.labels["trial_name"]
    is_unnamed = read.file_trial is not None
    may_join = trials and not read.names_trial and len(read.observations)
    try:
        if (may_join or not read.has_accessions) and (joined := join_layout(connection, read)):
            return joined
    except NoLayoutError:
        is_export = read.export and read.export.origin in FIELD_BOOK
        has_names = any(why == TEXT or may_name_accessions(name) for name, (_, why) in read.readings.items())
        if is_export or not has_names:
            raise
        return _read_placed(connection, path, options, known, use_layouts=False)
    if is_unnamed and read.file_trial in trials:
        return dataclasses.replace(read, is_placed=True)
    if is_unnamed and trials and (name := earlier_name(connection, read)):
        read = read_phenotypes(path, options, known, name, use_layouts=use_layouts)
        note = info(
            "trial_recognised",
            f"No column names the trial, but the values are those of {name!r}, so it is that trial. "
            "If not, give --constant trial=NAME.",
        )
        return dataclasses.replace(read, notes=[note, *read.notes], is_placed=True)
    if not is_unnamed:
        return read
    text = f"No column names the trial, location or year, so the trial is called {read.file_trial!r}."
    return dataclasses.replace(read, notes=[*read.notes, info("trial_named_after_file", text)])


def _compare(
    connection: Connection, load_id: int, read: Phenotypes, related: pl.DataFrame, replace: bool
) -> tuple[Outcome, pl.DataFrame]:
    """Return the outcome, and the plots that match stored ones only through a synonym, with its load."""
    main = stored_plots.main_names(connection, read.plots["accession"], related["accession"])
    synonym_matches = pl.DataFrame()
    if not read.plots["plot_id"].is_in(related["plot_id"].implode()).all():
        names = stored_plots.unit_names(connection, related)
        pairs = same_plots(read, stored_plots.coalesced(related).join(names, "plot_id", "left"), main)
        read = with_ids(read, pairs)
        if len(pairs := pairs.filter(pl.col("accession") != pl.col("accession_old"))):
            loads = dict(connection.execute("select synonym, load_id from synonyms").fetchall())
            owner = pl.max_horizontal(pl.col("accession", "accession_old").replace_strict(loads, default=0))
            synonym_matches = pairs.select(*TRIAL, file_plot_id="plot_id", plot_id="plot_id_old", owner=owner)
    shared = related.join(read.plots, "plot_id", "semi")
    if shared.is_empty():
        return Outcome(read), synonym_matches
    return compare(load_id, read, stored_versions(connection, shared), main, replace), synonym_matches


def _store(draft: Draft, load_id: int, outcome: Outcome) -> None:
    read = outcome.read
    draft.append("plots", read.plots, load_id=load_id)
    draft.append("plot_attributes", read.attributes, load_id=load_id)
    draft.append("trial_attributes", read.facts, load_id=load_id)
    draft.append("traits", read.traits, load_id=load_id)
    for rows in read.observations.iter_slices(OBSERVATIONS_PER_FILE):
        draft.append("observations", rows, load_id=load_id)
    if read.export:
        version = new_version(load_id, read)
        row = vars(read.export) | {"traits": sorted(version.columns), "last_day": version.last_day}
        draft.append_row("exports", row | {"load_id": load_id})
    draft.append("deferrals", pl.DataFrame({"to_load_id": outcome.deferrals}), load_id=load_id)
    columns = ["replaced_load_id", "by_load_id"]
    draft.append("replacements", pl.DataFrame(outcome.replacements, columns, orient="row"))


def _headline(read: Phenotypes) -> str:
    plots = read.plots
    values = f"{count(len(read.observations), 'value')} of {count(len(read.traits), 'trait')}"
    accessions = count(plots["accession"].n_unique(), "accession")
    if plots["trial_name"].null_count() and read.observations.is_empty():
        return f"Attributes of {accessions}."
    if plots["trial_name"].null_count():
        return f"One value per accession: {values} for {accessions}."
    described = count(len(plots), "plot") + (f" of {accessions}" if read.has_accessions else "")
    described += f" in {count(plots.select(TRIAL).n_unique(), 'trial')}"
    if read.observations.is_empty():
        return f"A layout without measurements: {described}."
    headline = f"{described}: {values}."
    if parts := read.observations["unit"].count():
        headline += f" {parts:,} are of plants or subplots, which count only where their plot has no value."
    return headline
