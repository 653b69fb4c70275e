"""Turns observation variables into the rows of a trait dictionary."""

import re
from collections import defaultdict

from warehouse.loaders.brapi.records import Record, Row, field, items, text
from warehouse.loaders.shared.table.values import DOTTED_DATE, LOOKS_NUMERIC, MISSING_CODES
from warehouse.schema.server import Server

COLUMNS = ("trait", "type", "unit", "ontology_id", "min", "max", "levels")
ONTOLOGY_ID = r"[A-Za-z][\w.]*:\d+"
# Breedbase calls every variable without a format Text, so that type is ignored.
TYPES = {
    "numerical": "numeric",
    "duration": "numeric",
    "ordinal": "ordinal",
    "nominal": "categorical",
    "code": "categorical",
    "date": "categorical",
}


def variable_id(record: Record) -> str:
    return text(record, "observationVariableDbId") or text(record, "observationVariableName")


def heading(trait: Row) -> str:
    return "|".join(filter(None, (trait["trait"], trait.get("ontology_id"))))


def is_number(value: str) -> bool:
    return bool(re.match(LOOKS_NUMERIC, value)) and not re.match(DOTTED_DATE, value)


def is_missing(value: str, server: Server) -> bool:
    return value.casefold() in ("", *MISSING_CODES, *map(str.casefold, server.missing))


def describe_variables(
    listed: dict[str, Record], observations: list[Record], stored: dict[str, Row], server: Server
) -> dict[str, Row]:
    """Return the dictionary's row for each variable that was observed, by id."""
    values, variables = defaultdict(list), dict(listed)
    for observation in observations:
        variables.setdefault(variable_id(observation), observation)
        if not is_missing(value := text(observation, "value"), server):
            values[variable_id(observation)].append(value)
    names = {key: _name(variable) for key, variable in variables.items()}
    ids_by_label = defaultdict(set)
    for key, (label, ontology_id) in names.items():
        ids_by_label[label.casefold()].add(ontology_id or key)
    traits = {}
    for key, found in values.items():
        label, ontology_id = names[key]
        spellings = {label.casefold(), ontology_id.casefold(), key.casefold()}
        if len(ids_by_label[label.casefold()]) > 1:  # such as height in cm and in m
            label = f"{label} ({ontology_id or key})"
        scale = field(variables[key], "scale")
        kind = TYPES.get(text(scale, "dataType").lower()) or stored.get(label, {}).get("type")
        if spellings & set(map(str.casefold, server.numeric)):
            kind = "numeric"
        elif spellings & set(map(str.casefold, server.categorical)):
            kind = "categorical"
        elif not kind:
            kind = "numeric" if 2 * sum(map(is_number, found)) > len(found) else "categorical"
        traits[key] = {"trait": label, "ontology_id": ontology_id} | _scale(scale, kind, found)
    return traits


def _name(variable: Record) -> tuple[str, str]:
    """Return a variable's name and ontology id. Breedbase joins the two with a bar."""
    name = " ".join((text(variable, "observationVariableName") or variable_id(variable)).split())
    if match := re.fullmatch(rf"(.+)\|({ONTOLOGY_ID})", name):
        return match[1].strip(), match[2]
    ids = (variable_id(variable), text(variable, "observationVariablePUI").rpartition("/")[2])
    return name, next((key for key in ids if re.fullmatch(ONTOLOGY_ID, key)), "")


def _scale(scale: Record | None, kind: str, values: list[str]) -> Row:
    valid = field(scale, "validValues")
    levels = [text(c, "value") or text(c, "label") or text(c) for c in items(valid, "categories")]
    levels = list(dict.fromkeys(filter(None, levels)))
    has_words = not all(map(is_number, levels)) if levels else 2 * sum(map(is_number, values)) <= len(values)
    if kind == "categorical" or (kind == "ordinal" and has_words):
        are_plain = len(set(map(str.lower, levels))) == len(levels) > 1 and ";" not in "".join(levels)
        return {"type": "categorical", "levels": ";".join(levels) if are_plain else ""}
    row = {"type": kind, "unit": text(scale, "units")}
    for column, key in (("min", "minimumValue"), ("max", "maximumValue")):
        limit = text(valid, key) or text(valid, column)
        row[column] = limit if re.fullmatch(r"-?\d+(\.\d+)?", limit) else ""
    if row["min"] and row["max"] and float(row["min"]) >= float(row["max"]):  # 0 to 0 stands for no range
        row["min"] = row["max"] = ""
    return row | {"levels": ";".join(levels) if kind == "ordinal" else ""}
