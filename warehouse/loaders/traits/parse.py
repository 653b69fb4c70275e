"""Reads a trait dictionary: a table with a row per trait, or Field Book's .trt file."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from warehouse.errors import InputError, listing
from warehouse.loaders.shared.headers import find_fields, key
from warehouse.loaders.shared.limits import in_units, past_limit
from warehouse.loaders.shared.table.design import SUMMARY_ROW
from warehouse.loaders.shared.table.mapping import read_fields
from warehouse.loaders.shared.table.roles import ONTOLOGY_TRAIT
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import parse_numbers, without_missing
from warehouse.loaders.shared.text import open_text
from warehouse.loaders.traits.detect import TRAIT_FIELDS
from warehouse.notes import Note, info
from warehouse.schema.table_options import TableOptions

NO_TRAIT = "neither measured nor classed"
USUAL_WORDS = {
    "type": {
        "numeric": "numeric numerical number continuous quantitative discrete integer int float decimal real "
        "count counter percent percentage angle duration",
        "ordinal": "ordinal ordered score rating",
        "categorical": "categorical category nominal qualitative factor code multicat boolean binary "
        "rustrating diseaserating",
        NO_TRAIT: "text string date datetime photo audio video location gnss gopro usbcamera canon barcode "
        "labelprint zebralabelprint",
    },
    "better": {
        "higher": "higher high more max maximum maximise maximize up increase larger highest higherisbetter",
        "lower": "lower low less min minimum minimise minimize down decrease smaller lowest lowerisbetter",
        "": "none neither",
    },
}
WORDS = {f: {word: to for to, words in by.items() for word in words.split()} for f, by in USUAL_WORDS.items()}
LEVEL_SEPARATORS = ";|<,/"
CODE = re.compile(r"(-?\d+(?:\.\d+)?)(?:\s*[=:].*)?")  # 1, or 1=absent
SCHEMA: dict[str, Any] = {
    **dict.fromkeys(["trait", "type", "unit", "ontology_id", "better", "formula"], pl.String),
    **dict.fromkeys(["min_value", "max_value"], pl.Float64),
    "levels": pl.List(pl.String),
    "line": pl.Int64,
}
JSON_FIELDS = {"trait": "name", "type": "format", "levels": "category"}
JSON_FIELDS |= {"min": "validValuesMin", "max": "validValuesMax"}
# Crop Ontology's template has these columns. Its Formula describes a method in words.
ONTOLOGY_COLUMNS = {"methodid", "methodname", "methodclass", "methoddescription", "scaleid"}
MAX_JSON_BYTES = 2**24


def read_dictionary(path: Path, options: TableOptions) -> tuple[pl.DataFrame, list[Note]]:
    """Return a row per trait, and notes."""

    sheet = _json_sheet(path) or read_fields(path, TRAIT_FIELDS, "trait", options)
    fields = find_fields(sheet.cells.columns, TRAIT_FIELDS)
    if ONTOLOGY_COLUMNS.intersection(map(key, sheet.cells.columns)):
        fields.pop("formula", None)
    columns = {field: without_missing(sheet.column(name), options.missing) for field, name in fields.items()}
    columns |= {"trait": sheet.column(fields["trait"])} | _limits(sheet, columns, options.decimal)
    _refuse_total(sheet, columns)
    rows = zip(sheet.lines, pl.DataFrame(columns).to_dicts(), strict=True)
    traits = {
        line: _definition(sheet, line, dict.fromkeys(SCHEMA) | row | {"line": line}) for line, row in rows
    }
    _split_names(sheet, traits)
    notes = list(sheet.notes)
    if skipped := [trait["trait"] for trait in traits.values() if trait["type"] == NO_TRAIT]:
        text = f"Left out the traits that hold text, dates, places or media: {listing(skipped, 20)}."
        notes.append(info("traits_left_out", text))
    if unread := [name for name in sheet.cells.columns if name not in fields.values()]:
        notes.append(info("columns_not_read", f"Columns not read: {listing(unread, 20)}."))
    kept = pl.DataFrame([trait for trait in traits.values() if trait["type"] != NO_TRAIT], SCHEMA)
    return kept.with_columns(pl.col("levels").list.join(";")), notes


def _refuse_total(sheet: Sheet, columns: dict[str, pl.Series]) -> None:
    """A trait may be called `total`, so such a row is refused only if it has nothing but sums."""
    described = [cells.is_not_null() for cells in columns.values() if cells.dtype == pl.String]
    is_bare = pl.select(pl.sum_horizontal(described) == 1).to_series() & (sheet.lines == sheet.lines.max())
    fix = "Remove the row. If it is a trait, give its type."
    problem, names = "the last trait is {}, which looks like a summary of other rows", columns["trait"]
    sheet.refuse(is_bare & names.str.contains(SUMMARY_ROW), problem, fix, names)


def are_codes(levels: list[str]) -> bool:
    return all(map(CODE.fullmatch, levels))


def _json_sheet(path: Path) -> Sheet | None:
    """Return the traits of a .trt file in JSON, as newer releases of Field Book write it."""
    if path.suffix.lower() != ".trt":
        return None
    with open_text(path) as file:
        text = file.read(MAX_JSON_BYTES + 1)
    if not text.lstrip().startswith("{"):
        return None
    if len(text) > MAX_JSON_BYTES:
        raise past_limit(path, "the list of traits", in_units(MAX_JSON_BYTES))

    try:
        traits = [trait | (trait.get("attributes") or {}) for trait in json.loads(text)["traits"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        problem = f"{path} is cut off, or is not Field Book's list of traits."
        raise InputError(problem, fix="Export it again.") from None
    rows = [
        [None if t.get(name) in (None, "") else str(t[name]) for name in JSON_FIELDS.values()] for t in traits
    ]
    starts = [text.count("\n", 0, match.start()) + 1 for match in re.finditer(r'"name"\s*:', text)]
    has_lines = len(set(starts)) == len(rows) == len(starts)
    lines = pl.Series("line", starts if has_lines else range(1, len(rows) + 1))
    return Sheet(path, 1, ",", pl.DataFrame(rows, dict.fromkeys(JSON_FIELDS, pl.String), orient="row"), lines)


def _limits(sheet: Sheet, columns: dict[str, pl.Series], decimal: str | None) -> dict[str, pl.Series]:
    """Read both columns as one, since a file has one decimal mark."""
    fields = [field for field in ("min_value", "max_value") if field in columns]
    if not fields:
        return {}
    cells = pl.concat(pl.DataFrame({"trait": f, "text": columns[f], "line": sheet.lines}) for f in fields)
    cells = cells.with_row_index().filter(~pl.col("text").str.contains(r"(?i)^[-+]?inf(inity)?$"))
    numbers = pl.repeat(None, len(fields) * len(sheet.lines), dtype=pl.Float64, eager=True)
    # Parse each limit as a separate trait, so that 1,000 next to 5 is not refused as a typing error.
    apart = cells.with_columns(trait=pl.format("{} in row {}", "trait", "line"))
    numbers.scatter(cells["index"], parse_numbers(sheet, apart, decimal))
    return {field: numbers.slice(i * len(sheet.lines), len(sheet.lines)) for i, field in enumerate(fields)}


def _definition(sheet: Sheet, line: int, trait: dict[str, Any]) -> dict[str, Any]:
    if not trait["trait"]:
        raise sheet.error(line, "the trait has no name", "Name it, or remove the row.")
    name = trait["trait"] = " ".join(trait["trait"].split())
    for field, words in WORDS.items():
        if (word := trait[field]) and key(word) not in words:
            if field == "type" and sheet.path.suffix.lower() == ".trt":  # new releases add formats
                return trait | {"type": NO_TRAIT}
            choices = ", ".join(choice for choice in USUAL_WORDS[field] if choice not in ("", NO_TRAIT))
            fix = f"Write one of: {choices}; or leave it empty."
            raise sheet.error(line, f"{field} of {name} is {word!r}", fix)
        trait[field] = words.get(key(word or "")) or None
    levels = trait["levels"] = _levels(trait["levels"] or "") or None
    if levels and len({level.lower() for level in levels}) < len(levels):
        raise sheet.error(line, f"{name} has a level twice", "List each level once.")
    if levels and are_codes(levels):
        trait["levels"] = [CODE.sub(r"\1", level) for level in levels]
        # Field Book has no ordinal format: scores are categories that are numbers.
        if not trait["type"] or (trait["type"] == "categorical" and sheet.path.suffix.lower() == ".trt"):
            trait["type"] = "ordinal"
        if trait["type"] != "categorical":
            for field, limit in {"min_value": min, "max_value": max}.items():
                trait[field] = limit(map(float, trait["levels"])) if trait[field] is None else trait[field]
    elif levels and trait["type"] == "numeric":
        fix = "Make it ordinal or categorical."
        raise sheet.error(line, f"{name} is numeric, but its levels are words", fix)
    elif levels and not trait["type"]:
        trait["type"] = "categorical"
    low, high = trait["min_value"], trait["max_value"]
    if low is not None and high is not None and low > high:
        problem = f"the minimum of {name}, {low:g}, is above its maximum, {high:g}"
        raise sheet.error(line, problem, "Swap them.")
    return trait


def _levels(text: str) -> list[str]:
    if text.startswith("[{"):  # Field Book's labels and values
        return re.findall(r'"value"\s*:\s*"([^";]*)"', text)
    separator = next((mark for mark in LEVEL_SEPARATORS if mark in text), ";")
    return [level.strip() for level in text.split(separator) if level.strip()]


def _split_names(sheet: Sheet, traits: dict[int, dict[str, Any]]) -> None:
    """Split the id from names such as `dry matter|CO_334:0000092`, and refuse a repeated trait."""
    for trait in traits.values():
        if match := ONTOLOGY_TRAIT.fullmatch(trait["trait"]):
            trait.update(trait=match[1].strip(), ontology_id=match[2])
    labels = Counter(trait["trait"].casefold() for trait in traits.values())
    lines: dict[str, int] = {}
    for line, trait in traits.items():
        if labels[trait["trait"].casefold()] > 1 and trait["ontology_id"]:
            trait["trait"] += f"|{trait['ontology_id']}"
        if (first := lines.setdefault(trait["trait"].casefold(), line)) != line:
            raise sheet.error(line, f"{trait['trait']} is also on line {first}", "Keep one row per trait.")
