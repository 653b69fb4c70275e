"""Opens a DArT report: DArTseq SNPs in one row or two, SilicoDArT, or DArTag doses."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from warehouse.errors import InputError, UsageError, count
from warehouse.genetics.arrays import Bytes
from warehouse.genetics.genotypes import MAX_PLOIDY, MISSING, Calls, totals
from warehouse.loaders.genotypes.call_forms import NO_DOSAGES
from warehouse.loaders.genotypes.dart import markers as dart_markers
from warehouse.loaders.genotypes.dart.header import Header, read_header
from warehouse.loaders.genotypes.grid import Cells, Line, open_grid
from warehouse.loaders.genotypes.marker_map import Marker, MarkerMap, describe_absent, read_map, sites
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, Progress
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.notes import Note, info
from warehouse.schema.genotype_options import GenotypeOptions

NAMES = {
    "one-row": "a one-row DArTseq report (0 is REF, 1 the SNP homozygote, 2 the heterozygote)",
    "two-row": "a two-row DArTseq report",
    "silico": "a SilicoDArT report: dominant markers, with dosage 1 where the tag is present",
    "dose": "a DArTag dose report, whose counts of REF are stored as counts of ALT",
}
SNP_KINDS = ("one-row", "two-row")
SHARES = ("ref_share", "het_share", "alt_share")
# For each way of recoding the calls, the dosages that would correspond to SHARES.
READINGS = {"as_read": [0, 1, 2], "1 and 2 exchanged": [0, 2, 1], "REF and SNP exchanged": [2, 1, 0]}
ROUNDING = 0.005  # of a share, as a spreadsheet may have left two decimals
MIN_CHECKED_MARKERS = 20  # fewer markers can fit another coding by chance
MAX_INFERRED_PLOIDY = 8
MIN_TOP_DOSES = 20  # calls; with fewer, a higher dose may be absent by chance
CELL_FIX = "Correct the cell, or declare it with --missing. Files of read counts cannot be loaded."


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    with open_grid(path, options.sheet, progress) as grid:
        header = read_header(grid, options.assembly)
        notes = [info("format", f"Read as {NAMES[header.kind]}.")]
        ploidy, mapped = _ploidy(path, header, options, notes), read_map(options.marker_map)
        names: list[str] = []  # of all markers, filled in as the blocks are parsed

        def parse(lines: list[Line]) -> Block:
            cells = grid.split(lines, len(header.labels), header.samples)
            return _block(header, cells, ploidy, options, mapped, names)

        def describe(total: Counter[str]) -> list[Note]:
            absent = describe_absent(path, sorted(names), mapped)
            return absent + _describe_shares(path, total) + _describe_places(header, total, bool(mapped))

        yield GenotypeFile(
            format="dart",
            samples=make_distinct(header.samples),
            accessions=header.samples,
            sample_attributes=header.attributes,
            parts=grid.blocks(header.line),
            parse=parse,
            assembly=header.assembly,
            is_dominant=header.kind == "silico",
            is_stranded=header.kind in SNP_KINDS and "strand" in header.columns and not mapped,
            notes=notes,
            describe=describe,
        )


def _ploidy(path: Path, header: Header, options: GenotypeOptions, notes: list[Note]) -> int:
    if header.kind == "silico":
        return 1
    if header.kind != "dose":
        if (options.ploidy or 2) > 2:
            problem = f"{path}: DArTseq calls do not distinguish the heterozygotes of a polyploid."
            raise UsageError(problem, fix="Leave out --ploidy, to store them as diploid.")
        return options.ploidy or 2
    if options.ploidy:
        return options.ploidy
    with open_grid(path, options.sheet) as grid:
        split = (grid.split(lines, len(header.labels), header.samples) for lines in grid.blocks(header.line))
        n_by_dose = np.zeros(MISSING + 1, np.int64)
        for cells in split:
            n_by_dose += np.bincount(_codes(cells, MAX_PLOIDY, options).ravel(), minlength=MISSING + 1)
    highest = int(np.flatnonzero(n_by_dose[:MISSING]).max(initial=0))
    evidence = f"highest dose is {highest}, in {count(int(n_by_dose[highest]), 'call')}"
    if highest not in range(2, MAX_INFERRED_PLOIDY + 1, 2) or n_by_dose[highest] < MIN_TOP_DOSES:
        fix = "Give --ploidy. Files of read counts cannot be loaded."
        raise InputError(f"{path} does not state its ploidy, and its {evidence}.", fix=fix)
    notes.append(info("ploidy_inferred", f"The ploidy is taken to be {highest}, because the {evidence}."))
    return highest


def _block(
    header: Header, cells: Cells, ploidy: int, options: GenotypeOptions, mapped: MarkerMap, names: list[str]
) -> Block:
    tally = Counter[str]()
    dosage = _dosages(header, cells, ploidy, options, tally)
    if header.kind == "two-row":
        cells = dataclasses.replace(cells, numbers=cells.numbers[1::2], labels=cells.labels[1::2])
    if header.kind in SNP_KINDS:
        tally.update(_compare_shares(header, cells, dosage))
        if ploidy == 1:
            tally["haploid_hets"] = int(np.count_nonzero(dosage == 1))
            dosage = np.where((dosage == 1) | (dosage == MISSING), np.uint8(MISSING), dosage // 2)
    markers, tally["unstranded"] = dart_markers.read_markers(header, cells)
    if mapped:
        names.extend(marker.name for marker in markers)
        markers = [_on_map(header, marker, mapped) for marker in markers]
    tally.update(markers=len(markers), unplaced=sum(not marker.pos for marker in markers))
    calls, details = Calls.of_ploidy(dosage, ploidy), dart_markers.details(header, cells)
    return Block(sites(cells.path, markers), calls, tallies=tally, details=details)


def _on_map(header: Header, marker: Marker, mapped: dict[str, Marker]) -> Marker:
    """Take the positions from the map alone, and also the alleles of DArTag reports, which have none."""
    entry = mapped.get(marker.name, Marker(marker.name))
    if header.kind == "dose" and entry.ref and entry.alt:
        marker = marker._replace(ref=entry.ref, alt=entry.alt)
    return marker._replace(chrom=entry.chrom, pos=entry.pos)


def _codes(cells: Cells, highest: int, options: GenotypeOptions) -> Bytes:
    meanings = {f"{n}{end}": n for n in range(highest + 1) for end in ("", ".0")}
    meanings |= dict.fromkeys((*NO_DOSAGES, *map(str.upper, options.missing)), MISSING)
    expected = f"a call of 0 to {highest}"
    return cells.decode(lambda text: meanings.get(text.upper()), np.uint8, expected, CELL_FIX)


def _dosages(
    header: Header, cells: Cells, ploidy: int, options: GenotypeOptions, tally: Counter[str]
) -> Bytes:
    if header.kind == "two-row":
        dart_markers.check_pairs(header, cells)
    codes = _codes(cells, {"one-row": 2, "dose": ploidy}.get(header.kind, 1), options)
    if header.kind == "silico":
        return codes
    if header.kind == "two-row":
        has_ref, has_alt = codes[::2], codes[1::2]
        either = has_ref | has_alt
        tally["neither"] = int(np.count_nonzero(either == 0))
        dosage, is_missing = np.uint8(1) + has_alt - has_ref, either != 1
    else:
        is_missing = codes == MISSING
        # Exchanging the two low bits exchanges the codes 1 and 2.
        dosage = np.uint8(ploidy) - codes if header.kind == "dose" else (codes << 1 | codes >> 1) & 3
    dosage |= is_missing * np.uint8(MISSING)
    return dosage


def _compare_shares(header: Header, cells: Cells, dosage: Bytes) -> dict[str, int]:
    """Count the markers whose calls reproduce the report's Freq columns, under each of `READINGS`."""
    stated = np.array([dart_markers.numbers(header, cells, role) for role in SHARES])
    found = np.array([totals(dosage == value, axis=1) for value in range(3)])
    is_checked = ~np.isnan(stated).any(axis=0) & found.any(axis=0)
    shares, stated = found[:, is_checked] / found[:, is_checked].sum(axis=0), stated[:, is_checked]
    fits = {name: (abs(shares[order] - stated) <= ROUNDING).all(axis=0) for name, order in READINGS.items()}
    return {name: int(is_fit.sum()) for name, is_fit in fits.items()} | {"checked": int(is_checked.sum())}


def _describe_shares(path: Path, total: Counter[str]) -> list[Note]:
    checked, agreeing = total["checked"], total["as_read"]
    best = max(READINGS, key=total.__getitem__)
    if checked >= MIN_CHECKED_MARKERS and total[best] > agreeing + 0.5 * (checked - agreeing):
        raise InputError(
            f"{path}: the calls of {total[best]:,} of {count(checked, 'marker')} fit FreqHomRef, FreqHomSnp "
            f"and FreqHets with {best}, and only {agreeing:,} as they are.",
            fix="They seem recoded. Load the report as delivered, or the calls alone as a matrix.",
        )
    if not checked:
        return []
    text = f"The calls reproduce the report's Freq columns at {agreeing:,} of {count(checked, 'marker')}."
    cause = " They differ where samples were removed or calls edited." if agreeing < checked else ""
    return [info("frequencies_checked", text + cause)]


def _describe_places(header: Header, total: Counter[str], has_map: bool) -> list[Note]:
    if total["unplaced"] == total["markers"]:
        return [info("positions", "No marker has a position.")]
    source = "from the map" if has_map else f"on {header.assembly}" if header.assembly else "as in the report"
    text = f"Positions are {source}; {total['unplaced']:,} of {count(total['markers'], 'marker')} have none."
    if header.kind in SNP_KINDS and not has_map:
        if "snp_pos" not in header.columns:
            how = "the tag's plus the SNP's offset" if "strand" in header.columns else "those of the tags"
            text += f" The report has no positions of SNPs, so these are approximate: {how}."
        if n := total["unstranded"]:
            text += f" No strand is given for {count(n, 'placed marker')}, whose alleles stay as on the tag."
    return [info("positions", text)]
