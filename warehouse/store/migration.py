"""Brings the records of runs from formats 1 and 2 to the present format. All knowledge of those is here.

They kept notes and the names of inputs as English sentences, and had no entry for a filter that was added
later. No result becomes stale through the migration. Format 3 only lacks columns, which read as null.
"""

import hashlib
import json
import re
from contextlib import suppress
from types import SimpleNamespace
from typing import cast

import polars as pl

from warehouse.analytics.results import RESULTS
from warehouse.errors import DataError
from warehouse.notes import Level, Note, notes_to_json
from warehouse.schema.input_keys import InputKey
from warehouse.schema.settings import Filters
from warehouse.store.catalog import Connection
from warehouse.store.dataset_inputs import genotypes_input
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame
from warehouse.store.provenance import as_json

NOTE = re.compile(
    r"(?:From (?P<source>\w+(?: of (?P<trait>.+?))?(?: \(.+?\))?): (?=Warning|Limited))?"
    r"(?P<warning>Warning: )?(?P<text>.*)",
    re.DOTALL,
)
NAMED_INPUTS = {"the list ": "list", "the imputation ": "dataset", "what ": "failure"}
FILTERS_OF_FORMAT_2 = ("min_reproducibility", "mapped_only")  # were left out of fingerprints while off


def migrate(draft: Draft) -> None:
    runs = frame(draft.connection, "from stored.runs order by run_id")
    if runs.is_empty():
        return
    names = set(runs["name"])
    fingerprints = _new_fingerprints(draft.connection, set(runs["filters"]))
    records = runs.to_dicts()
    for record in records:
        inputs = json.loads(record["inputs"]).items()
        keyed = {input_key(text, names).encode(): fingerprints.get(old, old) for text, old in inputs}
        record["inputs"] = as_json(keyed)
        record["note_records"] = notes_to_json(map(parse_note, record["notes"]))
        record["filters"] = as_json(vars(Filters(**json.loads(record["filters"]))))
    draft.replace_rows("runs", pl.DataFrame(records, schema=runs.schema))


def parse_note(sentence: str) -> Note:
    """Notes that differ only in their numbers and trait get the same code."""
    match = NOTE.fullmatch(sentence)
    assert match
    text = match["text"]
    level: Level = "warning" if match["warning"] else "scope" if text.startswith("Limited") else "info"
    pattern = re.sub(r"\d[\d,.]*", "", text.replace(match["trait"] or "", ""))
    code = f"migrated_{hashlib.sha256(pattern.encode()).hexdigest()[:8]}"
    return Note(level, code, text, match["source"] or "")


def input_key(text: str, result_names: set[str]) -> InputKey:
    """Read such as "blups of yield (paper)", where the trait itself may end in brackets."""
    for start, view in NAMED_INPUTS.items():
        if text.startswith(start):
            return InputKey(view, text.removeprefix(start).removesuffix(" failed on"))
    view, _, rest = text.partition(" ")
    if view == "file" or rest.startswith("("):
        return InputKey(view, name=rest[1:-1])
    endings = (name for name in result_names if view in RESULTS and rest.endswith(f" ({name})"))
    name = max(endings, key=len, default="")
    return InputKey(view, rest.removeprefix("of ").removesuffix(f" ({name})" if name else ""), name)


def _new_fingerprints(connection: Connection, recorded_filters: set[str]) -> dict[str, str]:
    """Map the fingerprints that the loaded genotypes had under these filters to those they have now."""
    fingerprints = {}
    for (dataset,) in connection.execute("select dataset from datasets").fetchall():
        for filters in {Filters(**json.loads(text)) for text in recorded_filters}:
            counted = {k: v for k, v in vars(filters).items() if v or k not in FILTERS_OF_FORMAT_2}
            with suppress(DataError):
                old = genotypes_input(connection, cast(Filters, SimpleNamespace(**counted)), dataset)
                fingerprints[old.fingerprint] = genotypes_input(connection, filters, dataset).fingerprint
    return fingerprints
