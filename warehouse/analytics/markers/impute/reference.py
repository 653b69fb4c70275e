"""Reads a reference panel, and matches its variants to the target's."""

import gzip
import itertools
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from warehouse.analytics.markers.impute import beagle_files
from warehouse.analytics.markers.impute.target import Target
from warehouse.errors import DataError, count, listing
from warehouse.genetics.chromosomes import UNPLACED, match_chromosomes
from warehouse.notes import Note, info, warning

PHASED = re.compile(rb"[01]\|[01](?:\t[01]\|[01])*")
OTHER_FIELDS = re.compile(rb":[^\t]*")
SITES = {"pos": pl.Int64, "variant": pl.String, "ref": pl.String, "alt": pl.String, "place": pl.Int64}
MIN_SHARED = 5  # variants on a chromosome


class PanelRecord(NamedTuple):
    line: int
    chrom: str
    pos: int
    name: str
    ref: str
    alt: str
    calls: bytes


@dataclass(frozen=True)
class Reference:
    """One chromosome of a panel."""

    file: str  # in the working folder
    sites: pl.DataFrame  # by line: those of SITES, and the target's row, is_swapped and is_added


def read_reference(
    path: Path, folder: Path, target: Target, is_stranded: bool, notes: list[Note]
) -> dict[str, Reference]:
    """Write each chromosome into `folder` for Beagle, and return them by the target's names."""
    try:
        with gzip.open(path) if path.suffix.lower() in (".gz", ".bgz") else path.open("rb") as file:
            lines = enumerate(file, 1)
            samples = _samples(path, lines)
            panel = _split(path, _records(path, lines, len(samples), notes), len(samples), folder)
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError) as error:
        fix = "Copy the file again. It must be a VCF in UTF-8, and end in .gz if it is compressed."
        raise DataError(f"{path} cannot be read: {error}.", fix=fix) from None
    accessions = target.genotypes.samples
    if shared := sorted({*accessions["accession"], *accessions["sample"]}.intersection(samples)):
        text = f"The panel also contains {listing(shared, 3)}, so the accuracy is overestimated."
        notes.append(warning("panel_shares_accessions", text))
    return _match(path, panel, target, is_stranded, notes)


def _samples(path: Path, lines: Iterator[tuple[int, bytes]]) -> list[str]:
    header = next((line for _, line in lines if line.strip() and b"##" not in line[:5]), b"")
    if not header.startswith(b"#CHROM") or not (samples := header.decode().strip().split("\t")[9:]):
        fix = "A panel is a VCF (.vcf or .vcf.gz) with phased genotypes."
        raise DataError(f"{path} has no #CHROM line that names samples.", fix=fix)
    return samples


def _records(
    path: Path, lines: Iterator[tuple[int, bytes]], n: int, notes: list[Note]
) -> Iterator[PanelRecord]:
    n_multiallelic = 0
    for number, line in lines:
        if not line.strip():
            continue
        cells = line.rstrip().split(b"\t", 9)
        if len(cells) < 10 or cells[9].count(b"\t") != n - 1 or not re.fullmatch(rb"\d{1,10}", cells[1]):
            problem = f"{path}, line {number}: expected a record with a position and {count(n, 'sample')}."
            raise DataError(problem, fix="Check that the file is a complete VCF.")
        chrom, pos, name, ref, alt = (cell.decode() for cell in cells[:5])
        if "," in alt or alt == ".":
            n_multiallelic += 1
            continue
        if not PHASED.fullmatch(calls := cells[9] if cells[8] == b"GT" else OTHER_FIELDS.sub(b"", cells[9])):
            fix = "A panel has only calls such as 0|1. Phase it first: beagle gt=PANEL out=phased"
            raise DataError(f"{path}, line {number}: a call is missing, unphased or not diploid.", fix=fix)
        yield PanelRecord(number, chrom, int(pos), name, ref.upper(), alt.upper(), calls)
    if n_multiallelic:
        text = f"Left out of the panel: {count(n_multiallelic, 'non-biallelic variant')}."
        notes.append(info("panel_variants_left_out", text))


def _split(path: Path, records: Iterator[PanelRecord], n: int, folder: Path) -> dict[str, Reference]:
    panel: dict[str, Reference] = {}
    for chrom, group in itertools.groupby(records, lambda record: record.chrom):
        name = f"panel{len(panel)}.vcf.gz"
        with beagle_files.new_vcf(folder / name, "r", n) as file:
            sites = pl.DataFrame(_write(path, group, file, chrom in panel), SITES, orient="row")
        panel[chrom] = Reference(name, sites)
    return panel


def _write(
    path: Path, records: Iterator[PanelRecord], file: IO[bytes], is_repeat: bool
) -> Iterator[tuple[int, str, str, str, int]]:
    last = place = 0
    for pos, group in itertools.groupby(records, lambda record: record.pos):
        for number, _, _, name, ref, alt, calls in {(r.ref, r.alt): r for r in group}.values():
            if is_repeat or pos < last:
                raise DataError(f"{path}, line {number}: the panel is not sorted.", fix="Use bcftools sort.")
            last, place = pos, max(pos, place + 1)
            file.write(beagle_files.record(place, calls))
            yield pos, name, ref, alt, place


def _match(
    path: Path, panel: dict[str, Reference], target: Target, is_stranded: bool, notes: list[Note]
) -> dict[str, Reference]:
    groups = {chrom: rows for chrom, rows in target.groups.items() if chrom != UNPLACED}
    matched, n_placed, n_agreeing = {}, 0, 0
    for chrom, name in match_chromosomes(groups, panel).items():
        ours = target.variants[groups[chrom]].select("pos", "ref", "alt", row=groups[chrom], is_swapped=False)
        sites = panel[name].sites
        swapped = ours.with_columns(ref="alt", alt="ref", is_swapped=True)
        swapped = swapped.filter(pl.col("ref").str.len_chars() == pl.col("alt").str.len_chars())
        pairs = pl.concat([ours, swapped]).join(sites, ["pos", "ref", "alt"], maintain_order="left")
        pairs = pairs.unique("row", keep="first", maintain_order=True)
        n_placed, n_agreeing = n_placed + len(ours.join(sites, "pos", "semi")), n_agreeing + len(pairs)
        if not is_stranded:  # A/T and C/G SNPs look the same on both strands.
            pairs = pairs.filter(~pl.concat_str("ref", "alt").is_in(["AT", "TA", "CG", "GC"]))
        pairs = pairs.unique("place", keep="first", maintain_order=True)
        if len(pairs) >= MIN_SHARED:
            sites = sites.join(pairs["place", "row", "is_swapped"], "place", "left", maintain_order="left")
            in_doubt = ours.join(pairs, "row", "anti")["pos"].implode()
            is_added = pl.col("row").is_null() & ~pl.col("pos").is_in(in_doubt)
            matched[chrom] = Reference(panel[name].file, sites.with_columns(is_added=is_added))
    if not matched or n_agreeing < 0.75 * n_placed:
        raise DataError(
            f"{path} does not fit {target.genotypes.dataset}: they share {count(n_placed, 'position')}, "
            f"{n_agreeing:,} with the same alleles. The panel has {listing(panel) or 'no variant'}.",
            fix=f"Both must be on one assembly and strand, and share {MIN_SHARED} SNPs of a chromosome.",
        )
    swaps = pl.concat(part.sites["is_swapped"] for part in matched.values()).drop_nulls().to_numpy()
    text = (
        f"The panel has {len(swaps):,} of the variants ({swaps.sum():,} with REF and ALT swapped), on "
        f"{listing(sorted(matched, key=list(groups).index))}; {len(target.variants) - len(swaps):,} were "
        "imputed without it."
    )
    notes.append(info("panel_matched", text))
    return matched
