"""The limits on input that several loaders share. docs/reference/limits.md lists them all."""

from warehouse.errors import InputError

MAX_SAMPLES = 500_000
MAX_LINE_BYTES = 2**26  # of genotypes and gene models
MAX_TABLE_LINE_BYTES = 2**20
MAX_EMPTY_LINES = 5_000_000  # consecutive; a spreadsheet may save a million
MAX_HELD_BYTES = 2**31  # the unpacked size of a file that is held in memory
MAX_HELD_ROWS = 50_000_000
MAX_HELD_CALLS = 10**9  # of KASP results, or of a matrix with samples in its rows, at two bytes each
LINE_FIX = "Check that the file is text, and that its lines end in line feeds."


class PastLimit(InputError):
    """A file is larger than a loader accepts."""


def in_units(size: int) -> str:
    return f"{size / 2**30:g} GB" if size >= 2**30 else f"{size / 2**20:g} MB"


def past_limit(place: object, what: str, limit: str, fix: str = "Split the file.") -> PastLimit:
    return PastLimit(f"{place}: {what} is past the limit of {limit}.", fix=fix)


def check_samples(place: object, n: int) -> None:
    if n > MAX_SAMPLES:
        raise past_limit(place, "the file", f"{MAX_SAMPLES:,} samples")


def check_empty_lines(place: object, n: int) -> None:
    if n > MAX_EMPTY_LINES:
        fix = "Remove them, or copy the file again."
        raise past_limit(place, "the file", f"{MAX_EMPTY_LINES:,} lines in a row without data", fix)
