"""Recognises a table with a row per trial."""

from pathlib import Path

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


def is_trial_table(path: Path, rows: list[list[str]]) -> bool:
    return bool(
        header_fields(rows, TRIAL_FIELDS, "trial").keys() & {"design", "planting_date", "harvest_date"}
    )


def detect(preview: Preview) -> str | None:
    return "trials" if is_trial_table(preview.path, preview.rows) else None
