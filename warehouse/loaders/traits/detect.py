"""Recognises a trait dictionary."""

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
    "formula": "formula",
}


def detect(preview: Preview) -> str | None:
    if plain_name(preview.path).suffix.lower() == ".trt":
        return "traits"
    fields = header_fields(preview.rows, TRAIT_FIELDS, "trait")
    # Passports have a name and a type, too.
    is_dictionary = len(fields) > 1 and (key(fields["trait"]) != "name" or fields.keys() - {"trait", "type"})
    return "traits" if is_dictionary else None
