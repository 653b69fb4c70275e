"""Reads a table of sequence names, each with the name to use."""

import re
from collections.abc import Iterable
from pathlib import Path

from warehouse.errors import InputError, count, line_error, listing
from warehouse.loaders.shared.text import held_lines
from warehouse.notes import Note, info

REPORT_COLUMNS = 10  # of NCBI's assembly report


def read_chrom_map(name: str | None) -> dict[str, str]:
    """Return the new name of each sequence. A header row is harmless, because it matches no sequence."""
    if name is None:
        return {}
    path, names = Path(name), dict[str, str]()
    for number, line in enumerate(held_lines(path), 1):
        cells = [cell for part in re.split(r"[\t,;]", line) if (cell := part.strip().strip('"'))]
        if not cells or line.startswith("#"):
            continue
        if len(row := line.rstrip("\r\n").split("\t")) == REPORT_COLUMNS:
            new = row[2] if row[1] == "assembled-molecule" else row[0]
            names |= {accession: new for accession in (row[4], row[6]) if accession != "na"}
            continue
        cells = cells[0].split() if len(cells) == 1 else cells
        if len(cells) != 2 and not names:
            continue  # a title or a header
        if len(cells) != 2 or names.setdefault(cells[0], cells[1]) != cells[1]:
            problem = "expected two names" if len(cells) != 2 else f"{cells[0]} has a name already"
            fix = "Give a line to each sequence: its name in the file, then the name to use."
            raise line_error(path, number, problem, fix)
    return names


def check_renaming(path: Path, found: Iterable[str], names: dict[str, str], table: str | None) -> list[Note]:
    """Refuse a table that renames nothing or gives two sequences one name. Report what it renames."""
    if table is None:
        return []
    found, taken = list(found), dict[str, str]()
    for name in found:
        new = names.get(name, name)
        if taken.setdefault(new, name) != name:
            problem = f"{table}: both {taken[new]} and {name} would be called {new}."
            raise InputError(problem, fix="Give each a different name.")
    if not (n := sum(name in names for name in found)):
        raise InputError(
            f"{table} names none of the sequences of {path}, which are {listing(found)}.",
            fix="Put those names in its first column, and the names to use in its second.",
        )
    return [info("sequences_renamed", f"Renamed {count(n, 'sequence')} according to {Path(table).name}.")]
