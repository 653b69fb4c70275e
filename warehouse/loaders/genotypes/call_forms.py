"""The ways in which tables write calls. Detection uses this module, so it imports little."""

import re
from collections import Counter
from typing import Literal

from warehouse.loaders.genotypes.columns import describes_marker
from warehouse.loaders.shared.headers import key

Alphabet = Literal["bases", "ab", "numbers"]

NO_DOSAGES = ("", "NA", "N/A", "#N/A", "NAN", ".", "-", "?")
NO_CALL_WORDS = (*(cell for cell in NO_DOSAGES if cell != "-"), "NC", "NOCALL", "NO CALL", "FAILED", "U")
NO_LETTERS = re.compile(r"[NX0.?/|: -]*")
BASES = re.compile(r"[ACGT+-](?:(?: ?[/|:] ?| )?[ACGT+-])*|[ACGT] ?[/|:]? ?N|[RYSWKM]")
A_OR_B = re.compile(r"[AB](?:(?: ?[/|:] ?| )?[AB])*|H")
NUMBERED_CALL = re.compile(r"\d{1,3}(?: ?[/|] ?\d{1,3})+")
MAX_LABELS = 30  # columns before the calls


def filled_cells(cells: Counter[str]) -> Counter[str]:
    """Return the cells, in upper case, that do not stand for a missing call in letters."""
    return Counter({c: n for c, n in cells.items() if c not in NO_CALL_WORDS and not NO_LETTERS.fullmatch(c)})


def alphabet_of(cells: Counter[str], min_share: float) -> Alphabet | None:
    """Return how these cells name alleles, or None if too few of them do."""
    filled = filled_cells(cells)
    n_bases, n_ab, n_numbered = (
        sum(n for cell, n in filled.items() if form.fullmatch(cell))
        for form in (BASES, A_OR_B, NUMBERED_CALL)
    )
    if max(n_bases, n_ab) > min_share * filled.total():
        return "ab" if n_ab > n_bases else "bases"
    n_single = sum(n for cell, n in filled.items() if cell.isdecimal())
    return "numbers" if n_numbered and n_numbered + n_single > min_share * filled.total() else None


def count_cells(rows: list[list[str]], start: int, stop: int | None = None) -> Counter[str]:
    return Counter(cell.upper() for row in rows for cell in row[start:stop])


def first_column_of_letters(header: list[str], below: list[list[str]]) -> int | None:
    """Return the column at which calls in letters start. Those before it describe each row."""
    for index, name in enumerate(header[1:MAX_LABELS], 1):
        cells = count_cells(below, index, index + 1)
        if not name or "allele" in key(name) or key(name) == "strand":
            continue
        if describes_marker(name) and not _is_sample_like_label(header, index, cells):
            continue
        if alphabet_of(cells, 0.5) in ("bases", "ab") or not (filled_cells(cells) or cells["0"]):
            return index
    return None


def _is_sample_like_label(header: list[str], index: int, cells: Counter[str]) -> bool:
    """Whether a column with a heading such as `Reference` or `CM` holds the calls of a sample."""
    is_paired = any(key(name).startswith("alt") for name in header[index : index + 2])
    is_allele = key(header[index]).startswith(("alt", "ref")) and is_paired
    return not is_allele and alphabet_of(cells, 0.5) in ("bases", "ab")
