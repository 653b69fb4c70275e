"""Reads a .bed with its .bim and .fam. Allele 1 becomes ALT and allele 2 REF, as PLINK 2 writes them."""

import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from warehouse.errors import InputError, count, line_error, listing
from warehouse.genetics.arrays import Bytes
from warehouse.genetics.genotypes import MISSING, Calls
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, Progress, sites_of, workers
from warehouse.loaders.genotypes.plink.text_files import (
    MISMATCH_FIX,
    Row,
    name_samples,
    pedigree_facts,
    read_rows,
)
from warehouse.loaders.shared.limits import MAX_SAMPLES
from warehouse.loaders.shared.lines import CHUNK_BYTES, read_bytes
from warehouse.loaders.shared.paths import companions
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.loaders.shared.text import check_size
from warehouse.notes import Note, warning
from warehouse.schema.genotype_options import GenotypeOptions

MAGIC = b"\x6c\x1b\x01"
CODES = np.array([2, MISSING, 1, 0], np.uint8)  # the count of allele 1 that each pair of bits stands for
DOSAGES = CODES[(np.arange(256)[:, None] >> np.arange(0, 8, 2)) & 3].view(np.uint32).ravel()
UNSEEN = ("0", ".")
HUMAN_NAMES = ("X", "Y", "XY", "MT")
MIN_SUSPECT_VARIANTS = 100
# If the .bed and .bim differ in length, read this much more of the longer one to report the difference.
COUNTED_SURPLUS_BYTES, COUNTED_SURPLUS_ROWS = 2**24, 1_000_000


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    if len(others := companions(path)) != 2:
        raise InputError(f"{path}: a PLINK file's name must end in .bed.", fix="Rename it.")
    if absent := [other.name for other in others if not other.exists()]:
        raise InputError(f"{path}: {' and '.join(absent)} must be in the same folder.", fix=MISMATCH_FIX)
    bim, fam = others
    check_size(fam, MAX_SAMPLES, f"{MAX_SAMPLES:,} samples")
    people = [cells for _, cells in read_rows(fam, (6,))]
    if not people:
        raise InputError(f"{fam} has no samples.", fix=MISMATCH_FIX)
    names, notes = name_samples(people)
    with closing(read_bytes(path, workers(), progress)) as data:
        yield GenotypeFile(
            format="plink",
            samples=make_distinct(names),
            accessions=names,
            sample_attributes=pedigree_facts(people),
            parts=_parts(path, data, len(people), notes),
            parse=lambda part: _parse(bim, len(people), *part),
            ref_is_genome=False,
            notes=notes,
        )


def _parts(path: Path, data: Iterator[bytes], n: int, notes: list[Note]) -> Iterator[tuple[list[Row], Bytes]]:
    """Yield rows of the .bim with their bytes. Only sizes and padding bits can show a mismatch of files."""
    bim, fam = companions(path)
    rows, width = read_rows(bim, (6, 5)), -(-n // 4)
    step = max(1, min(2**13, CHUNK_BYTES // n))
    held, size, m = b"", 0, 0
    last_bytes: set[int] = set()
    chroms: set[str] = set()
    for piece in filter(None, data):
        held += piece if size else _after_magic(path, piece)
        size += len(piece)
        whole = np.frombuffer(held, np.uint8, len(held) // width * width).reshape(-1, width)
        for start in range(0, len(whole), step):
            packed = whole[start : start + step]
            sites = list(itertools.islice(rows, len(packed)))
            m += len(sites)
            if len(sites) < len(packed):
                break
            last_bytes.update(packed[:, -1].tolist())
            chroms.update(cells[0] for _, cells in sites)
            yield sites, packed
        held = held[whole.size :]
        if size > m * width + COUNTED_SURPLUS_BYTES:
            problem = f"{path} is far longer than the {count(m, 'variant')} in {bim.name} need."
            raise InputError(problem, fix=MISMATCH_FIX)
    m += sum(1 for _ in itertools.islice(rows, COUNTED_SURPLUS_ROWS))
    if next(rows, None):
        raise InputError(f"{bim} has far more variants than {path.name} holds.", fix=MISMATCH_FIX)
    if size != (needed := len(MAGIC) + m * width):
        raise InputError(
            f"{path} has {count(size, 'byte')}, but {count(m, 'variant')} in {bim.name} and "
            f"{count(n, 'sample')} in {fam.name} need {needed:,}.",
            fix=MISMATCH_FIX,
        )
    used_bits = 2 * (n - 4 * (width - 1))
    if len({byte >> used_bits for byte in last_bytes}) > 1:
        problem = f"{path} has calls for more than the {count(n, 'sample')} in {fam.name}."
        raise InputError(problem, fix=MISMATCH_FIX)
    if used_bits > 2 and m >= MIN_SUSPECT_VARIANTS and max(last_bytes) < 2 ** (used_bits - 2):
        # This is only a warning: the files are valid, and a reference line can have such calls.
        text = f"The last sample has only allele 1, as the padding of a .bed does. Check that {fam.name} "
        notes.append(warning("last_sample_like_padding", text + "has no surplus line."))
    if "22" in chroms and (renamed := [name for name in HUMAN_NAMES if name in chroms]):
        text = f"There are chromosomes named {listing(renamed)}. Without --chr-set, PLINK writes 23 to 26"
        notes.append(warning("human_chromosomes", f"{text} as X, Y, XY and MT."))


def _after_magic(path: Path, start: bytes) -> bytes:
    if not start.startswith(MAGIC[:2]):
        fix = "A BED file of genome intervals holds no calls."
        raise InputError(f"{path} is not a PLINK .bed file.", fix=fix)
    if not start.startswith(MAGIC):
        fix = "Write it again with: plink2 --bfile PREFIX --make-bed --out NEW"
        raise InputError(f"{path} is not in PLINK's usual order, variant by variant.", fix=fix)
    return start[len(MAGIC) :]


def _parse(bim: Path, n: int, rows: list[Row], packed: Bytes) -> Block:
    dosage = np.ascontiguousarray(DOSAGES.take(packed).view(np.uint8)[:, :n])
    chroms, names, positions, alts, refs = map(list, zip(*((*c[:2], *c[-3:]) for _, c in rows), strict=True))
    tallies: Counter[str] = Counter()
    for row, position in enumerate(positions):
        if position.startswith("-") and position[1:].isdecimal():  # PLINK ignores such a variant
            tallies["negative_position"] += int((dosage[row] != MISSING).sum())
            positions[row], dosage[row] = "0", MISSING
    for row in (row for row in range(len(rows)) if refs[row] in UNSEEN or alts[row] in UNSEEN):
        calls = dosage[row]
        if refs[row] in UNSEEN:
            refs[row] = "N" if alts[row] in UNSEEN else alts[row]
            np.subtract(2, calls, out=calls, where=calls != MISSING)
        alts[row] = "."
        is_unseen = (calls != 0) & (calls != MISSING)
        tallies["without_alt"] += int(is_unseen.sum())
        calls[is_unseen] = MISSING
    try:
        sites = sites_of(names, chroms, positions, refs, alts)
    except RecordError as error:
        raise line_error(bim, rows[error.row][0], error.problem, error.fix) from None
    return Block(sites, Calls.of_ploidy(dosage, 2), tallies=tallies)
