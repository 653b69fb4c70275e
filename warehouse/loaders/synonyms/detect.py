"""Recognises a table of synonyms."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.table.descriptors import descriptor_header
from warehouse.loaders.shared.table.names import SYNONYM_NAME, names_accessions


def detect(preview: Preview) -> str | None:
    header = descriptor_header(preview.rows)
    has_synonyms = any(SYNONYM_NAME.fullmatch(key(name)) for name in header)
    return "synonyms" if has_synonyms and names_accessions(header) else None
