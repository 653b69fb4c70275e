"""Recognises a table with a row per trial."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.headers import WORDS, header_fields

TRIAL_FIELDS = {
    "trial": "trial studyname trialname env study experiment environment essai ensaio ensayo ambiente",
    "year": "year studyyear yr annee ano",
    "season": "season saison temporada",
    "location": "location locationname loc site station fieldlocation lieu localite localidade localidad",
    "design": "design studydesign designtype trialdesign experimentaldesign",
    "planting_date": " ".join(WORDS["planting_date"]),
    "harvest_date": " ".join(WORDS["harvest_date"]),
}


def detect(preview: Preview) -> str | None:
    fields = header_fields(preview.rows, TRIAL_FIELDS, "trial")
    return "trials" if fields.keys() & {"design", "planting_date", "harvest_date"} else None
