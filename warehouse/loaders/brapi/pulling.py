"""Pulls one server: its studies one by one, with the variables and germplasm that they use."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from warehouse.errors import InputError, StoreError, WarehouseError, listing
from warehouse.execution.progress import Listener
from warehouse.loaders.brapi import germplasm, plant_means, snapshots, studies, variables
from warehouse.loaders.brapi.client import Client
from warehouse.loaders.brapi.observations import fetch_study
from warehouse.loaders.brapi.records import Record, Row, text
from warehouse.loaders.brapi.session import Refused, Unavailable
from warehouse.loaders.brapi.treatments import separate_treatments
from warehouse.loaders.brapi.units import describe_units
from warehouse.loaders.shared.table.roles import is_treatment
from warehouse.notes import Note, warning
from warehouse.schema.server import PASSPORTS, STUDIES, TRAITS, Server

DICTIONARY, PASSPORT_TABLE = f"{TRAITS}/variables.csv", f"{PASSPORTS}/germplasm.csv"


@dataclass(frozen=True)
class Pull:
    """The state that all studies of a pull share. Traits and passports start from the stored ones."""

    client: Client
    folder: Path
    listener: Listener
    variables: dict[str, Record] | None  # None if they must be asked for by study
    seasons: dict[str, str]
    traits: dict[str, Row]
    passports: dict[str, Row]


def pull_server(server: Server, folder: Path, listener: Listener) -> list[WarehouseError]:
    failures: list[WarehouseError] = []
    with _collect_failures(failures), closing(Client(server, listener)) as client:
        chosen = studies.choose_studies(client, failures)
        if not chosen and not failures:
            raise InputError("the server lists no study.", fix="Check the user's rights and the filters.")
        if chosen:
            _pull_studies(_start(client, folder, listener), chosen, failures)
    return [_with_prefix(error, f"BrAPI source {server.name}") for error in failures]


@contextmanager
def _collect_failures(failures: list[WarehouseError], where: str = "") -> Iterator[None]:
    try:
        yield
    except WarehouseError as error:
        failures.append(_with_prefix(error, where) if where else error)
    except OSError as error:
        problem = f"{error.filename or 'a snapshot'}: {error.strerror or error}."
        failures.append(StoreError(problem, fix="Check the path, its permissions and the free space."))


def _with_prefix(error: WarehouseError, where: str) -> WarehouseError:
    return type(error)(f"{where}: {error.message}", fix=error.fix)


def _start(client: Client, folder: Path, listener: Listener) -> Pull:
    stored = snapshots.read(folder / DICTIONARY)
    traits = {r["trait"]: r for r in stored if "trait" in r and not is_treatment(variables.heading(r))}
    passports = {row.get("accession", ""): row for row in snapshots.read(folder / PASSPORT_TABLE)}
    # A failure here ends the pull: without these lists, traits and trials could get other names.
    try:
        by_id = _list_variables(client)
    except Refused as error:
        if error.status != 403:
            raise
        by_id = None  # BMS may let a restricted user list variables only by study
    seasons = client.optional("seasons", "seasonDbId") or []
    years = {text(season, "seasonDbId"): text(season, "year") for season in seasons}
    return Pull(client, folder, listener, by_id, years, traits, passports)


def _list_variables(client: Client, **filters: str) -> dict[str, Record]:
    listed = client.optional("variables", "observationVariableDbId", **filters) or []
    return {variables.variable_id(variable): variable for variable in listed}


def _pull_studies(pull: Pull, chosen: list[Record], failures: list[WarehouseError]) -> None:
    task = f"Pulling from {pull.client.server.name}"
    for index, study in enumerate(sorted(chosen, key=lambda study: text(study, "studyDbId"))):
        pull.listener.progress(task, index / len(chosen))
        with _collect_failures(failures, f"study {text(study, 'studyName') or text(study, 'studyDbId')}"):
            _pull_study(pull, study)
        if failures and isinstance(failures[-1], Unavailable):
            break
    pull.listener.progress(task, 1)
    if pull.passports:
        rows = (row for _, row in sorted(pull.passports.items()))
        snapshots.write(pull.folder / PASSPORT_TABLE, germplasm.COLUMNS, rows)
    current = {snapshots.file_name(text(study, "studyDbId")) for study in chosen}
    stored = {path.name for path in (pull.folder / STUDIES).glob("*.csv")}
    if gone := sorted(stored - current):
        problem = f"BrAPI source {pull.client.server.name} no longer lists the studies of {listing(gone)}"
        pull.listener.report([warning("brapi_study_gone", f"{problem}. Their data is kept.")])


def _pull_study(pull: Pull, study: Record) -> None:
    study_id, server = text(study, "studyDbId"), pull.client.server
    if not study_id:
        raise InputError("it has no studyDbId.")
    units, observations = separate_treatments(*fetch_study(pull.client, study_id))
    layout = describe_units(units, study_id)
    observations = [o for o in observations if text(o, "observationUnitDbId") not in layout.computed]
    observations = [o for o in observations if not variables.is_missing(text(o, "value"), server)]
    study_columns = studies.describe_study(study, pull.seasons, [*units, *observations])
    listed = _list_variables(pull.client, studyDbId=study_id) if pull.variables is None else pull.variables
    traits = variables.describe_variables(listed, observations, pull.traits, server)
    means, of_plots = plant_means.average_by_entry(
        layout.unplaced_plants, observations, traits, server.decimal or "."
    )
    notes: list[Note] = []
    if means:
        names = listing(sorted(set[str]().union(*means.values())))
        problem = f"The server does not say which plot a plant is in. Kept as plot attributes: {names}."
        notes.append(warning("brapi_entry_means", problem))
    rows = [
        study_columns | row | means.get(plant_means.entry_of(row), {})
        for row in studies.long_table(layout.rows, of_plots, traits, notes)
    ]
    for row in rows:
        row["observationUnitDbId"] = (server.id_prefix or "") + row["observationUnitDbId"]
    path = pull.folder / STUDIES / snapshots.file_name(study_id)
    snapshots.check_no_loss(path, rows, len(observations) - len(of_plots))
    if used := {row["observationVariableName"] for row in rows if row.get("value")}:
        # Write the dictionary first, because a study with words among its values needs it to load.
        _write_dictionary(pull, (t for t in traits.values() if variables.heading(t) in used), bool(listed))
    # A study that has no values is written only to replace an earlier snapshot.
    is_kept = bool(rows) and bool(used or means or path.exists())
    if (not is_kept or snapshots.write(path, studies.columns_of(rows), rows)) and notes:
        pull.listener.report(notes, f"BrAPI source {server.name}, study {study_columns['studyName']}:")
    if is_kept:
        _add_passports(pull, study_id, {row["germplasmName"] for row in rows})


def _add_passports(pull: Pull, study_id: str, names: set[str]) -> None:
    found = pull.client.optional("germplasm", "germplasmDbId", studyDbId=study_id) or []
    found.sort(key=lambda record: text(record, "germplasmDbId"))
    passports = (row for row in map(germplasm.passport, found) if row["accession"] in names)
    pull.passports.update((row["accession"], row) for row in passports)


def _write_dictionary(pull: Pull, traits: Iterable[Row], are_described: bool) -> None:
    """Add a study's traits. If the server does not describe them, keep their stored units and ranges."""
    for trait in traits:
        name, ontology_id = trait["trait"], trait.get("ontology_id")
        stored = pull.traits.get(name, {})
        for other, row in list(pull.traits.items()):
            if other.casefold() == name.casefold() or (ontology_id and row.get("ontology_id") == ontology_id):
                del pull.traits[other]  # the server has renamed it
        pull.traits[name] = trait if are_described else trait | stored | {"type": trait["type"]}
    snapshots.write(pull.folder / DICTIONARY, variables.COLUMNS, (r for _, r in sorted(pull.traits.items())))
