"""Opens a table of calls, with markers in its rows or in its columns."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from warehouse.errors import UsageError, listing
from warehouse.execution.parallel import ordered_map
from warehouse.genetics.arrays import Words
from warehouse.genetics.chromosomes import natural_key
from warehouse.loaders.genotypes.call_forms import count_cells
from warehouse.loaders.genotypes.columns import SUMMARY_ROWS
from warehouse.loaders.genotypes.grid import Cells, Grid, Line, describe_summary_row, open_grid
from warehouse.loaders.genotypes.letters import A_AND_B, Alleles, Coding, Split, describe_tallies
from warehouse.loaders.genotypes.marker_map import (
    Marker,
    MarkerMap,
    describe_absent,
    marker_of,
    read_map,
    with_units,
)
from warehouse.loaders.genotypes.matrix.dosages import Dosages
from warehouse.loaders.genotypes.matrix.layout import RAW_NAME, Layout, find_layout
from warehouse.loaders.genotypes.named_calls import Spellings, named_blocks
from warehouse.loaders.genotypes.parse import GenotypeFile, Progress, workers
from warehouse.loaders.genotypes.sample_rows import BLOCK_CELLS, Parts, SampleRows
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.notes import Note, info, warning
from warehouse.schema.genotype_options import GenotypeOptions

CONTENTS = {None: "dosages", "bases": "letters", "ab": "A and B", "numbers": "numbered alleles"}
Rows = Iterable[tuple[Cells, Words]]


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    mapped = read_map(options.marker_map)
    with open_grid(path, options.sheet, progress) as opened:
        grid, layout = find_layout(opened, mapped, options)
        notes = _describe(layout)
        if layout.alphabet:
            spellings, (split, fixed) = Spellings(path), _splitter(grid, layout, options)
            decode: Callable[[Cells], Words] = functools.partial(_encode, spellings, split, fixed)
        else:
            dosages = Dosages(path, layout, options)
            decode = dosages.decode

        def parse(lines: list[Line]) -> tuple[Cells, Words]:
            cells = grid.split(lines, len(layout.labels), layout.columns)
            return cells, decode(cells)

        rows = ordered_map(parse, _without_summary(grid, notes).blocks(layout.line), workers())
        if layout.markers_in_rows:
            samples, facts, parts = layout.columns, dict[str, list[str]](), _marker_rows(layout, rows)
        else:
            samples, facts, parts = _sample_rows(path, layout, rows)
        parts = _in_genetic_order(_placed(path, layout, parts, mapped, notes))
        if layout.alphabet:
            blocks = named_blocks(path, parts, samples, spellings, split, fixed)
        else:
            blocks = dosages.blocks(parts, mapped, notes)
        yield GenotypeFile(
            format="matrix",
            samples=make_distinct(samples),
            accessions=samples,
            sample_attributes=dict(facts),
            parts=blocks,
            ref_is_genome=False if layout.alphabet else None,
            is_oriented=bool(layout.alphabet) or dosages.is_oriented,
            notes=notes,
            describe=describe_tallies,
        )


def _describe(layout: Layout) -> list[Note]:
    row = "marker" if layout.markers_in_rows else "sample"
    table = f"{layout.program}'s table" if layout.program else "a table"
    notes = [info("format", f"Read as {table} of {CONTENTS[layout.alphabet]}, with a row per {row}.")]
    unread = [name for place, name in enumerate(layout.labels) if name and place not in layout.roles.values()]
    if unread and layout.markers_in_rows:
        notes.append(info("columns_not_read", f"These columns are not samples: {listing(unread, 12)}."))
    elif unread and layout.map_rows:
        text = f"Kept as attributes of samples: {listing(unread, 12)}. Load traits from a separate table."
        notes.append(warning("traits_beside_calls", text))
    return notes


def _splitter(grid: Grid, layout: Layout, options: GenotypeOptions) -> tuple[Split, Alleles]:
    """Return the function that splits a call, and the alleles of every marker if the alphabet fixes them."""
    if options.dosage_coding not in (None, "alleles"):
        raise UsageError(f"{grid.path} holds alleles rather than dosages.", fix="Leave out --dosage-coding.")
    coding = Coding(options.ploidy, frozenset(map(str.upper, options.missing)))
    if layout.alphabet != "numbers":
        return coding.split_letters, A_AND_B if layout.alphabet == "ab" else ()
    cells = count_cells([row.cells for row in grid.top if row.number > layout.line], len(layout.labels))
    calls = [{a.strip() for a in cell.replace("|", "/").split("/")} for cell in cells.keys() - coding.missing]
    # As in a VCF, 0 is an allele if it pairs with 1 or if there is no allele 2. Otherwise it means no call.
    if {"0", "1"} in calls or (not any("2" in call for call in calls) and {"1"} in calls):
        return coding.split_numbers, ("0", "1")
    return lambda text, _: coding.split_numbers(text, ()), ()


def _encode(spellings: Spellings, split: Split, fixed: Alleles, cells: Cells) -> Words:
    """Return the codes of the calls. They are checked here, where their lines are known."""
    problems = {}

    def code(text: str) -> int | None:
        try:
            split(text, fixed)
        except ValueError as error:
            problems[text] = error.args
            return None
        return spellings.code(text)

    is_bad = np.array([code(text.strip()) is None for text in cells.texts])
    if is_bad.any() and len(found := np.argwhere(is_bad.take(cells.codes))):
        row, column = found[0]
        text = cells.texts[cells.codes[row, column]].strip()
        problem, fix = problems[text]
        raise cells.error(row, f"{cells.columns[column]} has {text[:50]!r}, which {problem}", fix)
    return cells.decode(code, np.uint16, "a genotype", "")


def _without_summary(grid: Grid, notes: list[Note]) -> Grid:
    """Leave out a last row such as Total."""

    def lines() -> Iterator[Line]:
        last = next(grid.lines)
        for line in grid.lines:
            yield last
            last = line
        if key(last.text[:100].partition(grid.separator)[0]) in SUMMARY_ROWS:
            notes.append(describe_summary_row(last.number))
        else:
            yield last

    return dataclasses.replace(grid, lines=lines())


def _marker_rows(layout: Layout, rows: Rows) -> Parts:
    for cells, values in rows:
        labelled = zip(cells.numbers, cells.labels, strict=True)
        yield [marker_of(cells.path, line, labels, layout.roles) for line, labels in labelled], values


def _sample_rows(path: Path, layout: Layout, rows: Rows) -> tuple[list[str], dict[str, list[str]], Parts]:
    """Return the samples, the attributes in their other labels, and the calls."""
    held, labels, place = SampleRows(path), list[list[str]](), layout.roles["name"]
    for cells, values in rows:
        names = [row[place].strip() for row in cells.labels]
        if "" in names:
            raise cells.error(names.index(""), "the sample has no name", "Name it, or remove the row.")
        labels += cells.labels
        held.add(values)
    columns = [[cell.strip() for cell in column] for column in zip(*labels, strict=True)]
    headed = () if layout.program else enumerate(layout.labels)
    facts = {name.lower(): columns[index] for index, name in headed if name and index != place}
    return columns[place], facts, held.by_marker(_markers_of_columns(path, layout))


def _markers_of_columns(path: Path, layout: Layout) -> list[Marker]:
    if not layout.map_rows:
        return list(map(Marker, layout.columns))
    start = len(layout.labels)
    rows = [row.cells[start:] + [""] * len(layout.columns) for row in layout.map_rows.values()]
    described = list(zip(layout.columns, *rows, strict=False))
    roles = with_units({role: place for place, role in enumerate(["name", *layout.map_rows])}, described)
    return [marker_of(path, layout.line, cells, roles) for cells in described]


def _placed(path: Path, layout: Layout, parts: Parts, mapped: MarkerMap, notes: list[Note]) -> Parts:
    """Replace each marker by that of the map. The names of PLINK's columns also hold alleles."""
    names: list[str] = []
    for markers, values in parts:
        if layout.program == "PLINK":
            names += [match[1] for marker in markers if (match := RAW_NAME.fullmatch(marker.name))]
            yield markers, values
        else:
            names += [marker.name for marker in markers]
            yield [mapped.get(marker.name, marker) for marker in markers], values
    notes += describe_absent(path, names, mapped)


def _in_genetic_order(parts: Parts) -> Parts:
    """Sort markers that have only cM, since their order is then all that analyses know of their places."""
    first = next(parts)
    if any(marker.pos for marker in first[0]) or all(marker.cm is None for marker in first[0]):
        yield first
        yield from parts
        return
    rows = [pair for markers, values in (first, *parts) for pair in zip(markers, values, strict=True)]
    rows.sort(key=lambda pair: (pair[0].cm is None, natural_key(pair[0].chrom), pair[0].cm or 0))
    size = max(1, BLOCK_CELLS // first[1].shape[1])
    for start in range(0, len(rows), size):
        markers, values = zip(*rows[start : start + size], strict=True)
        yield list(markers), np.vstack(values)
