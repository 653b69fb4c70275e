"""Averages the plants whose plot is unknown, and keeps the mean as an attribute of their entry's plots.

BMS gives only a plant's entry. Assigning the plant to one of the entry's plots could put it in the wrong
block, so the mean is an attribute, which no model fits.
"""

import re
from collections import defaultdict
from statistics import fmean

from warehouse.loaders.brapi.records import Record, Row, text
from warehouse.loaders.brapi.variables import variable_id


def average_by_entry(
    plants: dict[str, Row], observations: list[Record], traits: dict[str, Row], decimal: str
) -> tuple[dict[tuple[str, str], Row], list[Record]]:
    """Return the attributes of each germplasm and treatment, and the observations that were not averaged."""
    number = re.compile(rf"[-+]?[0-9]+({re.escape(decimal)}[0-9]+)?")
    values, others = defaultdict(list), []
    for observation in observations:
        plant, value = plants.get(text(observation, "observationUnitDbId")), text(observation, "value")
        trait = traits[variable_id(observation)]
        if plant and trait["type"] != "categorical" and number.fullmatch(value):
            values[entry_of(plant), trait["trait"]].append(float(value.replace(decimal, ".")))
        else:
            others.append(observation)
    means: dict[tuple[str, str], Row] = defaultdict(dict)
    for (entry, name), numbers in values.items():
        means[entry][f"{name} (entry mean)"] = f"{fmean(numbers):.10g}"
    return dict(means), others


def entry_of(row: Row) -> tuple[str, str]:
    return row["germplasmName"], row["treatment"]
