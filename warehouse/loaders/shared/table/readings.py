"""Collects how each column of a table is read, for `load --dry-run`. At other times nothing is collected."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warehouse.loaders.shared.table.sheet import Sheet

UNDECIDED = ("undecided", "the load stops first")
NOT_READ, OTHER_ATTRIBUTE = ("not read", "its name is not known"), ("attribute", "it has no role")
BY_NAME, DECLARED = "its name", "as declared"


@dataclass(frozen=True)
class Reading:
    sheet: str | None
    column: str
    read_as: str  # a role, trait, attribute, empty, not read or undecided
    why: str
    examples: list[str]


Readings = dict[tuple[Path, str | None], list[Reading]]  # by file and sheet
_current: ContextVar[Readings | None] = ContextVar("readings", default=None)


@contextmanager
def collecting() -> Iterator[Readings]:
    token = _current.set(found := Readings())
    try:
        yield found
    finally:
        _current.reset(token)


def record(
    sheet: "Sheet", columns: Mapping[str, tuple[str, str]], others: tuple[str, str] = UNDECIDED
) -> None:
    """Record what each column is read as, and why. This replaces an earlier record of the same table."""
    if (found := _current.get()) is not None:
        found[sheet.path, sheet.name] = [
            Reading(sheet.name, name, *columns.get(name, others), sheet.examples(name))
            for name in sheet.cells.columns
        ]


def of_roles(roles: Mapping[str, str], chosen: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    return {name: (role, DECLARED if role in chosen else BY_NAME) for role, name in roles.items()}
