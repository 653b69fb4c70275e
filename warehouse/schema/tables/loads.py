"""The record of loads, and of their replacements, undos and moves."""

from __future__ import annotations

import datetime
from typing import Annotated


class Loaded:
    load_id: Annotated[int, "The load that stored this row, as in `loads`."]


class Load(Loaded):
    """One row per file that was loaded, including replaced loads."""

    kind: Annotated[str, "genotypes, merge, or the file's format, such as phenotypes or genes."]
    source: Annotated[str, "The file's path; relative if it lay inside the warehouse's folder."]
    sha256: Annotated[str, "SHA-256 of the file."]
    size: Annotated[int, "Size of the file in bytes."]
    modified_ns: Annotated[int, "The file's modification time, in nanoseconds since 1970."]
    options: Annotated[str, "The options used, as JSON."]
    summary: Annotated[list[str], "What the load reported, as a list of sentences."]
    versions: Annotated[str, "Versions of warehouse, Python and the libraries used, as JSON."]
    loaded_at: Annotated[datetime.datetime, "When the file was loaded, in UTC."]


class Replacement:
    """One row per load that a later load replaced completely."""

    replaced_load_id: Annotated[int, "The earlier load, whose rows are hidden."]
    by_load_id: Annotated[int, "The load that replaced it."]


class Deferral(Loaded):
    """One row per load that left out values because an earlier load has them."""

    to_load_id: Annotated[int, "The earlier load, which cannot be undone alone."]


class Undo:
    """One row per undone load."""

    undone_load_id: Annotated[int, "The load, whose rows are hidden. Loads that it replaced are restored."]
    reason: Annotated[str, "The reason given."]
    undone_at: Annotated[datetime.datetime, "When the load was undone, in UTC."]


class Move:
    """One row for each time that a load's file was found to have moved."""

    move_id: Annotated[int, "Number of the move; the highest one of a load applies."]
    moved_load_id: Annotated[int, "The load."]
    source: Annotated[str, "The file's new path; null if it is unknown and other data has the old path."]
    modified_ns: Annotated[int, "Modification time at the new path, in nanoseconds since 1970."]


class Purge:
    """One row per hidden load or superseded run whose rows `vacuum` removed."""

    purged_load_id: Annotated[int, "The load; null for a run."]
    purged_run_id: Annotated[int, "The run; null for a load."]


TABLES: dict[str, type] = {
    "loads": Load,
    "replacements": Replacement,
    "deferrals": Deferral,
    "undos": Undo,
    "moves": Move,
    "purges": Purge,
}
