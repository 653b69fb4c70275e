"""Parses the fixed columns of VCF records."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from warehouse.genetics.arrays import Integers
from warehouse.loaders.genotypes.faults import RecordError

T = TypeVar("T")
SCORES = re.compile(rb"(?:^|;)(AR2|DR2|R2)=([^;]*)")
BASES = re.compile(r"[ACGTNRYSWKMBDHV]+")
ALLELE = re.compile(r"[^\s,]+")
NO_VALUE = {b".", b"", b"NA"}


def parse_sites(columns: Sequence[Sequence[bytes]]) -> dict[str, pa.Array]:
    """Return the columns of `stored.variants`, except the ids, from CHROM to INFO."""
    chroms, positions, ids, refs, alts, qualities, filters, infos = columns
    # Most columns repeat a few values, so each is examined once.
    pairs, pair_of = distinct(list(zip(refs, alts, strict=True)))
    described = []
    for pair in pairs:
        try:
            described.append(describe_alleles(*pair))
        except ValueError as error:
            raise RecordError(int(np.argmax(pair_of == len(described))), str(error)) from None
    pos = _positions(positions)
    chrom = _by_value(chroms, lambda cells: [name or "Un" for name in _texts(cells, "CHROM")], pa.string())
    names = _texts(ids, "ID")
    if not all(names):
        places = zip(names, chrom.to_pylist(), pos, map(described.__getitem__, pair_of.tolist()), strict=True)
        names = [
            name or f"{sequence}:{at}:{ref}:{alt or '.'}" for name, sequence, at, (ref, alt, *_) in places
        ]
    ar2, dr2 = _imputation_scores(infos)
    types = {"ref": "string", "alt": "string", "n_alleles": "int64", "is_snp": "bool", "is_indel": "bool"}
    return {
        "variant": pa.array(names, pa.string()),
        "chrom": chrom,
        "pos": pa.array(pos if all(pos) else [at or None for at in pos], pa.int64()),
        "quality": _by_value(qualities, _qualities, pa.float64()),
        "filter": _by_value(filters, lambda cells: _texts(cells, "FILTER"), pa.string()),
        "ar2": ar2,
        "dr2": dr2,
    } | {
        name: pa.array(values, pa.type_for_alias(kind)).take(pair_of)
        for (name, kind), values in zip(types.items(), zip(*described, strict=True), strict=True)
    }


def distinct(cells: Sequence[T]) -> tuple[list[T], Integers]:
    """Return the distinct cells in order of first occurrence, and each cell's index among them."""
    if cells.count(cells[0]) == len(cells):
        return [cells[0]], np.zeros(len(cells), np.int64)
    index_of = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    return list(index_of), np.fromiter(map(index_of.__getitem__, cells), np.int64, len(cells))


def _by_value(cells: Sequence[bytes], parse: Callable[[list[bytes]], Any], kind: pa.DataType) -> pa.Array:
    values, value_of = distinct(cells)
    try:
        return pa.array(parse(values), kind).take(value_of)
    except RecordError as error:
        error.row = cells.index(values[error.row])
        raise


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
    values = []
    for row, cell in enumerate(cells):
        try:
            values.append(None if cell in NO_VALUE else float(cell))
        except ValueError:
            problem = f"QUAL is {cell.decode(errors='replace')!r}, which is not a number"
            raise RecordError(row, problem) from None
    return values


@functools.lru_cache(64)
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


def _imputation_scores(infos: Sequence[bytes]) -> tuple[pa.Array, pa.Array]:
    if b"R2=" not in b"".join(infos):
        return pa.nulls(len(infos), pa.float64()), pa.nulls(len(infos), pa.float64())
    ar2: list[float | None] = [None] * len(infos)
    dr2 = ar2.copy()
    for row, info in enumerate(infos):
        for key, text in SCORES.findall(info):
            try:
                scores = [float(item) for item in text.split(b",") if item not in NO_VALUE]
            except ValueError:
                problem = f"{key.decode()} is {text.decode(errors='replace')!r}, which is not a number"
                raise RecordError(row, problem) from None
            if key != b"R2" or dr2[row] is None:
                (ar2 if key == b"AR2" else dr2)[row] = min((s for s in scores if s == s), default=None)
    return pa.array(ar2, pa.float64()), pa.array(dr2, pa.float64())
