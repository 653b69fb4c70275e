"""Reads FASTA in bounded memory, however long its sequences and lines."""

import codecs
import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from warehouse.errors import InputError, line_error
from warehouse.loaders.shared.limits import LINE_FIX, MAX_HELD_BYTES, in_units, past_limit
from warehouse.loaders.shared.lines import filled, read_bytes

BASES = b"ACGTNRYSWKMBDHVX-"
CAPITALS = bytes.maketrans(string.ascii_lowercase.encode(), string.ascii_uppercase.encode())
SPACE = b" \t\r\n"
LINE_END = re.compile(rb"[\r\n]")
MAX_HEADER_BYTES = 2**20
MAX_SEQUENCES = 2_000_000


class Header(NamedTuple):
    line: int
    name: str
    description: str


def read_fasta(path: Path, alphabet: bytes, noun: str) -> Iterator[Header | bytes]:
    """Yield each header, and then its letters in capitals, in pieces of any size."""
    seen: dict[str, int] = {}
    header_bytes = 0
    for line, is_header, text in _parts(path):
        if is_header:
            header = _header(path, line, text)
            if header.name in seen:
                problem = f"{header.name} is also the name on line {seen[header.name]}"
                raise line_error(path, line, problem, "Make the names differ before their first space.")
            seen[header.name] = line
            if len(seen) > MAX_SEQUENCES:
                raise past_limit(path, "the file", f"{MAX_SEQUENCES:,} sequences", "Leave out the shortest.")
            if (header_bytes := header_bytes + len(text)) > MAX_HELD_BYTES:
                raise past_limit(path, "the text of the names", in_units(MAX_HELD_BYTES), "Shorten them.")
            yield header
        elif letters := text.translate(CAPITALS, SPACE):
            odd = letters.translate(None, alphabet)[:1]
            if odd or not seen:
                line += text.count(b"\n", 0, text.upper().find(odd if seen else letters[:1]))
                problem = f"{repr(odd)[1:]} is not {noun}" if seen else "expected a name that starts with >"
                raise line_error(path, line, problem, "Check that this is plain FASTA.")
            yield letters
    if not seen:
        raise InputError(f"{path} has no sequences.", fix="Copy or download the file again.")


def _parts(path: Path) -> Iterator[tuple[int, bool, bytes]]:
    """Yield the headers and the text between them, each with its first line's number."""
    line, rest = 1, b""
    for number, piece in enumerate(filled(path, read_bytes(path, 1, lambda _: None))):
        text, at, rest = rest + (piece if number else piece.removeprefix(codecs.BOM_UTF8)), 0, b""
        while at < len(text):
            start = text.find(b">", at)
            between = text[at : len(text) if start < 0 else start]
            yield line, False, between
            line += between.count(b"\n")
            if start < 0:
                break
            if not (end := LINE_END.search(text, start)):
                rest = text[start:]
                break
            yield line, True, text[start : end.start()]
            at = end.start()
        if len(rest) > MAX_HEADER_BYTES:
            raise past_limit(f"{path}, line {line}", "the name's line", in_units(MAX_HEADER_BYTES), LINE_FIX)
    if rest:
        yield line, True, rest


def _header(path: Path, line: int, text: bytes) -> Header:
    try:
        words = text[1:].decode().split(maxsplit=1)
    except UnicodeDecodeError:
        raise InputError(f"{path}, line {line} is not UTF-8 text.", fix="Save it as UTF-8.") from None
    if not words:
        raise line_error(path, line, "the sequence has no name", "Put one after the >.")
    return Header(line, words[0], "".join(words[1:]).strip())


def empty_sequence_error(path: Path, header: Header) -> InputError:
    fix = "Remove the line or, if the file is cut off, copy it again."
    return line_error(path, header.line, f"{header.name} has no sequence", fix)
