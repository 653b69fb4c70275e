"""How a run's record spells its title, options, inputs and inherited warnings."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from warehouse.errors import count
from warehouse.schema.analysis import Analysis, NamesOrFile, Read
from warehouse.schema.options import options_of
from warehouse.store import provenance

CAVEATS = ("Warning", "Limited")  # how the notes start that a later analysis repeats
INHERITED = re.compile(r"From (\w+)(?: of (.+?))?(?: \(.+?\))?: ((?:Warning|Limited).*)", re.DOTALL)


def title_of(record: Mapping[str, Any]) -> str:
    name = "" if record["name"] == "default" else f"({record['name']})"
    return " ".join(filter(None, [record["analysis"], record["trait"], name]))


def options_json(declared: Analysis, options: Any) -> str:
    """Unless joint, a result is the same whichever other traits were run with it."""
    return provenance.as_json({k: v for k, v in vars(options).items() if k != "trait" or declared.is_joint})


def given_json(declared: Analysis, options: Any, given: Mapping[str, Any]) -> str:
    """Accessions stay as given, so that a later refresh follows a list and new synonyms."""
    as_given = {option.name for option in options_of(declared.options) if NamesOrFile in option.marks}
    names = given.keys() - ({"name"} if declared.is_joint else {"trait", "name"})
    names -= declared.implied.get(options.name, {}).keys()
    return provenance.as_json({n: given[n] if n in as_given else getattr(options, n) for n in names})


def describe_read(read: Read) -> str:
    of = read.trait or read.attribute or read.dataset
    named = "" if read.name in (None, "default") else f" ({read.name})"
    return f"{read.view} of {of}{named}" if of else read.view + named


def inherited(title: str, notes: list[str]) -> list[str]:
    """Return the notes of a result that its readers repeat, those that it had from others included."""
    own = [f"From {title}: {note}" for note in notes if note.startswith(CAVEATS)]
    return [*filter(INHERITED.fullmatch, notes), *own]


def merged(caveats: list[str]) -> list[str]:
    """Say once what many traits have alike but for the numbers."""
    # One that comes by several ways may have been merged on some of them, and the fullest form stands.
    fullest: dict[str, str] = {}
    for caveat in caveats:
        plain = caveat.partition(" Likewise for ")[0]
        fullest[plain] = max(caveat, fullest.get(plain, ""), key=len)
    alike = defaultdict(list)
    for caveat in fullest.values():
        match = INHERITED.fullmatch(caveat)
        key = (
            (match[1], re.sub(r"\d[\d,.]*", "", match[3].replace(match[2], "")))
            if match and match[2]
            else caveat
        )
        alike[key].append(caveat)
    return [
        caveat
        for own in alike.values()
        for caveat in (
            own if len(own) <= 3 else [f"{own[0]} Likewise for {count(len(own) - 1, 'other trait')}."]
        )
    ]
