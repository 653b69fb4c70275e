"""Takes loads back. Their rows stay on disk, hidden, and what they replaced shows again."""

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
from warehouse.notes import Note
from warehouse.report.plots import remove_plots
from warehouse.store import provenance
from warehouse.store.draft import Draft
from warehouse.store.project import read_project
from warehouse.store.session import file_errors, writing

HISTORY = "`warehouse history` lists the loads."


def undo(root: Path, loads: Sequence[str], reason: str | None, listener: Listener) -> list[int]:
    """Each of `loads` is a load's number, its file, or "last". Return the numbers of those taken back."""
    project, messages, undone, imputed = read_project(root), [], [], []
    with writing(project, listener) as draft:
        upgrade_plots(draft, listener)
        listed = {name for name, _ in listed_files(project)}
        # The latest first, as undoing it may bring back another of those asked for.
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
            notes = _settle(draft, load, before) + unmatched.follow(draft, excluded)
            messages.append(
                "\n  ".join(
                    [_describe(draft, load, before, load.source in listed, excluded), *map(str, notes)]
                )
            )
            undone.append(number)
        messages += _dependants(draft, undone)
        _check_datasets(read_loads(draft.connection).current)
        check_synonyms(draft.connection)
        messages += follow_genotypes(draft, listener)
    with file_errors():
        for analysis, name in itertools.product(DATASET_MAKERS, imputed):
            remove_plots(root, analysis, "", name)
    for message in messages:
        listener.say(message)
    return undone


def _is_automatic(load: LoadRecord) -> bool:
    return load.kind == "merge" and not load.options.get("datasets")


def _number(draft: Draft, given: str) -> int:
    if given.isascii() and given.isdigit():
        return int(given)
    current = [load for load in read_loads(draft.connection).current if not _is_automatic(load)]
    if given == "last" and current:
        return max(current, key=lambda load: _asked_at(draft, load)).load_id
    names = (given, source_name(draft.root, Path(given).expanduser()))
    own = [load.load_id for load in current if load.source in names or load.options.get("dataset") == given]
    if len(own) > 1:
        raise DataError(f"{given} has several loads: {listing(own, 20)}.", fix="Give the number of one.")
    if not own:
        fix = suggestion(given, [load.source for load in current], "loaded files")
        raise DataError(f"No current load is of {given}.", fix=fix)
    return own[0]


def _asked_at(draft: Draft, load: LoadRecord) -> int:
    """Return the load's number or, as a derived dataset is built again and again, that of its first build."""
    if load.kind not in DERIVED:
        return load.load_id
    query = (
        "select min(load_id) from loads "
        "where not is_undone and options = (select options from loads where load_id = ?)"
    )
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
        raise DataError(f"Load {number} is undone already.", fix="To have it back, load its file again.")
    raise DataError(f"Load {number} was replaced, so nothing of it shows.", fix=HISTORY)


def _settle(draft: Draft, load: LoadRecord, before: dict[int, LoadRecord]) -> list[Note]:
    """Look for copies among the plots that the undo has parted or brought back."""
    if load.kind not in ("phenotypes", "synonyms", "passports"):
        return []
    back = [other.load_id for other in read_loads(draft.connection).current if other.load_id not in before]
    if not (loads := [*back, *unlinked_loads(draft, [load.load_id])]):
        return []
    synonyms = f"select synonym from stored.synonyms where {one_of('load_id', back, 'int')}"
    return settle_copies(draft, f"{one_of('load_id', loads, 'int')} or spelling in ({synonyms})", None)


def _describe(
    draft: Draft,
    load: LoadRecord,
    before: dict[int, LoadRecord],
    is_listed: bool,
    excluded: unmatched.Excluded,
) -> str:
    lines = [f"Took back load {load.load_id}, of {load.source}."]
    lines += [
        f"Load {back.load_id}, of {back.source}, which it had replaced, counts again."
        for back in read_loads(draft.connection).current
        if back.load_id not in before and back.kind != "merge"
    ]
    if len(lines) > 1 or load.kind == "synonyms":
        lines += map(str, unmatched.lapsed(draft, load.kind, excluded))
    lost = draft.connection.execute(
        "select replaced_load_id from stored.replacements "
        "semi join stored.purges on replaced_load_id = purged_load_id where by_load_id = ?",
        [load.load_id],
    ).fetchall()
    if load.kind not in DERIVED:
        lines += [f"Warning: it had replaced load {n}, which vacuum has since removed." for (n,) in lost]
    if is_listed:
        lines.append("ingest and run leave the file alone until it changes; `warehouse load FILE` does not.")
    return "\n  ".join(lines)


def _dependants(draft: Draft, undone: list[int]) -> list[str]:
    """Refuse to leave files that were read in the light of those now undone, and are wrong without them."""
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
    return [
        f"Warning: {count(n, 'plot')} of {sources[number]} have no accession now, and count again only once "
        "their layout is loaded."
        for number, n in draft.connection.execute(unplaced, [undone]).fetchall()
    ]


def _check_datasets(current: list[LoadRecord]) -> None:
    owners = defaultdict(list)
    for load in current:
        if load.options.get("dataset") and not load.options.get("join") and not _is_automatic(load):
            owners[load.options["dataset"]].append(load.load_id)
    for dataset, numbers in owners.items():
        if len(numbers) > 1:
            problem = (
                f"That would bring back load {numbers[0]}, whose dataset {dataset!r} is now load "
                f"{numbers[1]}."
            )
            raise DataError(problem, fix="Undo one of those two with it.")
