"""Fetches all of a study's units and observations, from whichever lists have them."""

from warehouse.errors import InputError, count, listing
from warehouse.loaders.brapi.client import Client
from warehouse.loaders.brapi.records import Record, items, text
from warehouse.loaders.brapi.session import NOT_OFFERED, Refused
from warehouse.loaders.brapi.variables import variable_id

UNIT_ID, OBSERVATION_ID = "observationUnitDbId", "observationDbId"


def fetch_study(client: Client, study_id: str) -> tuple[list[Record], list[Record]]:
    """Return a study's units and observations.

    Observations are read from within their units, as Breedbase's /observations omits every zero.
    /observations is read too if it may have more, and replaces the units if the server lacks those.
    """
    units = client.optional("observationunits", UNIT_ID, studyDbId=study_id)
    nested = _nested_observations(client, study_id, len(units)) if units else []
    # BMS repeats some observations in both lists, and counts the repeats in its total.
    total = client.total("observations", studyDbId=study_id) if nested else None
    listed = None
    if total is None or total > len(nested):
        listed = client.optional("observations", OBSERVATION_ID, studyDbId=study_id)
    if units is None:
        if listed is None:
            raise InputError(
                "the server offers neither /observationunits nor /observations.",
                fix="Check the address. From a server of genotypes, such as Gigwa, export a VCF.",
            )
        units = list({text(o, UNIT_ID): o for o in listed if text(o, UNIT_ID)}.values())
    observations = _combined(nested, listed or [])
    if lost := {text(o, UNIT_ID) for o in observations} - {text(unit, UNIT_ID) for unit in units} - {""}:
        problem = f"/observationunits lacks {count(len(lost), 'observed unit')}: {listing(sorted(lost))}."
        raise InputError(problem, fix="Try again; the study may have changed while it was being read.")
    if not all(map(variable_id, observations)):
        raise InputError("an observation names no variable.")
    return units, observations


def _nested_observations(client: Client, study_id: str, n_units: int) -> list[Record]:
    """Never request a page past the last unit, because Breedbase then searches its whole database."""
    try:
        units = client.records(
            "observationunits", UNIT_ID, n_units, studyDbId=study_id, includeObservations="true"
        )
    except Refused as error:
        if error.status in {400, *NOT_OFFERED}:
            return []
        raise
    return [
        observation | {UNIT_ID: text(unit, UNIT_ID)}
        for unit in units
        for observation in items(unit, "observations")
        # Breedbase gives a unit's observations of every study that the unit belongs to.
        if isinstance(observation, dict) and text(observation, "studyDbId") in ("", study_id)
    ]


def _combined(nested: list[Record], listed: list[Record]) -> list[Record]:
    """Return each observation once. Without ids, the two lists cannot be matched, so the longer is used."""
    by_id = {text(observation, OBSERVATION_ID): observation for observation in (*nested, *listed)}
    return max(listed, nested, key=len) if "" in by_id else list(by_id.values())
