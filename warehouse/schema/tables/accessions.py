"""The synonyms and passports of accessions."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class Synonym(Loaded):
    """One row per other name of an accession."""

    synonym: Annotated[str, "The other name."]
    accession: Annotated[str, "Name of the accession: a clone, line or variety."]


class PassportEntry(Loaded):
    """One row per load and accession in a passport table."""

    accession: Annotated[str, "Name of the accession: a clone, line or variety."]
    line: Annotated[int, "The first line of the file that lists the accession."]


class PassportValue(Loaded):
    """One row per filled cell of a passport table, and per field of `passports` derived from its cells."""

    accession: Annotated[str, "Name of the accession: a clone, line or variety."]
    attribute: Annotated[str, "The column's name."]
    value: Annotated[str, "The cell, as text."]


class ParentLink:
    """One row per offspring and known parent, by the passports and synonyms. A selfed one has two rows."""

    offspring: Annotated[str, "An accession, under its main name, or an unnamed cross."]
    parent: Annotated[str, "Its parent, which may also be an unnamed cross."]
    is_unnamed: Annotated[bool, "Whether the offspring is an unnamed cross, such as A/B in A/B//C."]


TABLES: dict[str, type] = {
    "synonyms": Synonym,
    "passport_entries": PassportEntry,
    "passport_values": PassportValue,
    "parent_links": ParentLink,
}
