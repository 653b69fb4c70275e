"""Recognises a passport table."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.table.descriptors import MARKS, descriptor_header


def detect(preview: Preview) -> str | None:
    return "passports" if MARKS.intersection(map(key, descriptor_header(preview.rows))) else None
