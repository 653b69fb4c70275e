"""Describes a study's observation units in Breedbase's columns, with each plant in its plot."""

import re
from collections import Counter, defaultdict

from warehouse.loaders.brapi.records import Record, Row, field, items, text
from warehouse.loaders.table.design import PART_OF_PLOT

LEVELS = {"replicate": "rep", "replication": "rep", "sub-plot": "subplot", "sub_plot": "subplot"}
PARTS = {"subplot", "plant", "pot", "sample", "tissue_sample", "leaf", "fruit"}
ABOVE_PLOTS = {"study", "field", "rep", "block", "sub-block"}
AXES = {"GRID_ROW": "rowNumber", "PLANTED_ROW": "rowNumber", "GRID_COL": "colNumber"}


def describe_units(units: list[Record], study_id: str) -> dict[str, Row]:
    """Return the row of each plot and of each part of one, by id. Units without germplasm have none."""
    by_id = {
        text(unit, "observationUnitDbId"): unit
        for unit in sorted(units, key=lambda unit: text(unit, "observationUnitDbId"))
        if _germplasm(unit) and _level(unit) not in ABOVE_PLOTS
    }
    plots = {key: _plot(unit) for key, unit in by_id.items() if _level(unit) not in PARTS}
    known: dict[object, list[str]] = defaultdict(list)
    for key, plot in plots.items():
        known[plot["observationUnitName"]].append(key)
        known[_place(by_id[key])].append(key)
    parts = defaultdict(list)
    for key, unit in by_id.items():
        if _level(unit) in PARTS:
            parent = _parent(unit, plots, known, study_id)
            if parent not in plots:
                plots[parent] = _plot(unit) | {"observationUnitDbId": parent}
                plots[parent]["observationUnitName"] = _stem(unit) or parent
            if parent != key:
                parts[parent].append(unit)
    # The loader finds a plant's plot by its name, which must therefore be unique.
    names = Counter(plot["observationUnitName"] for plot in plots.values())
    rows = dict(plots)
    for key in parts:
        name = plots[key]["observationUnitName"]
        if names[name] > 1 or re.search(PART_OF_PLOT, name):
            plots[key]["observationUnitName"] = f"{name} ({key})".replace("_", " ")
        rows |= _parts(plots[key], parts[key])
    return rows


def _germplasm(unit: Record) -> str:
    return text(unit, "germplasmName") or text(unit, "crossName") or text(unit, "germplasmDbId")


def _name(unit: Record) -> str:
    return text(unit, "observationUnitName") or text(unit, "observationUnitDbId")


def _stem(unit: Record) -> str:
    """Return the plot's name within a plant's name, as Breedbase writes those."""
    return _name(unit)[: part.start()] if (part := re.search(PART_OF_PLOT, _name(unit))) else ""


def _level_name(level: object) -> str:
    name = text(level, "levelName").lower()
    return LEVELS.get(name, name)


def _level(unit: Record) -> str:
    name = _level_name(field(unit, "observationUnitPosition", "observationLevel"))
    return name or ("plant" if _stem(unit) else "plot")


def _related(unit: Record, level: str, key: str = "levelCode") -> str:
    position = field(unit, "observationUnitPosition")
    levels = [*items(position, "observationLevel"), *items(position, "observationLevelRelationships")]
    return next(
        (text(other, key) for other in levels if _level_name(other) == level and text(other, key)), ""
    )


def _place(unit: Record) -> tuple[str, ...]:
    return _related(unit, "plot"), _germplasm(unit)


def _plot(unit: Record) -> Row:
    position = field(unit, "observationUnitPosition")
    blocks = (_related(unit, "block") or text(unit, "blockNumber"), _related(unit, "sub-block"))
    treatments = (
        ": ".join(filter(None, (text(treatment, "factor"), text(treatment, "modality"))))
        for treatment in items(unit, "treatments")
    )
    row = {
        "observationUnitDbId": text(unit, "observationUnitDbId"),
        "observationUnitName": _name(unit),
        "observationLevel": "plot",
        "germplasmName": _germplasm(unit),
        "replicate": _related(unit, "rep") or text(unit, "replicate"),
        "blockNumber": "-".join(filter(None, blocks)),
        "entryType": text(position, "entryType").lower(),
        "treatment": "; ".join(sorted(filter(None, treatments))),
    }
    for axis, usual in (("X", "colNumber"), ("Y", "rowNumber")):
        kind = text(position, f"positionCoordinate{axis}Type").upper()
        value = text(position, f"positionCoordinate{axis}")
        column = usual if kind in ("", axis) else AXES.get(kind)
        if column and re.fullmatch(r"-?[0-9]{1,9}(\.0+)?", value):
            row[column] = value
    return row


def _parent(unit: Record, plots: dict[str, Row], known: dict[object, list[str]], study_id: str) -> str:
    """Return the id of a part's plot: a listed one, a made-up one, or its own if it stands alone."""
    stated = _related(unit, "plot", "observationUnitDbId")
    for key in (stated, text(unit, "additionalInfo", "observationUnitParent")):
        if key in plots:
            return key
    own, code = _plot(unit), _related(unit, "plot")
    for candidates in (known.get(_stem(unit), []), known.get(_place(unit), []) if code else []):
        same = [
            key
            for key in candidates
            if all(own[column] in ("", plots[key][column]) for column in ("replicate", "blockNumber"))
        ]
        if len(same) == 1:
            return same[0]
    if label := code or _stem(unit):
        return stated or "/".join([study_id, own["replicate"], own["blockNumber"], label, _germplasm(unit)])
    return stated or own["observationUnitDbId"]


def _parts(plot: Row, units: list[Record]) -> dict[str, Row]:
    rows, stem = {}, plot["observationUnitName"]
    is_named = all(_stem(unit) == stem for unit in units) and len(set(map(_name, units))) == len(units)
    for number, unit in enumerate(units, 1):
        level, key = "subplot" if _level(unit) == "subplot" else "plant", text(unit, "observationUnitDbId")
        name = _name(unit) if is_named else f"{stem}_{level}_{number}"
        rows[key] = plot | {
            "observationUnitDbId": key,
            "observationUnitName": name,
            "observationLevel": level,
        }
    return rows
