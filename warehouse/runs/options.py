"""Resolves the options of a run from arguments, warehouse.toml and defaults."""

import typing
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from warehouse.analytics import find_analysis
from warehouse.analytics.results import DATASET_MAKERS, RESULT_LISTS
from warehouse.errors import DataError, InputError, UsageError, count, listing, suggestion
from warehouse.loaders.sources.listing import source_name
from warehouse.notes import Note, info, warning
from warehouse.runs.records import Given
from warehouse.schema.analysis import NamesOrFile, Read
from warehouse.schema.file_options import InputFile
from warehouse.schema.options import build, options_of
from warehouse.store.answers import answer
from warehouse.store.catalog import Connection
from warehouse.store.project import SETTINGS, Entry, Project, checked
from warehouse.store.run_inputs import RunInputs, imputed_datasets
from warehouse.text.spelling import composed, name_suggestion

LIST = "list"  # a run records {LIST: name} for a list, so that it follows the list when that changes
RESULT = "result"  # if a result defines that list, this key holds its analysis and name
MAX_NAMES_SUGGESTED = 5
KNOWN_ACCESSIONS = (
    "select accession from stored.named_samples union select accession from stored.named_plots "
    "union select unnest([accession, female, male]) as accession from passports "
    "except select null order by 1"
)


def resolve_options(project: Project, analysis: str, given: Given, connection: Connection | None) -> Any:
    """Return the options. Precedence: arguments, the study's entry of that name, the section, defaults.

    Without a connection, options that hold accession names or come from queries are left out.
    """
    given = {name: value for name, value in given.items() if value is not None}
    lists = _recorded(project, analysis, given, connection) if connection else {}
    names = {option: _members(connection, value) for option, value in lists.items() if connection}
    name, entry = _entry_of(project, analysis, given)
    wanted = _without_lists(analysis, entry.queries).keys() - given.keys() if entry else ()
    chosen = _without_lists(analysis, _entry_options(entry, sorted(wanted), connection) | given)
    options = _built(project, analysis, chosen | names, analysis)
    if entry and wanted and options.name != name:
        raise InputError(f"{entry.where} would get its name from a query.", fix='Add name = "NAME".')
    return options


def _built(project: Project, analysis: str, chosen: Mapping[str, Any], where: str) -> Any:
    declared, section = find_analysis(analysis), _without_lists(analysis, project.analyses.get(analysis, {}))
    checked(declared.options, section, f"{project.root / SETTINGS}, [{analysis}]")
    implied = declared.implied.get(str({**section, **chosen}.get("name")), {})
    options: Any = build(declared.options, {**section, **implied, **chosen}, where)
    if not options.name.strip():
        raise UsageError(f"{where}{': ' if where else ''}the name is empty.")
    return options


def _without_lists(analysis: str, options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in name_options(analysis)}


def named_entries(project: Project, analysis: str) -> dict[str, Entry]:
    """Check an analysis's entries, and return them by the names of their results."""
    found: dict[str, Entry] = {}
    for entry in (entry for entry in project.entries if entry.analysis == analysis):
        try:
            known = _without_lists(analysis, entry.options) | dict.fromkeys(entry.queries)
            name = _built(project, analysis, known, "").name
        except UsageError as error:
            raise InputError(f"{entry.where}: {error.message}", fix=error.fix) from None
        for option in name_options(analysis):
            if not isinstance(entry.options.get(option, ""), str | list):
                raise InputError(f"{entry.where}: {option} must be a list's name, a file or a list of names.")
        if "name" in entry.queries:
            raise InputError(f"{entry.where}: the name cannot come from a query.")
        if analysis in DATASET_MAKERS and name == "default":
            raise InputError(f"{entry.where} must name the new dataset.", fix='Add into = "NAME".')
        if found.setdefault(name, entry) is not entry:
            fix = 'Give each a different name: name = "NAME".'
            raise InputError(f"{entry.where}: an earlier entry of {analysis} is named {name!r} too.", fix=fix)
    return found


def _entry_of(project: Project, analysis: str, given: Given) -> tuple[str, Entry | None]:
    """Return the name of the result that these arguments would make, and its entry if it has one."""
    entries, name = named_entries(project, analysis), str(given.get("name", "default"))
    if entries and ("name" not in given or name not in entries):
        with suppress(UsageError):
            name = _built(project, analysis, _without_lists(analysis, given), analysis).name
    return name, entries.get(name)


def _entry_options(
    entry: Entry | None, wanted: Iterable[str], connection: Connection | None
) -> dict[str, Any]:
    """Return an entry's options, with the answers to the queries of those that are wanted."""
    if entry is None:
        return {}
    found = dict(entry.options)
    kinds = {option.name: option.kind for option in options_of(find_analysis(entry.analysis).options)}
    for option in wanted:
        if connection and (query := entry.queries.get(option)):
            rows = answer(query, connection)
            if typing.get_origin(kinds[option]) is tuple:
                found[option] = [row for row in rows if row != ""]
            elif len(rows) > 1:
                problem = f"{option} takes one value, and the query of ${query.name} finds {len(rows):,}"
                raise InputError(f"{entry.where}: {problem}.", fix="End it with `limit 1`.")
            elif rows != [""]:
                found[option] = rows[0]
    return found


def followed_results(
    project: Project, analysis: str, given: Given, connection: Connection
) -> list[tuple[str, str]]:
    """Return the analysis and name of each result that a run takes as a list."""
    lists = [v for v in _recorded(project, analysis, given, connection).values() if isinstance(v, Mapping)]
    return [tuple(reference[RESULT]) for reference in lists if RESULT in reference]


def _recorded(project: Project, analysis: str, given: Given, connection: Connection) -> dict[str, Any]:
    wanted = [option for option in name_options(analysis) if given.get(option) is None]
    entry = _entry_options(_entry_of(project, analysis, given)[1], wanted, connection)
    from_file, recorded = project.analyses.get(analysis, {}) | entry, {}
    for option in name_options(analysis):
        if given.get(option) is not None:
            recorded[option] = given[option]
        elif from_file.get(option) is not None:
            recorded[option] = as_recorded(connection, from_file[option], project.root)
    return recorded


def recorded_paths(project: Project, analysis: str, given: Given) -> dict[str, str]:
    """Return the file arguments as paths that can be found again from any working folder."""
    files = [o.name for o in options_of(find_analysis(analysis).options) if InputFile in o.marks]
    return {o: source_name(project.root, Path(given[o]).expanduser()) for o in files if o in given}


def pinned_datasets(
    project: Project, analysis: str, given: Given, connection: Connection, inputs: RunInputs
) -> dict[str, str]:
    """Fix the datasets that an analysis reads and makes, so that later loads and settings change neither."""
    asked = resolve_options(project, analysis, given, connection).dataset
    dataset = inputs.get(Read("raw_calls", dataset=asked)).value.genotypes.dataset
    into = resolve_options(project, analysis, {**given, "dataset": dataset}, None).into
    if connection.execute("from datasets where dataset = ?", [into]).fetchall() and (
        into not in imputed_datasets(connection)
    ):
        raise DataError(f"The dataset {into!r} exists already.", fix="Give --into a new name.")
    return {"dataset": dataset, "into": into}


def name_options(analysis: str) -> list[str]:
    return [o.name for o in options_of(find_analysis(analysis).options) if NamesOrFile in o.marks]


def accession_names(connection: Connection, names: str | Path | Iterable[str]) -> list[str]:
    """Return the main names of the accessions in a named list, a file, or the given names."""
    return _members(connection, as_recorded(connection, names, Path()))


def as_recorded(connection: Connection, names: Any, folder: Path) -> dict[str, Any] | list[str]:
    """Return a reference to a named list, or else the names themselves, as a file may change later."""
    if isinstance(names, str | Path):
        query = "select distinct list, analysis, name from accession_lists left join runs using (run_id)"
        lists = {name: result for name, *result in connection.execute(query).fetchall()}
        path = folder / Path(names).expanduser()
        if names in lists and path.is_file():
            raise UsageError(f"{names} is both a list and a file.", fix=f"Rename the file, or use ./{names}")
        if names in lists:
            return {LIST: names} | ({RESULT: lists[names]} if lists[names][0] else {})
        if not path.exists():
            makers = [a for a, made in RESULT_LISTS.items() if made.stem == names]
            fix = f"Make it: warehouse run {makers[0]}" if makers else suggestion(str(names), lists, "lists")
            raise DataError(f"{names}: there is no such file or list.", fix=fix)
        from warehouse.loaders.shared.table.names import read_names

        names = read_names(path)
    if not hasattr(names, "__iter__") or not (texts := sorted(set(map(str, names)))):
        raise DataError("The list of accessions is empty.", fix="Give a file with one name per line.")
    return texts


def check_names(project: Project, analysis: str, given: Given, connection: Connection) -> None:
    for option, recorded in _recorded(project, analysis, given, connection).items():
        _check_known(connection, recorded, f"--{option.replace('_', '-')}")


def known_accession_names(connection: Connection, names: str | Path | Iterable[str]) -> list[str]:
    """As `accession_names`, for a command that needs them to be loaded."""
    recorded = as_recorded(connection, names, Path())
    _check_known(connection, recorded, "--accessions")
    return _members(connection, recorded)


def _check_known(connection: Connection, recorded: Mapping[str, Any] | Iterable[str], flag: str) -> None:
    """Refuse a name that nothing loaded has. A list may have such names, and says so when it is made."""
    if isinstance(recorded, Mapping):
        return
    known = [name for (name,) in connection.execute(KNOWN_ACCESSIONS).fetchall()]
    if unknown := sorted(set(_members(connection, recorded)) - set(known)):
        fixes = [f"{name}: {name_suggestion(name, known)}" for name in unknown[:MAX_NAMES_SUGGESTED]]
        problem = f"{flag} has {count(len(unknown), 'name')} that no loaded file has: {listing(unknown)}."
        raise DataError(problem, fix="\n".join([*fixes, "Correct or remove each, or load it as a synonym."]))


def list_note(connection: Connection, analysis: str, result: str) -> Note:
    """Say how to use a result as a list of accessions."""
    name = RESULT_LISTS[analysis].name_of(result)
    if connection.execute("from accession_lists where list = ? and run_id is null", [name]).fetchall():
        fix = "To use this result as a list, drop yours or run with another --name."
        return warning("result_list_hidden", f"--accessions {name} still means your own list. {fix}")
    return info("result_list", f"This result is also the list {name}, for --accessions.")


def _members(connection: Connection, recorded: Mapping[str, Any] | Iterable[str]) -> list[str]:
    if not isinstance(recorded, Mapping):
        main = dict(connection.execute("select synonym, accession from synonyms").fetchall())
        return sorted({main.get(name, name) for name in map(composed, recorded)})
    query = "select accession from accession_lists where list = ? and run_id is null"
    key, command = recorded[LIST], "list"
    if RESULT in recorded:  # read the result itself, because a user's list may have taken its name
        analysis, key = recorded[RESULT]
        made, command = RESULT_LISTS[analysis], f"run {analysis}"
        query = (
            f"select distinct coalesce(synonyms.accession, members.accession) from {made.view} as members "
            f"left join synonyms on members.accession = synonym where name = ? and {made.is_member}"
        )
    rows = connection.execute(query, [key])
    if not (names := sorted(name for (name,) in rows.fetchall())):
        fix = f"Make it again: warehouse {command}"
        raise DataError(f"The list {recorded[LIST]!r} has been dropped.", fix=fix)
    return names
