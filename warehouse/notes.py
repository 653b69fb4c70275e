"""Notes: what a load or run reports beside its data. They stay records until they are printed.

Programs and tests act on a note's level and code. Only people read its text.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from warehouse.errors import count

Level = Literal["info", "scope", "warning"]
MAX_SOURCES_LISTED = 3


@dataclass(frozen=True)
class Note:
    level: Level
    code: str  # names the kind of note, such as "plots_left_out"
    text: str  # whole sentences
    source: str = ""  # the upstream result that made the note, such as "blup of yield"

    def __str__(self) -> str:
        origin = f"From {self.source}: " if self.source else ""
        return f"{origin}{'Warning: ' if self.level == 'warning' else ''}{self.text}"

    @property
    def is_caveat(self) -> bool:
        """Whether the note also applies to every result that is built on this one."""
        return self.level != "info"


class Headline(str):
    """A sentence on a change that may alter a decision. The digest of `refresh` repeats such sentences."""


def info(code: str, text: str) -> Note:
    """Say what was read, decided or left out."""
    return Note("info", code, text)


def scope(code: str, text: str) -> Note:
    """Say that a result covers only a chosen part of the data."""
    return Note("scope", code, text)


def warning(code: str, text: str) -> Note:
    """Say that the data or the result should be checked."""
    return Note("warning", code, text)


def inherit(notes: Iterable[Note], source: str) -> list[Note]:
    """Return the caveats of the result `source`, for a result that is built on it."""
    return [replace(note, source=note.source or source) for note in notes if note.is_caveat]


def condense(notes: list[Note]) -> list[Note]:
    """Shorten a list for printing: where many upstream results have the same kind of note, show the first."""
    sources: dict[str, dict[str, None]] = defaultdict(dict)
    for note in notes:
        if note.source:
            sources[note.code][note.source] = None
    shown = []
    for note in notes:
        names = list(sources[note.code]) if note.source else []
        if len(names) <= MAX_SOURCES_LISTED:
            shown.append(note)
        elif note.source == names[0]:
            others = count(len(names) - 1, "other result")
            shown.append(replace(note, text=f"{note.text} The same applies to {others}."))
    return shown


def notes_to_json(notes: Iterable[Note]) -> str:
    return json.dumps([vars(note) for note in notes], ensure_ascii=False)


def notes_from_json(text: str) -> list[Note]:
    return [Note(**fields) for fields in json.loads(text)]
