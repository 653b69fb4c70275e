"""Finds different spellings of one accession's name. Matches are only suggested, and never merged."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from warehouse.errors import did_you_mean, listing

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = f"({'|'.join(MONTHS)})"
DATE = re.compile(rf"(?i)\d\d?-{MONTH}(-\d+)?|{MONTH}-\d+|\d\d?/\d\d?/\d{{4}}|\d{{4}}-\d\d-\d\d( 00:00:00)?")
NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?")
ROUNDED = re.compile(r"[0-9]\.([0-9]+)E\+[0-9]+")  # how Excel shows and saves a long number
DAY_AND_MONTH = re.compile(r"([0-9]{1,2})[-/]([0-9]{1,2})")
WORD_AND_DAY = re.compile(
    r"(?i)(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)[- /]?([0-9]{1,2})"
)
BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)")


def composed(text: str) -> str:
    """Write an accented letter as one character (NFC). macOS writes two, which print the same."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def without_case(name: str) -> str:
    """Remove differences in letter case and spaces."""
    return "".join((name if name.isascii() else unicodedata.normalize("NFKC", name)).casefold().split())


def without_punctuation(name: str) -> str:
    """Also remove accents and punctuation, but keep numbers apart: 1-23 is not 12-3."""
    parts = BETWEEN_DIGITS.split(unicodedata.normalize("NFKD", name).casefold())
    return "-".join(re.sub(r"[\W_]+", "", part) for part in parts)


def without_zeros(name: str) -> str:
    """Also remove the leading zeros of each number, except in a decimal: 4.01 is not 4.1."""
    is_decimal = re.fullmatch(r"\d+\.\d+", name)
    return name if is_decimal else re.sub(r"(?<!\d)0+(?=\d)", "", without_punctuation(name))


def alike(names: Iterable[str], fold: Callable[[str], str]) -> list[list[str]]:
    """Return the groups of names for which `fold` returns the same text."""
    first: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for name in names:
        if (other := first.setdefault(folded := fold(name), name)) != name and folded:
            groups.setdefault(other, [other]).append(name)
    return sorted(map(sorted, groups.values()))


def spreadsheet_damage(damaged: Iterable[str], intact: Iterable[str]) -> dict[str, list[str]]:
    """Map each name that looks like a date or reformatted number to the names that Excel turns into it."""
    likely = (name for name in damaged if name[:1].isdigit() or name[3:4] == "-")  # a quick first filter
    suspects = [name for name in likely if DATE.fullmatch(name) or NUMBER.fullmatch(name)]
    if not suspects:
        return {}
    digits = {len(match[1]) for name in suspects if (match := ROUNDED.fullmatch(name))}
    origins: dict[object, list[str]] = {}
    for name in intact:
        readings: set[object] = set(_days(name))
        if NUMBER.fullmatch(name):
            readings |= {float(name), *(f"{float(name):.{n}E}" for n in digits)}
        for reading in readings:
            origins.setdefault(reading, []).append(name)
    found = {}
    for name in suspects:
        meanings: list[object] = [*_days(name)] if DATE.fullmatch(name) else [float(name), name]
        others = sorted({other for reading in meanings for other in origins.get(reading, ())} - {name})
        if others or DATE.fullmatch(name):
            found[name] = others
    return found


def _days(name: str) -> list[tuple[int, int]]:
    """Return each (month, day) that a name can be read as."""
    if match := WORD_AND_DAY.fullmatch(name):
        return [(MONTHS.index(match[1][:3].lower()) + 1, int(match[2]))]
    if match := re.fullmatch(rf"(?i)([0-9]{{1,2}})-{MONTH}(-[0-9]+)?", name):
        return [(MONTHS.index(match[2].lower()) + 1, int(match[1]))]
    if match := re.match(r"[0-9]{4}-([0-9]{2})-([0-9]{2})( |$)", name):
        return [(int(match[1]), int(match[2]))]
    if match := DAY_AND_MONTH.fullmatch(re.sub(r"/[0-9]{4}$", "", name)):
        return [(int(match[1]), int(match[2])), (int(match[2]), int(match[1]))]
    return []


def match_name(name: str, known: list[str]) -> str | None:
    """Return the known name that matches exactly, or the only match ignoring Unicode form and case."""
    if name in known:
        return name
    found = {item for item in known if composed(item) == composed(name)}
    found = found or {item for item in known if composed(item).casefold() == composed(name).casefold()}
    return found.pop() if len(found) == 1 else None


def name_suggestion(name: str, known: list[str]) -> str:
    """Return the fix for an unknown accession: its other spellings, such as B07 for B7, or similar names."""
    folded = without_zeros(name)
    spellings = [other for other in known if without_zeros(other) == folded]
    if spellings:
        return f"Did you mean {' or '.join(map(repr, spellings))}?"
    return did_you_mean(name, known) or f"Loaded names look like: {listing(known, 3)}."
