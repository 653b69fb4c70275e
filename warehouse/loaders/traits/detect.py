"""Recognises a trait dictionary."""

from pathlib import Path

from warehouse.loaders import Preview
from warehouse.loaders.shared.headers import header_fields, key
from warehouse.loaders.shared.paths import plain_name

# For each field, its usual names, the best first.
TRAIT_FIELDS = {
    "trait": "trait traitname observationvariablename variablename variable name",
    "type": "type traittype datatype scaletype scaleclass format",
    "unit": "unit units",
    "ontology_id": "ontologyid ontology variableid coid",
    "min_value": "min minvalue minimum lowerlimit validmin",
    "max_value": "max maxvalue maximum upperlimit validmax",
    "better": "better direction betterdirection",
    "levels": "levels categories",
}


def is_trait_table(path: Path, rows: list[list[str]]) -> bool:
    if plain_name(path).suffix.lower() == ".trt":
        return True
    fields = header_fields(rows, TRAIT_FIELDS, "trait")
    # Passports have a name and a type, too.
    return len(fields) > 1 and (key(fields["trait"]) != "name" or bool(fields.keys() - {"trait", "type"}))


def detect(preview: Preview) -> str | None:
    return "traits" if is_trait_table(preview.path, preview.rows) else None
