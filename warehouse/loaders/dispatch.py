"""Passes a file to the `store.py` of its kind, with the names in its options normalized."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from warehouse.loaders import KINDS, NAMING_OPTIONS, Request, import_part, kind_of
from warehouse.notes import Note, warning
from warehouse.schema.table_options import TableOptions
from warehouse.store.draft import Draft
from warehouse.text.spelling import composed


def store_by_kind(draft: Draft, load_id: int, path: Path, options: Any, request: Request) -> list[Note]:
    """Store the file's rows, and return notes that describe them."""
    kind = kind_of(request.format)
    store_file: Callable[..., list[Note]] = import_part(kind, "store").store_file
    if not isinstance(options, TableOptions):
        return store_file(draft, load_id, path, options, request)
    names = {name: _composed(getattr(options, name)) for name in NAMING_OPTIONS}
    notes = store_file(draft, load_id, path, dataclasses.replace(options, **names), request)
    return notes + [
        warning("option_not_used", f"--{name} does not apply to a file of {kind}, and was not used.")
        for name in NAMING_OPTIONS
        if getattr(options, name) and name not in KINDS[kind].uses
    ]


def _composed(names: dict[str, str] | tuple[str, ...]) -> Any:
    if isinstance(names, dict):
        return {composed(key): composed(value) for key, value in names.items()}
    return tuple(map(composed, names))
