"""Reads GenAlEx's layout: a row of counts, a row of titles, a header, and a column per allele of a locus."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from warehouse.errors import InputError, count
from warehouse.genetics.chromosomes import without_decimals
from warehouse.genetics.genotypes import MISSING, Calls
from warehouse.loaders.genotypes.call_forms import NO_DOSAGES
from warehouse.loaders.genotypes.detect import is_genalex
from warehouse.loaders.genotypes.grid import Grid, Row, open_grid
from warehouse.loaders.genotypes.letters import Alleles, Coding, describe_tallies
from warehouse.loaders.genotypes.marker_map import DOMINANT, Marker, describe_absent, read_map, sites
from warehouse.loaders.genotypes.named_calls import Spellings, named_blocks
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, Progress
from warehouse.loaders.genotypes.sample_rows import Parts, SampleRows
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.notes import info
from warehouse.schema.genotype_options import GenotypeOptions

N_LABELS = 2  # the sample and its population
COUNTS_FIX = "The first row must count the loci, the samples and the populations, and each one's samples."
ALLELE_FIX = "Write an allele as a number or a base. Declare another code for no call with --missing."


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    mapped, spellings, held = read_map(options.marker_map), Spellings(path), SampleRows(path)
    with open_grid(path, options.sheet, progress) as grid:
        counts = grid.top[0]
        # The row of titles, which may be empty, has nothing above the first locus.
        header = next((row for row in grid.top[1:3] if any(row.cells[N_LABELS : N_LABELS + 1])), None)
        if not is_genalex(counts.cells) or header is None:
            raise grid.error(counts.number, "these are not the three header rows of GenAlEx", COUNTS_FIX)
        n_loci, n_samples = map(int, counts.cells[:2])
        ploidy, names = _loci(grid, header, n_loci)
        width, labels = N_LABELS + ploidy * n_loci, []
        for line, cells in grid.rows(header.number):
            if not cells[0] or len(cells) <= N_LABELS:
                fix = "Correct it. Remove notes below the table."
                raise grid.error(line, "the row lacks the sample's name or its calls", fix)
            alleles = (cells + [""] * width)[N_LABELS:width]
            held.add(spellings.encode(pa.array(alleles, pa.string()), ploidy)[np.newaxis])
            labels.append(cells[:N_LABELS])
    if len(labels) != n_samples:
        problem = f"{path} has {count(len(labels), 'sample')}, but its first row says {n_samples:,}."
        raise InputError(problem, fix="Correct that number, or copy the file again if it is cut off.")
    samples, populations = map(list, zip(*labels, strict=True))
    parts = held.by_marker([mapped.get(name, Marker(name)) for name in names])
    blanks = {*NO_DOSAGES, "-1", *map(str.upper, options.missing)}
    coding = Coding(options.ploidy, frozenset(blanks))

    def split(text: str, listed: Alleles) -> tuple[Alleles, bool]:
        alleles = tuple(without_decimals(cell) for cell in text.upper().split("\t"))
        unknown = blanks | {"0", "N"}
        if not all(a in unknown or (a.isascii() and a.isdecimal()) or a in tuple("ABCGT") for a in alleles):
            raise ValueError("is not a genotype", ALLELE_FIX)
        return coding.checked(alleles, unknown)

    is_dominant = ploidy == 1 and {text.upper() for text in spellings.texts} <= {"0", "1", *blanks}
    content = "presence and absence" if is_dominant else f"{count(ploidy, 'column')} for each locus"
    yield GenotypeFile(
        format="genalex",
        samples=make_distinct(samples),
        accessions=samples,
        sample_attributes={"population": populations},
        parts=_bands(path, parts, spellings)
        if is_dominant
        else named_blocks(path, parts, samples, spellings, split),
        ref_is_genome=False,
        is_dominant=is_dominant,
        notes=[info("format", f"Read as GenAlEx, with {content}."), *describe_absent(path, names, mapped)],
        describe=describe_tallies,
    )


def _loci(grid: Grid, header: Row, n_loci: int) -> tuple[int, list[str]]:
    """Return the number of columns of a locus, and the names. Usually only its first column has one."""
    cells = header.cells[N_LABELS:]
    named = [place for place, cell in enumerate(cells) if cell]
    if n_loci > 1 and len(named) > 1 and named[1] > 1:
        ploidy = named[1]
    else:
        # Further columns, such as coordinates, follow an empty one.
        rows = (row.cells[N_LABELS:] for row in grid.top if row.number > header.number)
        filled = [cells] if n_loci > 1 else rows
        ploidy = max((sum(1 for _ in itertools.takewhile(bool, row)) for row in filled), default=0) // n_loci
    names = cells[: ploidy * n_loci : ploidy] if ploidy else []
    if len(names) != n_loci or not all(names):
        raise grid.error(header.number, f"the header does not name {n_loci:,} evenly spaced loci", COUNTS_FIX)
    return ploidy, names


def _bands(path: Path, parts: Parts, spellings: Spellings) -> Iterator[Block]:
    meanings = np.array([{"0": 0, "1": 1}.get(text, MISSING) for text in spellings.texts], np.uint8)
    for markers, codes in parts:
        named = [marker._replace(ref=DOMINANT[0], alt=DOMINANT[1]) for marker in markers]
        yield Block(sites(path, named), Calls.of_ploidy(meanings.take(codes), 1))
