"""Selects a server's studies, and converts a study to a long table."""

import re
from collections import Counter, defaultdict

from warehouse.errors import InputError, WarehouseError, count, suggestion
from warehouse.loaders.brapi.client import Client
from warehouse.loaders.brapi.records import Record, Row, items, text
from warehouse.loaders.brapi.variables import heading, is_number, variable_id
from warehouse.notes import Note, warning

COLUMNS = (
    *("studyName", "studyYear", "locationName", "plantingDate", "observationUnitDbId", "observationUnitName"),
    *("observationLevel", "germplasmName", "replicate", "blockNumber", "rowNumber", "colNumber", "entryType"),
    *("treatment", "observationVariableName", "value", "observationTimeStamp"),
)
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def choose_studies(client: Client, failures: list[WarehouseError]) -> list[Record]:
    """Return the studies that pass all filters. A name that matches nothing is a failure."""
    server = client.server
    if server.programs:
        programs = client.optional("programs", "programDbId")
        chosen = _named(programs, "program", server.programs, failures)
        ids = [text(program, "programDbId") for program in chosen]
        studies = [s for key in ids for s in client.records("studies", "studyDbId", programDbId=key)]
    elif server.studies and not server.trials:
        return _named(client.optional("studies", "studyDbId"), "study", server.studies, failures)
    else:
        studies = client.records("studies", "studyDbId")
    studies = list({text(study, "studyDbId"): study for study in studies}.values())
    for kind, wanted in (("trial", server.trials), ("study", server.studies)):
        studies = _named(studies, kind, wanted, failures) if wanted else studies
    return studies


def _named(
    records: list[Record] | None, kind: str, wanted: tuple[str, ...], failures: list[WarehouseError]
) -> list[Record]:
    """Select by id, or else by name. If the server has no list, the names are treated as ids."""
    if records is None:
        return [{f"{kind}DbId": name} for name in wanted]
    chosen = []
    for name in wanted:
        found = [r for r in records if text(r, f"{kind}DbId") == name]
        found = found or [r for r in records if text(r, f"{kind}Name").casefold() == name.casefold()]
        if not found:
            known = filter(None, (text(record, f"{kind}Name") for record in records))
            failures.append(InputError(f"there is no {kind} {name!r}.", fix=suggestion(name, known, "names")))
        chosen += [record for record in found if record not in chosen]
    return chosen


def describe_study(study: Record, seasons: dict[str, str], records: list[Record]) -> Row:
    """Return the columns that describe a study. Missing fields come from its units and observations."""

    def first(*keys: str) -> str:
        found = (text(study, k) or min(filter(None, (text(r, k) for r in records)), default="") for k in keys)
        return next(filter(None, found), "")

    start = re.match(r"\d{4}-\d\d-\d\d", text(study, "startDate"))
    stated = [seasons.get(text(s)) or text(s, "year") or text(s) for s in items(study, "seasons")]
    observed = (text(s, "year") or text(s, "seasonName") for r in records for s in items(r, "season"))
    years = (YEAR.findall(" ".join(labels)) for labels in (stated, observed, [text(study, "startDate")]))
    return {
        "studyName": first("studyName", "studyDbId"),
        "studyYear": min(next(filter(None, years), [""])),
        "locationName": first("locationName", "studyLocation"),
        "plantingDate": start[0] if start else "",
    }


def long_table(
    described: dict[str, Row], observations: list[Record], traits: dict[str, Row], notes: list[Note]
) -> list[Row]:
    """Return a row per observation, and one per plot that has none.

    Words among a numeric variable's values become a categorical trait, which is added to `traits`.
    """
    rows, words, n_unplaced = [], Counter[str](), 0
    for observation in observations:
        unit, key = described.get(text(observation, "observationUnitDbId")), variable_id(observation)
        value = text(observation, "value")
        if unit is None:
            n_unplaced += 1
            continue
        trait = traits[key]
        if trait["type"] != "categorical" and not is_number(value):
            words[trait["trait"]] += 1
            trait = traits[f"{key} text"] = {"trait": f"{trait['trait']} (text)", "type": "categorical"}
        moment = text(observation, "observationTimeStamp")
        rows.append(
            unit | {"observationVariableName": heading(trait), "value": value, "observationTimeStamp": moment}
        )
    for name, n in sorted(words.items()):
        problem = f"{name} is not a number in {count(n, 'observation')}, kept as the trait '{name} (text)'."
        notes.append(warning("brapi_words", problem))
    if n_unplaced:
        problem = (
            f"Left out {count(n_unplaced, 'observation')} of units that have no germplasm or known plot."
        )
        notes.append(warning("brapi_left_out", problem))
    rows = _joined_repeats(rows)
    measured = {row["observationUnitDbId"] for row in rows}
    plots = {
        row["observationUnitDbId"]: row for row in described.values() if row["observationLevel"] == "plot"
    }
    rows += [row for key, row in plots.items() if key not in measured]
    return sorted(rows, key=lambda row: [row.get(column, "") for column in COLUMNS])


def columns_of(rows: list[Row]) -> list[str]:
    """Return a snapshot's columns: the usual ones, then further attributes of plots."""
    return [*COLUMNS, *sorted(set[str]().union(*rows) - set(COLUMNS))]


def _joined_repeats(rows: list[Row]) -> list[Row]:
    """Join the values that have the same timestamp with bars, as Breedbase's downloads do."""
    alike = defaultdict(list)
    for row in rows:
        moment = row["observationUnitDbId"], row["observationVariableName"], row["observationTimeStamp"]
        alike[moment].append(row)
    return [same[0] | {"value": "|".join(sorted(row["value"] for row in same))} for same in alike.values()]
