"""Undoes loads. Their rows stay on disk but are hidden, and the data that they replaced is restored."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from warehouse.analytics.results import DATASET_MAKERS
from warehouse.errors import DataError, count, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.loaders.copies.links import unlinked_loads
from warehouse.loaders.copies.settle import settle_copies
from warehouse.loaders.exclusions import unmatched
from warehouse.loaders.genotypes.imputed import withdraw_imputed
from warehouse.loaders.merging.derived import follow_genotypes
from warehouse.loaders.shared.conditions import one_of
from warehouse.loaders.sources.listing import DERIVED, LoadRecord, listed_files, read_loads, source_name
from warehouse.loaders.synonyms.store import check_synonyms
from warehouse.loaders.upgrade import upgrade_plots
from warehouse.notes import Note, info, warning
from warehouse.report.plots import remove_plots
from warehouse.store import provenance
from warehouse.store.draft import Draft
from warehouse.store.project import read_project
from warehouse.store.session import file_errors, writing

SKIPPED = "ingest and run skip the file until it changes. `warehouse load FILE` loads it again."
HISTORY = "`warehouse history` lists the loads."


def undo(root: Path, loads: Sequence[str], reason: str | None, listener: Listener) -> list[int]:
    """Undo the loads, each given by its number, its file or as "last". Return their numbers."""
    project, reports, undone, imputed = read_project(root), [], [], []
    with writing(project, listener) as draft:
        upgrade_plots(draft, listener)
        listed = {name for name, _ in listed_files(project)}
        # Undo the latest first, as that may restore another of the requested loads.
        for number in sorted({_number(draft, given) for given in loads}, reverse=True):
            before = {load.load_id: load for load in read_loads(draft.connection).current}
            load = _undoable(draft, number, before)
            row = {"undone_load_id": number, "reason": reason, "undone_at": provenance.now()}
            excluded = unmatched.count_excluded(draft, load.kind)
            if load.kind == "imputation":
                withdraw_imputed(draft, load.options["dataset"], reason)
                imputed.append(load.options["dataset"])
            else:
                draft.append_row("undos", row)
            followed = _settle(draft, load, before) + unmatched.follow(draft, excluded)
            notes = _describe(draft, load, before, excluded)
            if load.source in listed:
                notes.append(info("source_withdrawn", SKIPPED))
            reports.append((notes + followed, f"Took back load {load.load_id}, of {load.source}."))
            undone.append(number)
        notes = _dependants(draft, undone)
        _check_datasets(read_loads(draft.connection).current)
        check_synonyms(draft.connection)
        notes += follow_genotypes(draft, listener)
    with file_errors():
        for analysis, name in itertools.product(DATASET_MAKERS, imputed):
            remove_plots(root, analysis, "", name)
    for load_notes, heading in [*reports, (notes, "")]:
        listener.report(load_notes, heading)
    return undone


def _is_automatic(load: LoadRecord) -> bool:
    return load.kind == "merge" and not load.options.get("datasets")


def _number(draft: Draft, given: str) -> int:
    if given.isascii() and given.isdigit():
        return int(given)
    current = [load for load in read_loads(draft.connection).current if not _is_automatic(load)]
    if given == "last" and current:
        return max(current, key=lambda load: _first_requested(draft, load)).load_id
    names = (given, source_name(draft.root, Path(given).expanduser()))
    ids = [load.load_id for load in current if load.source in names or load.options.get("dataset") == given]
    if len(ids) > 1:
        raise DataError(f"{given} has several loads: {listing(ids, 20)}.", fix="Give the number of one.")
    if not ids:
        fix = suggestion(given, [load.source for load in current], "loaded files")
        raise DataError(f"No current load matches {given}.", fix=fix)
    return ids[0]


def _first_requested(draft: Draft, load: LoadRecord) -> int:
    """Return the load's id or, for a derived dataset that has been rebuilt, the id of its first build."""
    if load.kind not in DERIVED:
        return load.load_id
    same_options = "options = (select options from loads where load_id = ?)"
    query = f"select min(load_id) from loads where not is_undone and {same_options}"
    return int(draft.connection.execute(query, [load.load_id]).fetchall()[0][0])


def _undoable(draft: Draft, number: int, current: dict[int, LoadRecord]) -> LoadRecord:
    if number in current:
        if _is_automatic(current[number]):
            raise DataError(f"Load {number} only joins a dataset's batches.", fix="Undo one of the batches.")
        return current[number]
    query = "select is_undone from loads where load_id::varchar = ?"
    rows = draft.connection.execute(query, [str(number)]).fetchall()
    if not rows:
        raise DataError(f"There is no load {number}.", fix=HISTORY)
    if rows[0][0]:
        raise DataError(f"Load {number} is undone already.", fix="To restore it, load its file again.")
    raise DataError(f"Load {number} was replaced, so none of its data is in use.", fix=HISTORY)


def _settle(draft: Draft, load: LoadRecord, before: dict[int, LoadRecord]) -> list[Note]:
    """Look for duplicate trials among the plots that the undo has separated or restored."""
    if load.kind not in ("phenotypes", "synonyms", "passports"):
        return []
    back = [other.load_id for other in read_loads(draft.connection).current if other.load_id not in before]
    if not (loads := [*back, *unlinked_loads(draft, [load.load_id])]):
        return []
    synonyms = f"select synonym from stored.synonyms where {one_of('load_id', back, 'int')}"
    return settle_copies(draft, f"{one_of('load_id', loads, 'int')} or spelling in ({synonyms})", None)


def _describe(
    draft: Draft, load: LoadRecord, before: dict[int, LoadRecord], excluded: unmatched.Excluded
) -> list[Note]:
    notes = [
        info("load_restored", f"Load {back.load_id}, of {back.source}, which it had replaced, counts again.")
        for back in read_loads(draft.connection).current
        if back.load_id not in before and back.kind != "merge"
    ]
    if notes or load.kind == "synonyms":
        notes += unmatched.lapsed(draft, load.kind, excluded)
    lost = draft.connection.execute(
        "select replaced_load_id from stored.replacements "
        "semi join stored.purges on replaced_load_id = purged_load_id where by_load_id = ?",
        [load.load_id],
    ).fetchall()
    for (number,) in lost if load.kind not in DERIVED else ():
        text = f"It had replaced load {number}, which vacuum has since removed."
        notes.append(warning("load_purged", text))
    return notes


def _dependants(draft: Draft, undone: list[int]) -> list[Note]:
    """Refuse the undo if other loads depend on the undone ones. Warn about plots that lose their layout."""
    rows = draft.connection.execute("select load_id, source, kind from loads").fetchall()
    gone = [(number, source, kind) for number, source, kind, *_ in rows if number in undone]
    if all(kind in ("genotypes", *DERIVED) for *_, kind in gone):
        return []
    sources = {number: source for number, source, *_ in rows}
    deferred = """
        select load_id, to_load_id from stored.deferrals
        anti join stored.hidden_loads on load_id = hidden_load_id
        where list_contains($1, to_load_id) order by all
    """
    problems = {
        number: f"{sources[number]} left out values that {sources[other]} has, so they would be lost."
        for number, other in draft.connection.execute(deferred, [undone]).fetchall()
    }
    misnamed = """
        select named.load_id, count(distinct plot_id), min([listed.accession, named.accession])
        from stored.current_plots as listed
        inner join stored.named_plots as named using (plot_id)
        left join synonyms on listed.accession = synonyms.synonym
        semi join (from stored.synonyms where list_contains($1, load_id)) as former
            on listed.accession in (former.synonym, former.accession)
        where coalesce(synonyms.accession, listed.accession) != named.accession
        group by all order by all
    """
    problems |= {
        number: f"{sources[number]} shares {count(n, 'plot')} with other files through these synonyms, so "
        f"values of {names[0]!r} would count for {names[1]!r}."
        for number, n, names in draft.connection.execute(misnamed, [undone]).fetchall()
    }
    if problems:
        numbers = " ".join(map(str, sorted({*undone, *problems})))
        fix = f"Nothing was undone. Run `warehouse undo {numbers}`, then load again what should still count."
        raise DataError("\n".join(problems.values()), fix=fix)
    unplaced = """
        select load_id, count(*) from stored.current_plots
        anti join stored.named_plots using (plot_id)
        semi join (from stored.plots where list_contains($1, load_id)) using (plot_id)
        group by all order by all
    """
    advice = "have no accession now. They count again once their layout is loaded."
    return [
        warning("plots_without_layout", f"{count(n, 'plot')} of {sources[number]} {advice}")
        for number, n in draft.connection.execute(unplaced, [undone]).fetchall()
    ]


def _check_datasets(current: list[LoadRecord]) -> None:
    owners = defaultdict(list)
    for load in current:
        if load.options.get("dataset") and not load.options.get("join") and not _is_automatic(load):
            owners[load.options["dataset"]].append(load.load_id)
    for dataset, numbers in owners.items():
        if len(numbers) > 1:
            restored, later = numbers[:2]
            problem = f"That would bring back load {restored}, whose dataset {dataset!r} is now load {later}."
            raise DataError(problem, fix="Undo one of those two with it.")
