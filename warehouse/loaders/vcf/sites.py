"""Parses the fixed columns of VCF records."""

import re
from collections.abc import Sequence

import pyarrow as pa

from warehouse.loaders.vcf.faults import RecordError

SCORES = re.compile(rb"(?:^|;)(AR2|DR2|R2)=([^;]*)")
BASES = re.compile(r"[ACGTNRYSWKMBDHV]+")
ALLELE = re.compile(r"[^\s,]+")
NO_VALUE = {b".", b"", b"NA"}


def parse_sites(columns: Sequence[Sequence[bytes]]) -> dict[str, pa.Array]:
    """Return the columns of `stored.variants`, but for the ids, from CHROM to INFO."""
    chroms, positions, ids, refs, alts, qualities, filters, infos = columns
    # Alleles repeat, so each pair is examined once.
    pairs = list(zip(refs, alts, strict=True))
    described = {}
    for pair in dict.fromkeys(pairs):
        try:
            described[pair] = describe_alleles(*pair)
        except ValueError as error:
            raise RecordError(pairs.index(pair), str(error)) from None
    ref, alt, n_alleles, is_snp, is_indel = zip(*map(described.__getitem__, pairs), strict=True)
    pos = _positions(positions)
    chrom = _texts(chroms, "CHROM")
    if not all(chrom):
        chrom = [name or "Un" for name in chrom]
    names = _texts(ids, "ID")
    if not all(names):
        names = [name or f"{chrom[i]}:{pos[i]}:{ref[i]}:{alt[i] or '.'}" for i, name in enumerate(names)]
    ar2, dr2 = _imputation_scores(infos)
    return {
        "variant": pa.array(names, pa.string()),
        "chrom": pa.array(chrom, pa.string()),
        "pos": pa.array(pos if all(pos) else [own or None for own in pos], pa.int64()),
        "quality": pa.array(_qualities(qualities), pa.float64()),
        "filter": pa.array(_texts(filters, "FILTER"), pa.string()),
        "ar2": pa.array(ar2, pa.float64()),
        "dr2": pa.array(dr2, pa.float64()),
        "ref": pa.array(ref, pa.string()),
        "alt": pa.array(alt, pa.string()),
        "n_alleles": pa.array(n_alleles, pa.int64()),
        "is_snp": pa.array(is_snp, pa.bool_()),
        "is_indel": pa.array(is_indel, pa.bool_()),
    }


def _texts(cells: Sequence[bytes], column: str) -> Sequence[str | None]:
    joined = b"\t".join(cells)
    try:
        texts = joined.decode().split("\t")
    except UnicodeDecodeError as error:
        raise RecordError(joined.count(b"\t", 0, error.start), f"{column} is not UTF-8 text") from None
    if len(texts) != len(cells):
        raise RecordError([b"\t" in cell for cell in cells].index(True), f"{column} holds a tab")
    if b" " in joined:
        texts = [text.strip() for text in texts]
    if b"." not in joined and all(texts):
        return texts
    return [None if text in (".", "") else text for text in texts]


def _positions(cells: Sequence[bytes]) -> list[int]:
    if not (b"".join(cells).isdigit() and all(cells) and max(map(len, cells)) < 19):
        cells = [b"0" if cell.strip() == b"." else cell.strip() for cell in cells]
        for row, cell in enumerate(cells):
            if not cell.isdigit() or len(cell) >= 19:
                raise RecordError(row, f"POS is {cell.decode(errors='replace')!r}, which is not a position")
    return list(map(int, cells))


def _qualities(cells: Sequence[bytes]) -> list[float | None]:
    values = {}
    for cell in dict.fromkeys(cells):
        try:
            values[cell] = None if cell in NO_VALUE else float(cell)
        except ValueError:
            problem = f"QUAL is {cell.decode(errors='replace')!r}, which is not a number"
            raise RecordError(cells.index(cell), problem) from None
    return list(map(values.__getitem__, cells))


def describe_alleles(ref_cell: bytes, alt_cell: bytes) -> tuple[str, str | None, int, bool, bool]:
    ref, alt = (cell.decode(errors="replace").strip() for cell in (ref_cell, alt_cell))
    alts = [] if alt in (".", "") else alt.split(",")
    if not ALLELE.fullmatch(ref) or not all(map(ALLELE.fullmatch, alts)):
        raise ValueError(f"REF {ref!r} and ALT {alt!r} are not one allele and a list of alleles")
    alleles = [a.upper() if BASES.fullmatch(a.upper()) else a for a in [ref, *alts]]
    is_snp = bool(alts) and all(len(a) == 1 and a in "ACGT" for a in alleles)
    # TASSEL writes indels as - and +.
    is_indel = any(a in ("+", "-", "*") or (BASES.fullmatch(a) and len(a) != len(ref)) for a in alleles)
    return alleles[0], ",".join(alleles[1:]) or None, len(alleles), is_snp, is_indel


def _imputation_scores(infos: Sequence[bytes]) -> tuple[list[float | None], list[float | None]]:
    ar2: list[float | None] = [None] * len(infos)
    dr2 = ar2.copy()
    if b"R2=" in b"".join(infos):
        for row, info in enumerate(infos):
            for key, text in SCORES.findall(info):
                try:
                    scores = [float(item) for item in text.split(b",") if item not in NO_VALUE]
                except ValueError:
                    problem = f"{key.decode()} is {text.decode(errors='replace')!r}, which is not a number"
                    raise RecordError(row, problem) from None
                if key != b"R2" or dr2[row] is None:
                    (ar2 if key == b"AR2" else dr2)[row] = min((s for s in scores if s == s), default=None)
    return ar2, dr2
