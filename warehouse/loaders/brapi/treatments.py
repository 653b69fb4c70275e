"""Reads the treatments of observation units, which Breedbase also sends as observed variables."""

import re
from collections import defaultdict

from warehouse.loaders.brapi.records import Record, Row, items, text
from warehouse.loaders.shared.table.roles import is_treatment

BREEDBASE_FACTOR = re.compile(r"(.+\|\w*TREATMENT\w*:\d+) \| value = (.*)", re.DOTALL)


def separate_treatments(units: list[Record], observations: list[Record]) -> tuple[list[Record], list[Record]]:
    """Return the units with the treatments that came as observations, and the remaining observations."""
    given, measured = defaultdict(list), []
    for observation in observations:
        if is_treatment(name := text(observation, "observationVariableName")):
            treatment = {"factor": name, "modality": text(observation, "value")}
            given[text(observation, "observationUnitDbId")].append(treatment)
        else:
            measured.append(observation)
    treated = [
        unit | {"treatments": [*items(unit, "treatments"), *given[text(unit, "observationUnitDbId")]]}
        for unit in units
    ]
    return treated, measured


def treatment_columns(unit: Record) -> Row:
    """Return `treatment`, which names all of a unit's treatments, and the columns of a Breedbase download."""
    levels = defaultdict(set)
    for treatment in items(unit, "treatments"):
        factor, modality = text(treatment, "factor"), text(treatment, "modality")
        if match := BREEDBASE_FACTOR.fullmatch(factor):  # its modality is the factor's description
            factor, modality = match[1], match[2].strip()
        if modality or not is_treatment(factor):
            levels[factor].add(modality)
    labels = (
        ": ".join(filter(None, (factor.rpartition("|")[0] if is_treatment(factor) else factor, level)))
        for factor in levels
        for level in levels[factor]
    )
    columns = {factor: "|".join(sorted(levels[factor])) for factor in levels if is_treatment(factor)}
    return columns | {"treatment": "; ".join(sorted(filter(None, labels)))}
