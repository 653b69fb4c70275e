"""Streams a large plain, gzip or BGZF file, as bytes or as chunks of whole lines."""

import gzip
import io
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import deflate
from isal import igzip, isal_zlib

from warehouse.errors import InputError
from warehouse.loaders.limits import LINE_FIX, MOST_LINE_BYTES, check_empty_lines, in_units, past_limit
from warehouse.parallel import ordered_map

CHUNK_BYTES = 2**22
GZIP_START = b"\x1f\x8b"
BGZF_FIELD = b"\x06\x00BC\x02\x00"  # at byte 10 of each block; the block's size follows
BGZF_HEADER_BYTES = 18
BGZF_BLOCK_BYTES = 2**16
DAMAGE: tuple[type[Exception], ...] = (
    igzip.BadGzipFile,
    gzip.BadGzipFile,
    isal_zlib.error,  # type: ignore[assignment]  # its stub calls the class an instance
    zlib.error,
    deflate.DeflateError,
)
COPY_AGAIN = "Copy or download the file again."


class Chunk(NamedTuple):
    first_line: int
    lines: list[bytes]  # each ends in a line feed, except perhaps the file's last


def read_bytes(
    path: Path, workers: int, progress: Callable[[float], None], place: Callable[[], str] = str
) -> Generator[bytes, None, None]:
    """Yield the unpacked content in pieces of any size. `place` tells an error how far the reader got."""
    size = path.stat().st_size
    with path.open("rb", buffering=2**20) as file:
        try:
            for text in _texts(file, workers):
                yield text
                progress(file.tell() / max(size, 1))
        except EOFError:
            raise InputError(f"{path}{place()}: the file is cut off.", fix=COPY_AGAIN) from None
        except DAMAGE:
            where = place() and f"{place()} or later"
            raise InputError(f"{path}{where}: the compressed data is damaged.", fix=COPY_AGAIN) from None


def filled(path: Path, texts: Iterable[bytes]) -> Iterator[bytes]:
    """Pass on pieces of text. Each byte of a piece that is all white space counts as an empty line."""
    n_empty = 0
    for text in filter(None, texts):
        n_empty = n_empty + len(text) if text.isspace() else 0
        check_empty_lines(path, n_empty)
        yield text


def read_chunks(path: Path, workers: int, progress: Callable[[float], None]) -> Generator[Chunk, None, None]:
    number = 1
    with closing(read_bytes(path, workers, progress, lambda: f", line {number}")) as texts:
        for chunk in chunks_of(path, texts):
            yield chunk
            number += len(chunk.lines)


def chunks_of(path: Path, texts: Iterable[bytes]) -> Iterator[Chunk]:
    number, rest = 1, b""
    for text in filled(path, texts):
        lines = io.BytesIO(text).readlines()
        lines[0] = rest + lines[0]
        if len(lines[0]) > MOST_LINE_BYTES:
            raise past_limit(f"{path}, line {number}", "the line", in_units(MOST_LINE_BYTES), LINE_FIX)
        rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
        if lines:
            yield Chunk(number, lines)
        number += len(lines)
    if rest:
        yield Chunk(number, [rest])


def _texts(file: BinaryIO, workers: int) -> Iterator[bytes]:
    start = file.read(BGZF_HEADER_BYTES)
    file.seek(0)
    if start.startswith(GZIP_START) and start[10:16] == BGZF_FIELD:
        yield from ordered_map(_inflate, _bgzf_blocks(file), workers)
        end = file.tell()
        file.seek(end - 4)
        last_size = file.read(4)
        if file.read(1):  # plain gzip follows, as when files are joined by cat
            file.seek(end)
            yield from _gzip_texts(file)
        elif any(last_size):  # a cut between two blocks shows only by the lack of BGZF's empty last one
            raise EOFError
    elif start.startswith(GZIP_START):
        yield from _gzip_texts(file)
    else:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _gzip_texts(file: BinaryIO) -> Iterator[bytes]:
    start, done = file.tell(), 0
    try:
        with igzip.open(file) as stream:  # type: ignore[no-untyped-call]
            while text := stream.read(CHUNK_BYTES):
                done += len(text)
                yield text
    except EOFError:
        # The failed read dropped its text. Small reads recover it, so that the error names the line cut.
        file.seek(start)
        with gzip.open(file) as again:
            again.seek(done)
            yield from iter(again.read1, b"")
        raise


def _bgzf_blocks(file: BinaryIO) -> Iterator[list[bytes]]:
    """The batches start small, as some readers want the header alone."""
    blocks, batch_bytes = [], min(BGZF_BLOCK_BYTES, CHUNK_BYTES)
    while header := file.read(BGZF_HEADER_BYTES):
        if len(header) == BGZF_HEADER_BYTES and header[10:16] != BGZF_FIELD:
            if not header.startswith(GZIP_START):
                raise igzip.BadGzipFile
            file.seek(-len(header), io.SEEK_CUR)
            break
        size = int.from_bytes(header[16:], "little") + 1
        blocks.append(header + file.read(max(0, size - BGZF_HEADER_BYTES)))
        if len(blocks[-1]) != size or size <= BGZF_HEADER_BYTES:
            blocks[-1] = b""  # fails in its turn, after the lines before it
            yield blocks[:-1]
            yield blocks[-1:]
            return
        if len(blocks) * BGZF_BLOCK_BYTES >= batch_bytes:
            yield blocks
            blocks, batch_bytes = [], min(4 * batch_bytes, CHUNK_BYTES)
    yield blocks


def _inflate(blocks: list[bytes]) -> bytes:
    if b"" in blocks:
        raise EOFError
    return b"".join([deflate.gzip_decompress(block, BGZF_BLOCK_BYTES) for block in blocks])
