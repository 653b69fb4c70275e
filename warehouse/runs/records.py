"""The title and options in the record of a run."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from warehouse.analytics import find_analysis
from warehouse.notes import notes_from_json
from warehouse.schema.analysis import Analysis, NamesOrFile
from warehouse.schema.options import options_of
from warehouse.schema.plot_choice import LIMITED
from warehouse.store import provenance

Given = Mapping[str, Any]  # the options that were given as flags or arguments


def title_of(record: Mapping[str, Any]) -> str:
    name = "" if record["name"] == "default" else f"({record['name']})"
    return " ".join(filter(None, [record["analysis"], record["trait"], name]))


def plot_limits(record: Mapping[str, Any]) -> list[str]:
    """Say how a result, or one that it is built on, is limited to some of the plots."""
    notes = notes_from_json(record["note_records"] or "[]")
    return list(dict.fromkeys(note.text for note in notes if note.code == LIMITED))


def is_outdated(record: Mapping[str, Any]) -> bool:
    """Return whether another revision made this result, so that the current text and plots do not fit it."""
    return bool(record["revision"] != find_analysis(record["analysis"]).revision)


def fallback_checks(record: Mapping[str, Any]) -> list[Callable[[Any], str | None]]:
    """Return a check for each optional thing that a result was made without. See `Analysis.fallbacks`."""
    checks = find_analysis(record["analysis"]).fallbacks
    notes = notes_from_json(record["note_records"] or "[]") if checks else []
    return [checks[note.code] for note in notes if note.code in checks]


def options_json(declared: Analysis, options: Any) -> str:
    """Return all options as JSON. Unless the analysis is joint, the list of traits does not affect it."""
    return provenance.as_json({k: v for k, v in vars(options).items() if k != "trait" or declared.is_joint})


def recorded_options(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return all options of a run. One that a later release has added counts as having had its default."""
    declared = find_analysis(record["analysis"])
    defaults: dict[str, Any] = json.loads(options_json(declared, declared.options()))
    return defaults | dict(json.loads(record["options"]))


def given_json(declared: Analysis, options: Any, given: Given) -> str:
    """Return the given options as JSON. Accessions stay as given, so a refresh follows lists and synonyms."""
    as_given = {option.name for option in options_of(declared.options) if NamesOrFile in option.marks}
    names = given.keys() - ({"name"} if declared.is_joint else {"trait", "name"})
    names -= declared.implied.get(options.name, {}).keys()
    return provenance.as_json({n: given[n] if n in as_given else getattr(options, n) for n in names})
