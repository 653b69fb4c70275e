"""Turns a chunk of a VCF's lines into checked variants and calls."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from warehouse.genetics.genotypes import DS_SCALE, MISSING, MISSING_WORD, Calls, absent_value
from warehouse.loaders.genotypes.faults import CUT_OFF, CUT_OFF_FIX, DS_OPPOSED, DS_OPPOSED_FIX, RecordError
from warehouse.loaders.genotypes.parse import Block
from warehouse.loaders.genotypes.sites import distinct, parse_sites
from warehouse.loaders.genotypes.vcf.cells import GT, Parsed, parse_spans
from warehouse.loaders.genotypes.vcf.columns import Spans, split_columns
from warehouse.loaders.shared.lines import Chunk, Passage
from warehouse.loaders.shared.vcf_header import Header

DS_SLACK = 20  # thousandths by which rounding may take a dosage past the ploidy
MIN_FLIP_RATIO = 10  # a record's DS counts REF if opposing calls reach this multiple of (agreeing calls + 1)
KEY = re.compile(rb"[A-Za-z_]\S*")


def parse_records(header: Header, part: Chunk | Passage, with_ds: bool) -> Block | None:
    """Parse a chunk of lines. Return None if all are empty."""
    lines, numbers, unended = _tidy_lines(part, len(header.samples))
    if not numbers:
        return None
    try:
        is_open_gt = bool(unended) and _check_last_record(unended.split(b"\t", 9), len(header.samples))
        block = _parse(header, lines, with_ds)
    except RecordError as error:
        raise error.at(f"{header.path}, line {numbers[error.row]}", header.samples) from None
    row = block.first_opposed_line
    return dataclasses.replace(
        block,
        first_opposed_line=None if row is None else numbers[row],
        open_gt_line=numbers[-1] if is_open_gt else None,
    )


def _tidy_lines(part: Chunk | Passage, n_samples: int) -> tuple[Spans, Sequence[int], bytes]:
    """Return the non-empty lines, each ending in a line feed; their numbers; and the last if it had none."""
    if isinstance(part, Passage):
        text, stops = Spans.of([part.start, part.text]).text, part.stops + 1 + len(part.start)
        if (text[stops - 1] == ord("\n")).all() and (text[stops - 2] > ord(" ")).all():
            lines = Spans(text, np.concatenate([[1], stops[:-1]]), stops)
            return lines, range(part.first_line, part.first_line + len(stops)), b""
        part = part.chunk()
    filled = {number: line for number, line in enumerate(part.lines, part.first_line) if not line.isspace()}
    trimmed = [_trimmed(line, n_samples) for line in filled.values()]
    is_unended = filled and not part.lines[-1].endswith((b"\n", b"\r")) and not part.lines[-1].isspace()
    return Spans.of(trimmed), list(filled), trimmed[-1] if is_unended else b""


def _trimmed(line: bytes, n_samples: int) -> bytes:
    line = line.rstrip(b"\r\n ")
    if line.endswith(b"\t") and line.count(b"\t") > 8 + n_samples:
        line = line[:-1]
    return line + b"\n"


def _check_last_record(record: list[bytes], n_samples: int) -> bool:
    """Refuse a last line without a line break if it may be truncated. Return whether it ends in a GT."""
    cells = record[-1].rstrip().split(b"\t")
    if len(record) == 10 and len(cells) == n_samples:
        keys, fields = record[8].split(b":"), cells[-1].split(b":")
        # 0 may be the start of 0/1, and among ten ALT alleles 0/1 may be the start of 0/10.
        is_whole_gt = len(fields[-1]) >= 3 and GT.fullmatch(fields[-1]) and record[4].count(b",") < 9
        is_whole = is_whole_gt if keys[-1] == b"GT" else keys[-1] not in (b"DP", b"GQ", b"DS")
        if is_whole and len(fields) == len(keys):
            return keys[-1] == b"GT"
    raise RecordError(-1, CUT_OFF, fix=CUT_OFF_FIX)


def _parse(header: Header, lines: Spans, with_ds: bool) -> Block:
    n = len(header.samples)
    (*fixed, formats), cells = split_columns(lines, n)
    sites = parse_sites(fixed)
    n_alleles = sites["n_alleles"].to_numpy()
    kinds, kind_of = distinct(formats)
    groups = []
    for kind, keys in enumerate(kinds):
        rows = np.flatnonzero(kind_of == kind)
        try:
            parsed = parse_spans(cells[rows], _keys(keys), n_alleles[rows], n, with_ds)
        except RecordError as error:
            error.row = int(rows[error.row])
            raise
        groups.append((rows.tolist(), parsed))
    return checked_block(header, sites, groups)


def checked_block(
    header: Header, sites: dict[str, pa.Array], groups: list[tuple[list[int], Parsed]]
) -> Block:
    """Join the calls of groups of rows, and apply the rules on missing calls and DS. BCF uses this too."""
    n_alleles = sites["n_alleles"].to_numpy()
    calls = _in_file_order(groups, len(n_alleles), len(header.samples))
    alleles = {rows[row]: texts for rows, parsed in groups for row, texts in parsed.alleles.items()}
    tallies = Counter(half_missing=sum(parsed.n_half_missing for _, parsed in groups))
    if (n_alleles == 1).any():
        without_alt = (n_alleles == 1)[:, None] & (calls.dosage != 0) & (calls.dosage != MISSING)
        tallies["without_alt"] = int(np.count_nonzero(without_alt))
        calls.dosage[without_alt] = MISSING
    if calls.dp is not None and not header.is_imputed:
        # GATK and GLnexus have written samples without reads as 0/0.
        without_reads = (calls.dp == 0) & (calls.dosage == 0)
        if calls.ds is not None:
            without_reads &= calls.ds == MISSING_WORD
        tallies["without_reads"] = int(np.count_nonzero(without_reads))
        calls.dosage[without_reads] = MISSING
    return Block(sites, calls, alleles, tallies, _compare_ds_with_gt(calls, tallies))


def _keys(text: bytes) -> list[bytes]:
    keys = text.strip().split(b":")
    if len(set(keys)) < len(keys) or (text != b"." and not all(map(KEY.fullmatch, keys))):
        raise RecordError(0, f"FORMAT is {text.decode(errors='replace')!r}, which is not a list of keys")
    return keys


def _in_file_order(groups: list[tuple[list[int], Parsed]], m: int, n: int) -> Calls:
    """Put the records of several FORMATs back in the file's order."""
    if len(groups) == 1:
        return groups[0][1].calls
    arrays: dict[str, Any] = {}
    for rows, parsed in groups:
        for name, values in vars(parsed.calls).items():
            if values is not None:
                if name not in arrays:
                    arrays[name] = np.full((m, n)[: values.ndim], absent_value(name, values), values.dtype)
                arrays[name][rows] = values
    if "ploidies" in arrays:
        arrays["ploidies"] = np.minimum(arrays["ploidies"], arrays["ploidy"][:, None])
    return Calls(**arrays)


def _compare_ds_with_gt(calls: Calls, tallies: Counter[str]) -> int | None:
    """Drop DS from the rows where it mostly contradicts GT, and return the first such row."""
    if calls.ds is None:
        return None
    known = calls.ds != MISSING_WORD
    compared = known & (calls.dosage != MISSING)
    top = calls.call_ploidy.astype(np.int32) * DS_SCALE
    if (beyond := np.argwhere(known & (top > 0) & (calls.ds > top + DS_SLACK))).size:
        row, slot = beyond[0]
        problem = f"DS is {calls.ds[row, slot] / DS_SCALE:g}, more than the ploidy"
        raise RecordError(row, problem, slot, "Correct the file, or load GT alone with --ignore-ds.")
    # If DS and GT count the same allele, they lie on the same side of the heterozygote.
    side = np.sign(2 * calls.ds.astype(np.int32) - top) * np.sign(np.int32(2 * DS_SCALE) * calls.dosage - top)
    agrees, opposes = (compared & (side > 0)).sum(axis=1), (compared & (side < 0)).sum(axis=1)
    if (flipped := np.flatnonzero(opposes >= MIN_FLIP_RATIO * (agrees + 1))).size:
        raise RecordError(flipped[0], DS_OPPOSED, fix=DS_OPPOSED_FIX)
    opposed = np.flatnonzero(opposes > agrees)
    tallies.update(ds_agrees=int(agrees.sum()), ds_opposes=int(opposes.sum()), opposed_records=len(opposed))
    calls.ds[opposed] = MISSING_WORD
    return int(opposed[0]) if opposed.size else None
