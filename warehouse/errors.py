"""Errors that users can act on. The command line prints them without a traceback."""

from collections.abc import Iterable


class WarehouseError(Exception):
    """The message says what is wrong and where, and `fix` says what to do about it."""

    def __init__(self, message: str, *, fix: str = "") -> None:
        super().__init__(f"{message}\n{fix}".strip())
        self.message = message
        self.fix = fix


class InputError(WarehouseError):
    """A file is malformed, or is not of the expected format."""


class DataError(WarehouseError):
    """The stored data is not sufficient for the request."""


class UsageError(WarehouseError):
    """An option or argument is wrong, regardless of the data."""


class StoreError(WarehouseError):
    """The warehouse's folder is missing, damaged, unwritable or from a newer release."""


class ClusterError(WarehouseError):
    """The scheduler or a worker cannot do the work."""


class ConflictError(Exception):
    """Another command has committed since a draft was opened. The work is repeated, so users never see it."""


def line_error(path: object, line: int, problem: str, fix: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}.", fix=fix)


def listing(names: Iterable[object], limit: int = 5) -> str:
    """Join the first `limit` names with commas, and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a question that offers the known names closest to a misspelled one, or "" if none is close."""
    import difflib

    by_folded = {item.casefold(): item for item in known}
    near = difflib.get_close_matches(name.casefold(), by_folded)
    # One word of a long name, as "yield" is of "fresh root yield", is not close by its letters.
    near += [item for item in by_folded if name.casefold() in item.split() and item not in near][:5]
    return f"Did you mean {' or '.join(repr(by_folded[item]) for item in near)}?" if near else ""


def suggestion(name: str, known: Iterable[str], plural: str) -> str:
    """Return the fix for a misspelled name: the closest known names, or else a list of them all."""
    names = {item.casefold(): item for item in known}.values()
    listed = f"The {plural} are: {listing(names, 25)}." if names else f"There are no {plural}."
    return did_you_mean(name, names) or listed


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 plot" or "1,200 plots"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
