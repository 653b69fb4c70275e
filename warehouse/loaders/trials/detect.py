"""Recognises a table with a row per trial."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.headers import header_fields

TRIAL_FIELDS = {
    "trial": "trial studyname trialname env study experiment environment",
    "year": "year studyyear yr",
    "season": "season",
    "location": "location locationname loc site station",
    "design": "design studydesign designtype trialdesign experimentaldesign",
    "planting_date": "plantingdate sowingdate planted sown dateplanted datesown",
    "harvest_date": "harvestdate harvested dateharvested",
}


def detect(preview: Preview) -> str | None:
    fields = header_fields(preview.rows, TRIAL_FIELDS, "trial")
    return "trials" if fields.keys() & {"design", "planting_date", "harvest_date"} else None
