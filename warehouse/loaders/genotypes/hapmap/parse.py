"""Reads HapMap files. The first of a marker's `alleles` becomes REF, even if the genome has another base."""

import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from warehouse.errors import InputError, line_error
from warehouse.genetics.chromosomes import UNPLACED, without_decimals
from warehouse.genetics.genome import COMPLEMENT
from warehouse.loaders.genotypes.columns import SUMMARY_ROWS
from warehouse.loaders.genotypes.faults import CUT_OFF, CUT_OFF_FIX, RecordError
from warehouse.loaders.genotypes.grid import Line, cells_of, describe_summary_row
from warehouse.loaders.genotypes.hapmap.calls import parse_calls
from warehouse.loaders.genotypes.letters import Coding, describe_tallies
from warehouse.loaders.genotypes.marker_map import BLANKS
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, Progress, sites_of, workers
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.limits import MAX_LINE_BYTES, check_samples
from warehouse.loaders.shared.lines import CHUNK_BYTES, Chunk, read_chunks
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.loaders.shared.text import HEADER_WITHIN, PADDING, bounded_lines, open_text
from warehouse.notes import Note
from warehouse.schema.genotype_options import GenotypeOptions

COLUMNS = ["rs#", "alleles", "chrom", "pos", "strand", "assembly#", "center"]
COLUMNS += ["protLSID", "assayLSID", "panelLSID", "QCcode"]
FIXED = len(COLUMNS)
HEADER = re.compile(r'(?i)"? *rs\w*[#.]? *"?([\t,;| ]) *"?allele')
# Column names vary, so columns are read by position. These patterns check that none was removed or moved.
LANDMARKS = {2: "chr", 3: "pos|bp", 10: "^q.?c|code"}
UNKNOWN = ("", ".", "NA", "N/A")
R_POWER = re.compile(r"\d+(\.\d+)?e\+\d+")  # R writes 100000 as 1e+05; Excel's rounded form has a capital E


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    with ExitStack() as stack:
        file = stack.enter_context(open_text(path, options.sheet))
        lines = bounded_lines(path, file, MAX_LINE_BYTES)
        top, separator = _find_header(path, lines)
        number, line = len(top), top[-1]
        check_samples(f"{path}, line {number}", line.rstrip(PADDING + "\n").count(separator) + 1 - FIXED)
        samples = _samples(path, number, _cells(path, number, line, separator))
        has_line_feeds = all(text.endswith("\n") for text in top)
        if separator == "\t" and '"' not in line and has_line_feeds and file.encoding == "utf-8-sig":
            chunks = _after(number, stack.enter_context(closing(read_chunks(path, workers(), progress))))
        else:
            chunks = _normalized_chunks(path, number, lines, separator)
        first = next(chunks, Chunk(number, [b""]))
        assembly = b"".join(first.lines[0].split(b"\t")[5:6]).decode(errors="replace").strip()
        coding = Coding(options.ploidy, frozenset(map(str.upper, options.missing)))
        notes: list[Note] = []
        yield GenotypeFile(
            format="hapmap",
            samples=make_distinct(samples),
            accessions=samples,
            parts=itertools.chain([first], chunks),
            parse=lambda chunk: _parse(path, samples, coding, chunk, notes),
            notes=notes,
            assembly=None if assembly.upper() in UNKNOWN else assembly,
            ref_is_genome=False,
            describe=describe_tallies,
        )


def _find_header(path: Path, lines: Iterator[str]) -> tuple[list[str], str]:
    """Return the lines up to and including the header, and the separator."""
    top = []
    for line in itertools.islice(lines, HEADER_WITHIN):
        top.append(line)
        if found := HEADER.match(line):
            return top, found[1]
    raise InputError(f"{path} has no HapMap header.", fix=f"Its columns must start: {' '.join(COLUMNS)}")


def _cells(path: Path, number: int, line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in cells_of(path, Line(number, line), separator)]


def _samples(path: Path, number: int, names: list[str]) -> list[str]:
    while not names[-1]:
        names.pop()
    if len(names) <= FIXED or not all(re.search(x, names[i], re.I) for i, x in LANDMARKS.items()):
        problem = f"HapMap has {FIXED} columns about the marker, followed by the samples"
        raise line_error(path, number, problem, f"The columns must start: {' '.join(COLUMNS)}")
    if "" in names[FIXED:]:
        raise line_error(path, number, f"column {names.index('', FIXED) + 1} has no name", "Name the sample.")
    return names[FIXED:]


def _after(number: int, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    for first, lines in chunks:
        if rest := lines[max(0, number + 1 - first) :]:
            yield Chunk(max(first, number + 1), rest)


def _normalized_chunks(path: Path, number: int, lines: Iterator[str], separator: str) -> Iterator[Chunk]:
    """Convert a file with quotes, other separators or other line endings to plain tab-separated lines."""
    held, size = list[bytes](), 0
    for line in lines:
        cells = _cells(path, number + len(held) + 1, line, separator)
        held.append("\t".join(cells).encode() + b"\n" * line.endswith(("\r", "\n")))
        if (size := size + len(line)) >= CHUNK_BYTES:
            yield Chunk(number + 1, held)
            number, held, size = number + len(held), [], 0
    if held:
        yield Chunk(number + 1, held)


def _parse(path: Path, samples: list[str], coding: Coding, chunk: Chunk, notes: list[Note]) -> Block | None:
    numbered = [(number, line) for number, line in enumerate(chunk.lines, chunk.first_line) if line.strip()]
    if numbered and _is_summary(numbered[-1][1]):
        notes.append(describe_summary_row(numbered.pop()[0]))
    if not numbered:
        return None
    try:
        return _block([line for _, line in numbered], len(samples), coding)
    except RecordError as error:
        raise error.at(f"{path}, line {numbered[error.row][0]}", samples) from None


def _is_summary(line: bytes) -> bool:
    """Whether the row is one such as Total, which a spreadsheet has below the markers."""
    return key(line.partition(b"\t")[0].decode(errors="replace")) in SUMMARY_ROWS


def _block(lines: list[bytes], n: int, coding: Coding) -> Block:
    texts, markers = [], []
    for row, line in enumerate(lines):
        *fixed, text = line.rstrip(b"\r\n").split(b"\t", FIXED)
        if len(fixed) < FIXED:
            raise RecordError(row, f"the row has {len(fixed) + 1} columns, the header {FIXED + n:,}")
        try:
            markers.append([cell.decode().strip() for cell in fixed[:5]])
        except UnicodeDecodeError:
            raise RecordError(row, "the row is not UTF-8 text", fix="Save the file as UTF-8.") from None
        texts.append(text)
    if not lines[-1].endswith((b"\r", b"\n")):
        *others, last = texts[-1].split(b"\t")[:n]
        if len(last) < min(map(len, others), default=1):
            raise RecordError(-1, CUT_OFF, fix=CUT_OFF_FIX)
    names, listed, chroms, positions, strands = zip(*markers, strict=True)
    parsed, alleles, tallies = parse_calls(texts, listed, n, coding)
    for row in (row for row, strand in enumerate(strands) if strand == "-" and "B" not in alleles[row]):
        alleles[row] = tuple(allele.translate(COMPLEMENT) for allele in alleles[row])
        tallies["minus_strand"] += 1
    refs, alts = [(*found, "N")[0] for found in alleles], [",".join(found[1:]) for found in alleles]
    sequences = [UNPLACED if chrom.upper() in BLANKS else without_decimals(chrom) for chrom in chroms]
    sites = sites_of(names, sequences, list(map(_position, positions)), refs, alts)
    return Block(sites, parsed.calls, parsed.alleles, tallies)


def _position(cell: str) -> str:
    if R_POWER.fullmatch(cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return "." if cell in UNKNOWN else without_decimals(cell)
