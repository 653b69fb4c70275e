"""Reads the columns that describe a DArT report's markers."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warehouse.genetics.chromosomes import without_decimals
from warehouse.genetics.genome import COMPLEMENT
from warehouse.loaders.genotypes.dart.header import Header, is_ref_row
from warehouse.loaders.genotypes.grid import Cells
from warehouse.loaders.genotypes.marker_map import BLANKS, DOMINANT, UNNAMED_ALLELES, Marker, position

CHANGE = re.compile(r"(?i)(\d+):([ACGT])>([ACGT])$")
DIRECTIONS = {"plus": 1, "+": 1, "minus": -1, "-": -1}
PAIRS_FIX = "A two-row report has each REF row just above its SNP row. Load it unsorted, as delivered."


def column(header: Header, cells: Cells, role: str) -> list[str]:
    place = header.columns.get(role)
    return ["" if place is None else labels[place].strip() for labels in cells.labels]


def numbers(header: Header, cells: Cells, role: str) -> NDArray[np.float64]:
    """Return a column of scores, NaN where there is none."""
    texts, values = column(header, cells, role), {}
    for text in dict.fromkeys(texts):
        try:
            is_blank = text.upper() in (*BLANKS, "-")
            values[text] = np.nan if is_blank else float(text.replace(",", ".").removesuffix("%"))
            if not (is_blank or 0 <= values[text] < 2**31):
                raise ValueError
        except ValueError:
            problem = f"{header.labels[header.columns[role]]} is {text!r}, which is not a number from 0 up"
            raise cells.error(texts.index(text), problem, "Correct the cell, or leave it empty.") from None
    return np.array([values[text] for text in texts])


def details(header: Header, cells: Cells) -> dict[str, pa.Array]:
    if header.columns.keys().isdisjoint(("reproducibility", "n_alignments")):
        return {}
    shares, alignments = (numbers(header, cells, role) for role in ("reproducibility", "n_alignments"))
    return {
        "reproducibility": pa.array(np.where(shares > 1, shares / 100, shares), mask=np.isnan(shares)),
        "n_alignments": pa.array(np.nan_to_num(alignments).astype(np.int64), mask=np.isnan(alignments)),
    }


def check_pairs(header: Header, cells: Cells) -> None:
    ids = column(header, cells, "id")
    tags = [(name.partition("|")[0], CHANGE.findall(name)) if "|" in name else None for name in ids]
    for row, labels in enumerate(cells.labels):
        is_second = row % 2 == 1
        if is_ref_row(labels, header.columns) == is_second or (is_second and tags[row] != tags[row - 1]):
            raise cells.error(row, f"{ids[row]} does not pair with the row above it", PAIRS_FIX)
    if len(ids) % 2:
        raise cells.error(-1, f"{ids[-1]} has no SNP row below it", "Copy the file again if it is cut off.")


def read_markers(header: Header, cells: Cells) -> tuple[list[Marker], int]:
    """Return the markers, on the forward strand if known, and how many have a position but no strand."""
    markers, n_unstranded = [], 0
    roles = ("id", "snp", "chrom", "snp_pos" if "snp_pos" in header.columns else "tag_pos", "strand")
    rows = zip(*(column(header, cells, role) for role in roles), strict=True)
    for row, (name, snp, chrom, place, strand) in enumerate(rows):
        if not name:
            raise cells.error(row, "the marker has no name", "Name it, or remove the row.")
        chrom = "" if chrom.upper() in (*BLANKS, "-") else without_decimals(chrom)
        pos = position(cells.path, cells.numbers[row], place) if chrom else 0
        direction = DIRECTIONS.get(strand.lower(), 0) if pos else 0
        ref, alt = DOMINANT if header.kind == "silico" else UNNAMED_ALLELES
        if header.kind in ("one-row", "two-row"):
            if header.kind == "one-row" and is_ref_row(cells.labels[row], header.columns):
                raise cells.error(row, f"{name} has no SNP, like a two-row report's REF row", PAIRS_FIX)
            if change := CHANGE.search(snp or name):
                ref, alt = (change[i].upper().translate(COMPLEMENT if direction < 0 else {}) for i in (2, 3))
                if "snp_pos" not in header.columns:
                    pos = max(0, pos + direction * int(change[1]))
            elif snp:
                raise cells.error(row, f"the SNP is {snp!r}", "Write it as DArT does, such as 12:A>G.")
            n_unstranded += bool(pos and not direction)
        markers.append(Marker(name, chrom, pos, ref, alt))
    return markers, n_unstranded
