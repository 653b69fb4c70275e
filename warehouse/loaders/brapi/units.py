"""Describes a study's observation units in Breedbase's columns, with each plant in its plot."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from warehouse.loaders.brapi.records import Record, Row, field, items, text
from warehouse.loaders.brapi.treatments import treatment_columns
from warehouse.loaders.shared.table.design import PART_OF_PLOT

LEVELS = {"replicate": "rep", "replication": "rep", "sub-plot": "subplot", "sub_plot": "subplot"}
TIME_POINT = "timeseries"  # in BMS, one of several measurements of a plot
PARTS = {"subplot", "plant", "pot", "sample", "tissue_sample", "leaf", "fruit", "custom", TIME_POINT}
ABOVE_PLOTS = {"study", "field", "rep", "block", "sub-block"}
COMPUTED = {"means", "summary_statistics"}  # in BMS, the results of an analysis of the plots
AXES = {"GRID_ROW": "rowNumber", "PLANTED_ROW": "rowNumber", "GRID_COL": "colNumber"}


@dataclass(frozen=True)
class Layout:
    """A study's units, by id."""

    rows: dict[str, Row]  # plots, and parts of known plots
    unplaced_plants: dict[str, Row]  # plants and subplots that may be in any of several plots
    computed: set[str]  # units whose values repeat those of the plots


def describe_units(units: list[Record], study_id: str) -> Layout:
    """Assign each part of a plot to its plot. Skip units without germplasm, and those larger than plots."""
    by_id = {
        text(unit, "observationUnitDbId"): unit
        for unit in sorted(units, key=lambda unit: text(unit, "observationUnitDbId"))
        if _germplasm(unit) and _level(unit) not in ABOVE_PLOTS
    }
    has_plots = any(_level(unit) not in COMPUTED for unit in by_id.values())
    computed = {text(u, "observationUnitDbId") for u in units if has_plots and _level(u) in COMPUTED}
    plots = {key: _plot(u) for key, u in by_id.items() if _level(u) not in PARTS and key not in computed}
    parents = _parents(by_id, plots, study_id)
    parts, unplaced = defaultdict(list), {}
    for key, parent in parents.items():
        unit = by_id[key]
        if parent is None:
            if _level(unit) in ("plant", "subplot"):
                unplaced[key] = _plot(unit)
            continue
        if parent not in plots:
            plots[parent] = _plot(unit) | {"observationUnitDbId": parent}
            plots[parent]["observationUnitName"] = _plot_name(unit) or parent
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
    return Layout(rows, unplaced, computed)


def _parents(by_id: dict[str, Record], plots: dict[str, Row], study_id: str) -> dict[str, str | None]:
    """Return the id of each part's plot: its own id if it has no plot, or None if several plots fit."""
    known: dict[object, list[str]] = defaultdict(list)
    by_entry = defaultdict(list)
    for key, plot in plots.items():
        known[plot["observationUnitName"]].append(key)
        known[_plot_code(by_id[key])].append(key)
        by_entry[_entry(by_id[key])].append(key)
    parents: dict[str, str | None] = {}
    inferred, undecided_levels = [], set()
    for key, unit in by_id.items():
        if _level(unit) not in PARTS:
            continue
        parents[key] = _stated_parent(unit, plots, known, study_id)
        if parents[key] is None:
            fitting = _matching_plots(_plot(unit), by_entry[_entry(unit)], plots, "treatment")
            parents[key] = fitting[0] if fitting else key
            inferred.append(key)
            if len(fitting) > 1:
                undecided_levels.add(_level(unit))
    # Assigning only the plants of unreplicated entries to plots would separate them from the checks.
    return parents | {key: None for key in inferred if _level(by_id[key]) in undecided_levels}


def _matching_plots(part: Row, candidates: list[str], plots: dict[str, Row], *columns: str) -> list[str]:
    """Return the plots that agree with the part's replicate, block and `columns`, where it has them."""
    stated = [column for column in ("replicate", "blockNumber", *columns) if part[column]]
    return [key for key in candidates if all(part[column] == plots[key][column] for column in stated)]


def _germplasm(unit: Record) -> str:
    """In Breedbase, a plot holds an accession, a cross or a family."""
    names = (text(unit, "germplasmName"), text(unit, "crossName"), text(unit, "additionalInfo", "familyName"))
    return next(filter(None, names), text(unit, "germplasmDbId"))


def _entry(unit: Record) -> tuple[str, str]:
    return _germplasm(unit), text(unit, "additionalInfo", "ENTRY_NO")


def _name(unit: Record) -> str:
    return text(unit, "observationUnitName") or text(unit, "observationUnitDbId")


def _plot_name(unit: Record) -> str:
    """Return the plot's name from the start of a Breedbase plant's name."""
    return _name(unit)[: part.start()] if (part := re.search(PART_OF_PLOT, _name(unit))) else ""


def _level_name(level: object) -> str:
    name = text(level, "levelName").lower()
    return LEVELS.get(name, name)


def _level(unit: Record) -> str:
    name = _level_name(field(unit, "observationUnitPosition", "observationLevel"))
    return name or ("plant" if _plot_name(unit) else "plot")


def _related(unit: Record, level: str, key: str = "levelCode") -> str:
    position = field(unit, "observationUnitPosition")
    levels = [*items(position, "observationLevel"), *items(position, "observationLevelRelationships")]
    return next(filter(None, (text(other, key) for other in levels if _level_name(other) == level)), "")


def _plot_code(unit: Record) -> tuple[str, ...]:
    return _related(unit, "plot"), _germplasm(unit)


def _plot(unit: Record) -> Row:
    position = field(unit, "observationUnitPosition")
    blocks = (_related(unit, "block") or text(unit, "blockNumber"), _related(unit, "sub-block"))
    entry_type = text(position, "entryType").lower()
    row = {
        "observationUnitDbId": text(unit, "observationUnitDbId"),
        "observationUnitName": _name(unit),
        "observationLevel": "plot",
        "germplasmName": _germplasm(unit),
        "replicate": _related(unit, "rep") or text(unit, "replicate"),
        "blockNumber": "-".join(filter(None, blocks)),
        # BMS has "Check entry", "Disease check" and "Stress check".
        "entryType": "check" if re.search(r"(?<!non.)\bcheck\b", entry_type) else entry_type,
    } | treatment_columns(unit)
    for axis, usual in (("X", "colNumber"), ("Y", "rowNumber")):
        kind = text(position, f"positionCoordinate{axis}Type").upper()
        value = text(position, f"positionCoordinate{axis}")
        column = usual if kind in ("", axis) else AXES.get(kind)
        if column and re.fullmatch(r"-?[0-9]{1,9}(\.0+)?", value):
            row[column] = value
    return row


def _stated_parent(
    unit: Record, plots: dict[str, Row], known: dict[object, list[str]], study_id: str
) -> str | None:
    """Return the id of the plot that a part names, inventing one if the plot is not listed; else None."""
    stated = _related(unit, "plot", "observationUnitDbId")
    for key in (stated, text(unit, "additionalInfo", "observationUnitParent")):
        if key in plots:
            return key
    part, code = _plot(unit), _related(unit, "plot")
    for candidates in (known.get(_plot_name(unit), []), known.get(_plot_code(unit), []) if code else []):
        if len(fitting := _matching_plots(part, candidates, plots)) == 1:
            return fitting[0]
    if label := code or _plot_name(unit):
        return stated or "/".join([study_id, part["replicate"], part["blockNumber"], label, _germplasm(unit)])
    return stated or None


def _parts(plot: Row, units: list[Record]) -> dict[str, Row]:
    # A time point's values are repeated measures of the plot itself.
    rows = {text(unit, "observationUnitDbId"): plot for unit in units if _level(unit) == TIME_POINT}
    units, stem = [unit for unit in units if _level(unit) != TIME_POINT], plot["observationUnitName"]
    is_named = all(_plot_name(unit) == stem for unit in units) and len(set(map(_name, units))) == len(units)
    for number, unit in enumerate(units, 1):
        level, key = "subplot" if _level(unit) == "subplot" else "plant", text(unit, "observationUnitDbId")
        name = _name(unit) if is_named else f"{stem}_{level}_{number}"
        treatments = {column: value for column, value in treatment_columns(unit).items() if value}
        identity = {"observationUnitDbId": key, "observationUnitName": name, "observationLevel": level}
        rows[key] = plot | treatments | identity
    return rows
