"""Reads the calls of a KASP file, whether it has a row per call or a row per sample."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from warehouse.loaders.genotypes.detect import NO_KASP_CALLS, SAMPLE_CORNERS, kasp_columns
from warehouse.loaders.genotypes.grid import Grid, Row
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.limits import check_samples, past_limit
from warehouse.loaders.shared.text import check_size

WATER = "NTC"
MAX_CALLS = 20_000_000
MAX_REPLICATES = 20_000  # of one sample, such as the control on every plate
FACTS = {"masterplate": "plate", "masterwell": "well", "customerid": "customer_id"}


class Call(NamedTuple):
    line: int
    text: str


@dataclass
class Well:
    """One sample of DNA. It has several calls for a marker whose assay was repeated."""

    sample: str
    accession: str
    facts: dict[str, str]
    calls: dict[str, list[Call]] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    markers: dict[str, tuple[str, str]]  # with the alleles X and Y, empty where the file does not list them
    wells: list[Well]


def read_results(grid: Grid) -> Results:
    if not any(kasp_columns(row.cells) for row in grid.top):
        for row in grid.top:
            if len(row.cells) > 1 and key(row.cells[0]) in SAMPLE_CORNERS:
                return _wide(grid, row)
    check_size(grid.path, MAX_CALLS, f"{MAX_CALLS:,} calls")
    rows = list(grid.rows())
    for index, row in enumerate(rows):
        if columns := kasp_columns(row.cells):
            return _long(grid, rows[:index], row, columns, rows[index + 1 :])
    raise grid.error(
        rows[0].number,
        "there is no header of KASP results",
        "It needs SNPID, SubjectID and Call; or MarkerName, SampleName and SNPcall; or a first column "
        "named SampleName.LabID or Sample, and then one per marker.",
    )


def _long(grid: Grid, above: list[Row], header: Row, columns: dict[str, int], below: list[Row]) -> Results:
    listed = _listed_alleles(above)
    places = {FACTS[key(name)]: place for place, name in enumerate(header.cells) if key(name) in FACTS}
    markers: dict[str, tuple[str, str]] = {}
    wells: dict[tuple[object, ...], Well] = {}
    times = Counter[tuple[str, str]]()
    for line, cells in below:
        if cells == header.cells:
            continue
        if len(cells) > len(header.cells):
            raise grid.ragged(line, len(cells), len(header.cells))
        cells = cells + [""] * len(header.cells)
        marker, sample, call = (cells[columns[role]] for role in ("marker", "sample", "call"))
        is_unused = marker and not sample and call.upper() in NO_KASP_CALLS
        if is_unused or WATER in (sample.upper(), call.upper()):
            continue
        if not (marker and sample):
            fix = "Fill it in or remove the row, or copy the file again if it is cut off."
            raise grid.error(line, f"the row names no {'sample' if marker else 'marker'}", fix)
        markers.setdefault(marker, listed.get(marker, ("", "")))
        facts = {name: cells[place] for name, place in places.items()}
        times[sample, marker] += 1
        if times[sample, marker] > MAX_REPLICATES:
            raise past_limit(f"{grid.path}, line {line}", sample, f"{MAX_REPLICATES:,} replicates")
        where = (facts.get("plate"), facts["well"]) if facts.get("well") else (times[sample, marker],)
        well = wells.setdefault((sample, *where), Well(sample, sample, facts))
        well.calls.setdefault(marker, []).append(Call(line, call))
    return Results(markers, _joined(list(wells.values())))


def _listed_alleles(rows: list[Row]) -> dict[str, tuple[str, str]]:
    """Read the SNPs section of an LGC export. It ends at the next title, which is a row of one cell."""
    alleles: dict[str, tuple[str, str]] = {}
    places: list[int] = []
    for _, cells in rows:
        keys = [key(cell) for cell in cells]
        if {"snpid", "allelex", "alleley"} <= set(keys):
            places = [keys.index(name) for name in ("snpid", "allelex", "alleley")]
        elif len(cells) == 1:
            places = []
        elif places and len(cells) > max(places):
            marker, x, y = (cells[place] for place in places)
            alleles[marker] = (x.upper(), y.upper())
    return alleles


def _joined(wells: list[Well]) -> list[Well]:
    """Join a subject's wells into one sample if their markers differ. Otherwise they are replicates."""
    by_sample: dict[str, list[Well]] = {}
    for well in wells:
        subject_wells = by_sample.setdefault(well.sample, [])
        if host := next(
            (other for other in subject_wells if other.calls.keys().isdisjoint(well.calls)), None
        ):
            host.calls |= well.calls
            for name, value in well.facts.items():
                if value and value not in host.facts[name].split("; "):
                    host.facts[name] = "; ".join(filter(None, [host.facts[name], value]))
        else:
            subject_wells.append(well)
    return [well for subject_wells in by_sample.values() for well in subject_wells]


def _wide(grid: Grid, header: Row) -> Results:
    markers = grid.names(header, 1)
    if repeated := [name for name, times in Counter(markers).items() if times > 1]:
        raise grid.error(header.number, f"two columns are named {repeated[0]!r}", "Rename or remove one.")
    check_size(grid.path, MAX_CALLS // len(markers) + header.number, f"{MAX_CALLS:,} calls")
    wells: list[Well] = []
    for lines in grid.blocks(header.number):
        check_samples(grid.path, len(wells))
        cells = grid.split(lines, 1, markers)
        for row, (line, codes) in enumerate(zip(cells.numbers, cells.codes.tolist(), strict=True)):
            sample = name = cells.labels[row][0].strip()
            if not sample:
                raise grid.error(line, "the sample has no name", "Name it, or remove the row.")
            lab_id, texts = "", [cells.texts[code].strip() for code in codes]
            if key(header.cells[0]) == "samplenamelabid" and "." in sample:
                name, _, lab_id = sample.rpartition(".")
            if name.upper() != WATER and {text.upper() for text in texts} != {WATER}:
                calls = {marker: [Call(line, text)] for marker, text in zip(markers, texts, strict=True)}
                # Breedbase names a tissue sample as sample|||accession.
                wells.append(Well(sample, name.rpartition("|||")[2] or sample, {"lab_id": lab_id}, calls))
    return Results(dict.fromkeys(markers, ("", "")), wells)
