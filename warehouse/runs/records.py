"""How a run's record spells its title and options."""

from collections.abc import Mapping
from typing import Any

from warehouse.analytics import find_analysis
from warehouse.schema.analysis import Analysis, NamesOrFile
from warehouse.schema.options import options_of
from warehouse.store import provenance


def title_of(record: Mapping[str, Any]) -> str:
    name = "" if record["name"] == "default" else f"({record['name']})"
    return " ".join(filter(None, [record["analysis"], record["trait"], name]))


def is_outdated(record: Mapping[str, Any]) -> bool:
    """Whether another revision of the analysis made this result. Today's text and plots do not fit it."""
    return bool(record["revision"] != find_analysis(record["analysis"]).revision)


def options_json(declared: Analysis, options: Any) -> str:
    """Unless joint, a result is the same whichever other traits were run with it."""
    return provenance.as_json({k: v for k, v in vars(options).items() if k != "trait" or declared.is_joint})


def given_json(declared: Analysis, options: Any, given: Mapping[str, Any]) -> str:
    """Accessions stay as given, so that a later refresh follows a list and new synonyms."""
    as_given = {option.name for option in options_of(declared.options) if NamesOrFile in option.marks}
    names = given.keys() - ({"name"} if declared.is_joint else {"trait", "name"})
    names -= declared.implied.get(options.name, {}).keys()
    return provenance.as_json({n: given[n] if n in as_given else getattr(options, n) for n in names})
