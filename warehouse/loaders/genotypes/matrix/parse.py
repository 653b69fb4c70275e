"""Opens a matrix of numeric dosages, with markers in its rows or in its columns."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from warehouse.errors import InputError, UsageError, count
from warehouse.execution.parallel import ordered_map
from warehouse.genetics.arrays import Words
from warehouse.genetics.genotypes import DS_SCALE, MISSING, MISSING_WORD, Calls
from warehouse.loaders.genotypes.detect import NO_DOSAGES
from warehouse.loaders.genotypes.grid import Cells, Grid, Line, open_grid
from warehouse.loaders.genotypes.marker_map import (
    UNNAMED_ALLELES,
    UNORIENTED,
    Marker,
    MarkerMap,
    describe_absent,
    marker_of,
    read_map,
    sites,
)
from warehouse.loaders.genotypes.matrix.layout import RAW_NAME, Layout, find_layout
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, Progress, workers
from warehouse.loaders.shared.limits import MAX_HELD_CALLS, check_samples, past_limit
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.notes import Note, info, warning
from warehouse.schema.genotype_options import GenotypeOptions

BLOCK_CELLS = 2**21
CELL_FIX = (
    "Give --ploidy for a polyploid, --dosage-coding centred for -1, 0, 1, or --missing for a code "
    "that means no call. Otherwise correct the cell."
)
UNORIENTED_NOTE = warning(
    "unoriented",
    "The file does not say which allele it counts, so the alleles are stored as <OTHER> and "
    "<COUNTED>. To name them, give --counted-allele and --ploidy, and a map with ref and alt.",
)
# Markers, and their (markers, samples) dosages of the allele that the file counts, in thousandths.
Parts = Iterator[tuple[list[Marker], Words]]


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    mapped = read_map(options.marker_map)
    with open_grid(path, options.sheet, progress) as grid:
        layout = find_layout(grid, mapped, options)
        if options.counted_allele and not (options.ploidy or options.dosage_coding or layout.program):
            raise UsageError(f"{path} does not state its ploidy.", fix="Give --ploidy with --counted-allele.")
        rows = _rows(grid, layout, options)
        if layout.markers_in_rows:
            samples, parts = layout.columns, _marker_rows(layout, rows)
        else:
            samples, parts = _transposed(path, layout, rows)
        is_oriented = bool(options.counted_allele) or layout.program == "plink"
        row = "marker" if layout.markers_in_rows else "sample"
        notes = [info("format", f"Read as a matrix with a row per {row}.")]
        if not is_oriented:
            notes.append(UNORIENTED_NOTE)
        yield GenotypeFile(
            format="matrix",
            samples=make_distinct(samples),
            accessions=samples,
            parts=_blocks(path, layout, parts, mapped, options, notes),
            is_oriented=is_oriented,
            notes=notes,
        )


def _rows(grid: Grid, layout: Layout, options: GenotypeOptions) -> Iterator[tuple[Cells, Words]]:
    ploidy = options.ploidy or 2
    coding = options.dosage_coding or ("share" if layout.program == "tassel" else "count")
    low, high = {"count": (0, ploidy), "centred": (-ploidy / 2, ploidy / 2), "share": (0, 1)}[coding]
    blanks = {*NO_DOSAGES, *map(str.upper, options.missing)}

    def thousandths(text: str) -> int | None:
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if text.upper() in blanks or (f"{value:g}" in blanks and not math.isnan(value)):
            return MISSING_WORD
        return round((value - low) / (high - low) * ploidy * DS_SCALE) if low <= value <= high else None

    def parse(lines: list[Line]) -> tuple[Cells, Words]:
        cells = grid.split(lines, layout.n_labels, layout.columns)
        return cells, cells.decode(thousandths, np.uint16, f"a dosage from {low:g} to {high:g}", CELL_FIX)

    return ordered_map(parse, grid.blocks(layout.line), workers())


def _marker_rows(layout: Layout, rows: Iterable[tuple[Cells, Words]]) -> Parts:
    for cells, values in rows:
        labelled = zip(cells.numbers, cells.labels, strict=True)
        yield [marker_of(cells.path, line, labels, layout.roles) for line, labels in labelled], values


def _transposed(path: Path, layout: Layout, rows: Iterable[tuple[Cells, Words]]) -> tuple[list[str], Parts]:
    samples: list[str] = []
    held = []
    max_rows = MAX_HELD_CALLS // len(layout.columns)
    for cells, values in rows:
        names = [labels[layout.roles["name"]].strip() for labels in cells.labels]
        if "" in names:
            raise cells.error(names.index(""), "the sample has no name", "Name it, or remove the row.")
        samples += names
        held.append(values)
        check_samples(path, len(samples))
        if len(samples) > max_rows:
            fix = "Export it with markers in rows, or as VCF or PLINK bed."
            raise past_limit(path, "a matrix with samples in rows", f"{MAX_HELD_CALLS:,} calls", fix)
    size = max(1, BLOCK_CELLS // len(samples))
    cuts = (slice(start, start + size) for start in range(0, len(layout.columns), size))
    blocks = ((layout.columns[cut], np.vstack([values[:, cut] for values in held])) for cut in cuts)
    return samples, (([*map(Marker, names)], values.T.copy()) for names, values in blocks)


def _blocks(
    path: Path, layout: Layout, parts: Parts, mapped: MarkerMap, options: GenotypeOptions, notes: list[Note]
) -> Iterator[Block]:
    ploidy, highest, n_fractional = options.ploidy or 2, 0, 0
    names = []
    for given, values in parts:
        markers, is_flipped = [], []
        for marker in given:
            letters = ("", "")
            if layout.program == "plink" and (match := RAW_NAME.fullmatch(marker.name)):
                marker, letters = Marker(match[1]), (match[2].upper(), (match[3] or "").upper())
            names.append(marker.name)
            marker = mapped.get(marker.name, marker)
            ref, alt, counts_ref = _alleles(path, marker, letters, options.counted_allele)
            markers.append(marker._replace(ref=ref, alt=alt))
            is_flipped.append(counts_ref)
        is_called = values != MISSING_WORD
        highest = max(highest, int(values.max(initial=0, where=is_called)))
        np.subtract(ploidy * DS_SCALE, values, out=values, where=is_called & np.array(is_flipped)[:, None])
        nearest = (values + DS_SCALE // 2) // DS_SCALE
        n_in_block = int(np.count_nonzero(is_called & (nearest * DS_SCALE != values)))
        n_fractional += n_in_block
        dosage = nearest.astype(np.uint8) | ~is_called * np.uint8(MISSING)
        ds = values if n_in_block and not options.ignore_ds else None
        yield Block(sites(path, markers), Calls.of_ploidy(dosage, ploidy, ds))
    if highest <= DS_SCALE and not (options.ploidy or options.dosage_coding or layout.program):
        raise InputError(
            f"{path}: no dosage is above 1, so 1 may or may not be a heterozygote.",
            fix="Give --dosage-coding share if 1 is a homozygote, --ploidy 1 for haploids, else --ploidy 2.",
        )
    notes += describe_absent(path, names, mapped)
    if n_fractional:
        text = f"Rounded {count(n_fractional, 'fractional dosage')} to the nearest call."
        kept = "" if options.ignore_ds else " The fractions are kept as DS."
        notes.append(info("fractional_dosages", text + kept))


def _alleles(
    path: Path, marker: Marker, letters: tuple[str, str], counted: str | None
) -> tuple[str, str, bool]:
    """Return REF, ALT and whether the file counts REF. `letters` are PLINK's counted and other allele."""
    letter, other = ("" if text in ("0", ".") else text for text in letters)
    if letter and (marker.ref or marker.alt):
        if letter not in (marker.ref, marker.alt):
            problem = f"{path} counts {letter} at {marker.name}, but the map has {marker.ref}/{marker.alt}."
            raise InputError(problem, fix="Give the map that the file was exported with.")
        return marker.ref or UNNAMED_ALLELES[0], marker.alt or UNNAMED_ALLELES[1], letter == marker.ref
    if not counted:
        return other or UNORIENTED[0], letter or UNORIENTED[1], False
    ref, alt = (letter, other) if counted == "ref" else (other, letter)
    return marker.ref or ref or UNNAMED_ALLELES[0], marker.alt or alt or UNNAMED_ALLELES[1], counted == "ref"
