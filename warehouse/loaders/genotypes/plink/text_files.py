"""Reads PLINK's small text files, and names the samples from the six cells that describe each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from warehouse.errors import count, line_error, listing
from warehouse.loaders.shared.limits import MAX_LINE_BYTES
from warehouse.loaders.shared.text import bounded_lines, open_text
from warehouse.notes import Note, info

MISMATCH_FIX = "Use the files of one run of PLINK, whole and unedited."
Row = tuple[int, list[str]]  # a line's number and its cells


def read_rows(path: Path, widths: tuple[int, ...]) -> Iterator[Row]:
    with open_text(path) as file:
        for number, line in enumerate(bounded_lines(path, file, MAX_LINE_BYTES), 1):
            cells = line.split()
            if cells and len(cells) != widths[0]:
                # Some programs other than PLINK write tab-separated names that contain spaces.
                if line.count("\t") == widths[0] - 1:
                    cells = [cell.strip() for cell in line.split("\t")]
                if len(cells) not in widths or not all(cells):
                    problem = f"{count(len(line.split()), 'column')} where PLINK has {widths[0]}"
                    raise line_error(path, number, f"there are {problem}", MISMATCH_FIX)
            if cells:
                yield number, cells


def name_samples(people: list[list[str]]) -> tuple[list[str], list[Note]]:
    """Name samples by IID, or by FID_IID if an IID repeats across families."""
    notes = []
    names = [cells[1] for cells in people]
    if len({tuple(cells[:2]) for cells in people}) > len(set(names)):
        names = [cells[1] if cells[0] in ("0", cells[1]) else "_".join(cells[:2]) for cells in people]
        text = f"Individual ids repeat across families, so samples are named FID_IID: {listing(names, 3)}."
        notes.append(info("family_ids_used", text))
    if any(phenotype.upper() not in ("-9", "0", "NA") for *_, phenotype in people):
        notes.append(info("phenotypes_not_loaded", "The phenotypes in the sixth column are not loaded."))
    return names, notes


def pedigree_facts(people: list[list[str]]) -> dict[str, Sequence[str | None]]:
    return {
        name: [None if cells[column] in ("0", cells[1]) else cells[column] for cells in people]
        for name, column in (("family", 0), ("father", 2), ("mother", 3))
    }
