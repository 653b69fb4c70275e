"""Reads BCF 2.2, compressed or raw, with the same result as for the equivalent VCF."""

import io
import itertools
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from warehouse.errors import InputError
from warehouse.loaders.genotypes.bcf.calls import CHARACTER, TYPES, Field, parse_fields
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, Progress, workers
from warehouse.loaders.genotypes.sites import parse_sites
from warehouse.loaders.genotypes.vcf.cells import ALLELE_SETS_KEY, PHASE_SET_KEYS
from warehouse.loaders.genotypes.vcf.parse import described
from warehouse.loaders.genotypes.vcf.records import checked_block
from warehouse.loaders.shared.limits import in_units, past_limit
from warehouse.loaders.shared.lines import CHUNK_BYTES, COPY_AGAIN, chunks_of, read_bytes
from warehouse.loaders.shared.vcf_header import Header, check_header_size, read_header
from warehouse.schema.genotype_options import GenotypeOptions

MAGIC = b"BCF\x02\x02"
LENGTHS = struct.Struct("<II")  # of a record's site, and of its samples' fields
SITE = struct.Struct("<iiifHHI")  # CHROM, POS, length, QUAL, and counts of INFO, alleles, samples and fields
MAX_RECORD_BYTES = 2**28
BLOCK_CELLS = 2**23
DECLARATION = re.compile(rb"##(contig|FILTER|INFO|FORMAT)=<(?:.*?,)??ID=([^,>]+)")
INDEX = re.compile(rb",IDX=(\d+)>\s*$")
SCORES = {b"AR2", b"DR2", b"R2"}
INTEGER_BYTES = {0x11: 1, 0x12: 2, 0x13: 4}  # by the type of a single integer
DAMAGED = "the record is damaged"


@dataclass(frozen=True)
class Names:
    """The header's dictionaries, which give the meaning of the numbers in records."""

    contigs: dict[int, bytes]
    keys: dict[int, bytes]  # of FILTER, INFO and FORMAT
    has_scores: bool
    fields: set[bytes]  # those to read
    n_header_lines: int


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    with closing(read_bytes(path, workers(), progress)) as data:
        text, rest = _header_text(path, data)
        pieces = (text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES))
        header, _ = read_header(path, chunks_of(path, pieces))
        names = _names(text, not options.ignore_ds)
        parts = _records(path, itertools.chain([rest], data), len(header.samples))
        yield described("bcf", header, options, parts, lambda part: _parse(header, names, *part))


def _header_text(path: Path, data: Iterator[bytes]) -> tuple[bytes, bytes]:
    """Return the header, which ends at a NUL, and the bytes that were read after it."""
    held, start = bytearray(), len(MAGIC) + 4
    for piece in data:
        held += piece
        if not MAGIC.startswith(held[: len(MAGIC)]):
            fix = "If it is a VCF, give --format vcf; else convert it with bcftools view."
            raise InputError(f"{path} is not BCF 2.2.", fix=fix)
        end = start + int.from_bytes(held[len(MAGIC) : start], "little")
        check_header_size(path, end)
        nul = held.find(0, max(start, len(held) - len(piece)), end)
        if nul >= 0 and (end - nul > CHUNK_BYTES or held[nul:end].strip(b"\0")):
            raise InputError(f"{path}: the header is damaged.", fix=COPY_AGAIN)
        if len(held) >= end:
            return bytes(memoryview(held)[start:end]).rstrip(b"\0"), bytes(held[end:])
    raise InputError(f"{path}: the file ends within its header.", fix=COPY_AGAIN)


def _names(text: bytes, with_ds: bool) -> Names:
    contigs: dict[bytes, int] = {}
    keys = {b"PASS": 0}
    for line in io.BytesIO(text):
        if declared := DECLARATION.match(line):
            known = contigs if declared[1] == b"contig" else keys
            index = INDEX.search(line)
            known.setdefault(declared[2], int(index[1]) if index else len(known))
    return Names(
        contigs={index: name for name, index in contigs.items()},
        keys={index: name for name, index in keys.items()},
        has_scores=bool(SCORES & keys.keys()),
        fields={b"GT", b"DP", b"GQ", *PHASE_SET_KEYS, ALLELE_SETS_KEY, *([b"DS"] if with_ds else [])},
        n_header_lines=text.rstrip().count(b"\n") + 1,
    )


def _records(path: Path, data: Iterator[bytes], n: int) -> Iterator[tuple[int, list[memoryview]]]:
    """Yield batches of whole records, each with the number of its first record."""
    held, number, needed = b"", 1, 0
    step = max(1, BLOCK_CELLS // n)  # a record without fields is short, however many the samples
    waiting: list[bytes] = []
    for piece in data:
        waiting.append(piece)
        if (needed := needed - len(piece)) > 0:
            continue
        held, waiting = b"".join([held, *waiting]), []
        view, records, start = memoryview(held), list[memoryview](), 0
        while start + LENGTHS.size <= len(held):
            size = LENGTHS.size + sum(LENGTHS.unpack_from(held, start))
            if size > MAX_RECORD_BYTES:
                place = f"{path}, record {number + len(records)}"
                raise past_limit(place, "the record's stated length", in_units(MAX_RECORD_BYTES), COPY_AGAIN)
            if size <= SITE.size:
                raise InputError(f"{path}, record {number + len(records)}: {DAMAGED}.", fix=COPY_AGAIN)
            if (needed := start + size - len(held)) > 0:
                break
            records.append(view[start : start + size])
            start += size
        for at in range(0, len(records), step):
            yield number + at, records[at : at + step]
        held, number = held[start:], number + len(records)
    if held:
        raise InputError(f"{path}, record {number}: the file is cut off.", fix=COPY_AGAIN)


def _parse(header: Header, names: Names, first: int, records: list[memoryview]) -> Block:
    try:
        block = _block(header, names, records)
    except RecordError as error:
        raise error.at(f"{header.path}, record {first + error.row}", header.samples) from None
    row = block.first_opposed_line
    return replace(block, first_opposed_line=None if row is None else names.n_header_lines + first + row)


def _block(header: Header, names: Names, records: list[memoryview]) -> Block:
    n = len(header.samples)
    cells, contents = [], []
    layouts = defaultdict(list)
    for row, record in enumerate(records):
        try:
            site, fields = _record(names, record, n)
        except (struct.error, LookupError, ValueError):
            raise RecordError(row, DAMAGED, fix=COPY_AGAIN) from None
        cells.append(site)
        contents.append(fields)
        layouts[tuple(fields)].append(row)
    sites = parse_sites(list(zip(*cells, strict=True)))
    n_alleles = sites["n_alleles"].to_numpy()
    groups = []
    for layout, rows in layouts.items():
        data = {field: b"".join([contents[row][field] for row in rows]) for field in layout}
        try:
            groups.append((rows, parse_fields(data, n_alleles[rows], n)))
        except RecordError as error:
            error.row = rows[error.row]
            raise
    return checked_block(header, sites, groups)


def _record(names: Names, record: memoryview, n: int) -> tuple[list[bytes], dict[Field, memoryview]]:
    """Return the cells from CHROM to INFO as VCF text, and the bytes of the fields to read."""
    site_bytes, _ = LENGTHS.unpack_from(record)
    contig, pos, _, quality, n_info, n_alleles, counts = SITE.unpack_from(record, LENGTHS.size)
    at, texts = LENGTHS.size + SITE.size, []
    for _ in range(1 + n_alleles):
        kind, _, value, at = _typed(record, at)
        if kind not in (0, CHARACTER):
            raise ValueError
        texts.append(value.tobytes().rstrip(b"\0") or b".")
    kind, _, value, at = _typed(record, at)
    filters = [names.keys[index] for index in np.frombuffer(value, TYPES[kind]).tolist()] if value else []
    scores = []
    for _ in range(n_info if names.has_scores else 0):
        key, at = _integer(record, at)
        kind, _, value, at = _typed(record, at)
        if value and names.keys[key] in SCORES:
            scores.append(names.keys[key] + b"=" + _as_text(kind, value))
    if at > LENGTHS.size + site_bytes:
        raise ValueError
    at, fields, seen = LENGTHS.size + site_bytes, {}, set()
    for _ in range(counts >> 24):
        key, at = _integer(record, at)
        kind, length, value, at = _typed(record, at, n)
        seen.add(names.keys[key])
        if value and names.keys[key] in names.fields:
            fields[Field(names.keys[key], kind, length)] = value
    alts = b",".join(texts[2:])
    if at != len(record) or counts != len(seen) << 24 | n or alts.count(b",") != max(0, n_alleles - 2):
        raise ValueError
    site = [names.contigs[contig], b"%d" % (pos + 1), texts[0], texts[1], alts]
    quality_text = str(np.float32(quality)).encode() if quality == quality else b"."
    return [*site, quality_text, b";".join(filters), b";".join(scores)], fields


def _typed(record: memoryview, at: int, times: int = 1) -> tuple[int, int, memoryview, int]:
    """Return a vector's type and length, the bytes of `times` such vectors, and where they end."""
    length, kind = divmod(record[at], 16)
    at += 1
    if length == 15:
        length, at = _integer(record, at)
    end = at + times * length * TYPES[kind].itemsize
    if end > len(record) or (length and not kind):
        raise ValueError
    return kind, length, record[at:end], end


def _integer(record: memoryview, at: int) -> tuple[int, int]:
    end = at + 1 + INTEGER_BYTES[record[at]]
    return int.from_bytes(record[at + 1 : end], "little"), end


def _as_text(kind: int, value: memoryview) -> bytes:
    """Format an INFO value. The shortest form of a float is the one that it had in the VCF."""
    if kind == CHARACTER:
        return value.tobytes().rstrip(b"\0")
    numbers = np.frombuffer(value, TYPES[kind])
    return ",".join(map(str, numbers if numbers.dtype.kind == "f" else numbers[numbers >= 0])).encode()
