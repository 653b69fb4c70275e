"""Turns germplasm records into the rows of an MCPD passport table."""

from warehouse.loaders.brapi.records import Record, Row, items, text
from warehouse.loaders.synonyms.parse import as_cell

MCPD = {
    "ACCENUMB": "accessionNumber",
    "PUID": "germplasmPUI",
    "INSTCODE": "instituteCode",
    "GENUS": "genus",
    "SPECIES": "species",
    "ORIGCTY": "countryOfOriginCode",
    "SAMPSTAT": "biologicalStatusOfAccessionCode",
    "ANCEST": "pedigree",
}
COLUMNS = ("accession", *list(MCPD)[:-1], "DECLATITUDE", "DECLONGITUDE", "ANCEST", "synonyms")
UNKNOWN = {"SAMPSTAT": "0", "ANCEST": "NA/NA"}  # as Breedbase writes it


def passport(germplasm: Record) -> Row:
    name = text(germplasm, "germplasmName")
    row = {column: text(germplasm, key) for column, key in MCPD.items()}
    row = {column: value for column, value in row.items() if value != UNKNOWN.get(column)}
    for origin in items(germplasm, "germplasmOrigin"):
        point = [text(number) for number in items(origin, "coordinates", "geometry", "coordinates")]
        if len(point) >= 2 and all(point[:2]):
            row |= {"DECLONGITUDE": point[0], "DECLATITUDE": point[1]}  # GeoJSON's order
            break
    synonyms = {text(item, "synonym") or text(item) for item in items(germplasm, "synonyms")}
    return row | {"accession": name, "synonyms": ";".join(map(as_cell, sorted(synonyms - {"", name})))}
