"""Streams a large plain, gzip or BGZF file as chunks of whole lines."""

import io
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import deflate
from isal import igzip, isal_zlib

from warehouse.errors import InputError
from warehouse.parallel import ordered_map

CHUNK_BYTES = 2**22
MOST_LINE_BYTES = 2**26
GZIP_START = b"\x1f\x8b"
BGZF_FIELD = b"\x06\x00BC\x02\x00"  # at byte 10 of each block; the block's size follows
BGZF_HEADER_BYTES = 18
BGZF_BLOCK_BYTES = 2**16
COPY_AGAIN = "Copy or download the file again."


class Chunk(NamedTuple):
    first_line: int
    lines: list[bytes]  # each ends in a line feed, except perhaps the file's last


def read_chunks(path: Path, workers: int, progress: Callable[[float], None]) -> Generator[Chunk, None, None]:
    size = path.stat().st_size
    number, rest = 1, b""
    with path.open("rb") as file:
        try:
            for text in _texts(file, workers):
                lines = io.BytesIO(text).readlines() or [b""]
                lines[0] = rest + lines[0]
                if len(lines[0]) > MOST_LINE_BYTES:
                    raise InputError(
                        f"{path}, line {number}: the line is longer than the limit of 64 MB.",
                        fix="Check that the file is text and that its lines end in line feeds.",
                    )
                rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
                if lines:
                    yield Chunk(number, lines)
                number += len(lines)
                progress(file.tell() / max(size, 1))
        except EOFError:
            raise InputError(f"{path}, line {number}: the file is cut off.", fix=COPY_AGAIN) from None
        except (igzip.BadGzipFile, isal_zlib.error, deflate.DeflateError):
            message = f"{path}, line {number} or later: the compressed data is damaged."
            raise InputError(message, fix=COPY_AGAIN) from None
    if rest:
        yield Chunk(number, [rest])


def _texts(file: BinaryIO, workers: int) -> Iterator[bytes]:
    start = file.read(BGZF_HEADER_BYTES)
    file.seek(0)
    if start.startswith(GZIP_START) and start[10:16] == BGZF_FIELD:
        yield from ordered_map(_inflate, _bgzf_blocks(file), workers)
        # A file cut between two blocks shows it only by lacking the empty block that ends BGZF.
        file.seek(-4, io.SEEK_END)
        if any(file.read()):
            raise EOFError
    else:
        stream = igzip.open(file) if start.startswith(GZIP_START) else file  # type: ignore[no-untyped-call]
        yield from iter(lambda: stream.read(CHUNK_BYTES), b"")


def _bgzf_blocks(file: BinaryIO) -> Iterator[list[bytes]]:
    blocks = []
    while header := file.read(BGZF_HEADER_BYTES):
        if len(header) == BGZF_HEADER_BYTES and header[10:16] != BGZF_FIELD:
            raise igzip.BadGzipFile
        size = int.from_bytes(header[16:], "little") + 1
        blocks.append(header + file.read(max(0, size - BGZF_HEADER_BYTES)))
        if len(blocks[-1]) != size or size <= BGZF_HEADER_BYTES:
            blocks[-1] = b""  # fails in its turn, after the lines before it
            yield blocks[:-1]
            yield blocks[-1:]
            return
        if len(blocks) * BGZF_BLOCK_BYTES >= CHUNK_BYTES:
            yield blocks
            blocks = []
    yield blocks


def _inflate(blocks: list[bytes]) -> bytes:
    if b"" in blocks:
        raise EOFError
    return b"".join([deflate.gzip_decompress(block, BGZF_BLOCK_BYTES) for block in blocks])
