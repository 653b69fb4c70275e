"""Recognises cumulative exports, which hold all data recorded so far, and finds when each was made."""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path

from warehouse.loaders.shared.paths import plain_name
from warehouse.loaders.shared.table.roles import is_breedbase, is_field_book
from warehouse.loaders.shared.table.sheet import Sheet

BREEDBASE, DECLARED = "breedbase", "declared"
DATABASE_FORM, TABLE_FORM = "field book database", "field book table"
FIELD_BOOK = (DATABASE_FORM, TABLE_FORM)
FIELD_BOOK_NAME = re.compile(
    r"\d{4}(?:-\d\d){2}[-_](?:\d\d-){2}\d\d_(.+?)(?:_(?:table|database))?(?: ?\(\d+\))?"
)
STAMP = re.compile(
    r"(?<!\d)(20\d\d)-?([01]\d)-?([0-3]\d)(?:[-_T ]([0-2]\d)[-:]?([0-5]\d)[-:]?([0-5]\d))?(?!\d)"
)


@dataclass(frozen=True)
class Export:
    origin: str
    field: str | None = None  # Field Book's name for the trial
    exported_at: datetime.datetime | None = None


def field_name(path: Path) -> str | None:
    """Return the field's name from the file name of a Field Book export, which starts with the time."""
    match = FIELD_BOOK_NAME.fullmatch(plain_name(path).stem)
    return match[1] if match else None


def export_of(sheet: Sheet, is_declared: bool) -> Export | None:
    names, field = sheet.cells.columns, field_name(sheet.path)
    stamp = _parse_time(sheet.title.partition("Date of Download:")[2][:25]) or _parse_time(sheet.path.name)
    if field and stamp and 0 < stamp.hour < 6:  # the name may use a 12-hour clock
        stamp += datetime.timedelta(hours=12)
    if is_declared:
        return Export(DECLARED, field, stamp)
    if is_field_book(names):
        return Export(DATABASE_FORM, field, stamp)
    if is_breedbase(names) and not field:
        return Export(BREEDBASE, None, stamp)
    return Export(TABLE_FORM, field, stamp) if field else None


def _parse_time(text: str) -> datetime.datetime | None:
    match = STAMP.search(text)
    try:
        return datetime.datetime.fromisoformat("{}{}{}T{}{}{}".format(*match.groups("00"))) if match else None
    except ValueError:
        return None
