"""The errors that users can act on. The command line prints them without a traceback."""

from collections.abc import Iterable


class WarehouseError(Exception):
    """Says what is wrong and where; `fix` says what to do about it."""

    def __init__(self, message: str, *, fix: str = "") -> None:
        super().__init__(f"{message}\n{fix}".strip())
        self.message = message
        self.fix = fix


class InputError(WarehouseError):
    """A file cannot be read as what it claims to be."""


class DataError(WarehouseError):
    """The stored data cannot support what was asked."""


class UsageError(WarehouseError):
    """An option or argument is wrong, whatever the data."""


class StoreError(WarehouseError):
    """The warehouse's folder is missing, damaged, unwritable or from a newer release."""


class ClusterError(WarehouseError):
    """The scheduler or a worker cannot do the work."""


def listing(names: Iterable[object], most: int = 5) -> str:
    """Join the first few names, and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, known: Iterable[str], plural: str) -> str:
    """Return the fix for a misspelt name: the nearest known ones, or else a list."""
    import difflib

    by_folded = {item.casefold(): item for item in known}
    near = difflib.get_close_matches(name.casefold(), by_folded)
    if near:
        return f"Did you mean {' or '.join(repr(by_folded[item]) for item in near)}?"
    return f"The {plural} are: {listing(by_folded.values(), 25)}." if by_folded else f"There are no {plural}."


def count(number: int, noun: str) -> str:
    """Return such as "1 plot" or "1,200 plots"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
