"""Streams a large plain, gzip or BGZF file, as bytes or as chunks of whole lines."""

import gzip
import io
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import deflate
import numpy as np
from isal import igzip, isal_zlib
from numpy.typing import NDArray

from warehouse.errors import InputError
from warehouse.execution.parallel import ordered_map
from warehouse.loaders.shared.limits import LINE_FIX, MAX_LINE_BYTES, check_empty_lines, in_units, past_limit

CHUNK_BYTES = 2**22
GZIP_START = b"\x1f\x8b"
BGZF_FIELD = b"\x06\x00BC\x02\x00"  # at byte 10 of each block; the block's size follows
BGZF_HEADER_BYTES = 18
BGZF_BLOCK_BYTES = 2**16
DECOMPRESSION_ERRORS: tuple[type[Exception], ...] = (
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


class Passage(NamedTuple):
    """A chunk that is not yet split into lines. Splitting holds the GIL, so it is left to the consumer."""

    first_line: int
    start: bytes  # the part of the first line that precedes `text`
    text: bytes
    stops: NDArray[np.int64]  # the ends of the lines in `text`; the rest belongs to the next passage

    def chunk(self) -> Chunk:
        lines = io.BytesIO(self.text).readlines()[: len(self.stops)]
        lines[0] = self.start + lines[0]
        return Chunk(self.first_line, lines)


def read_bytes(
    path: Path, workers: int, progress: Callable[[float], None], place: Callable[[], str] = str
) -> Generator[bytes, None, None]:
    """Yield the unpacked content in pieces of any size. `place` gives the current line for errors."""
    size = path.stat().st_size
    with path.open("rb", buffering=2**20) as file:
        try:
            for text in _texts(file, workers):
                yield text
                progress(file.tell() / max(size, 1))
        except EOFError:
            raise InputError(f"{path}{place()}: the file is cut off.", fix=COPY_AGAIN) from None
        except DECOMPRESSION_ERRORS:
            where = place() and f"{place()} or later"
            raise InputError(f"{path}{where}: the compressed data is damaged.", fix=COPY_AGAIN) from None


def filled(path: Path, texts: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the pieces unchanged, but refuse too much white space. Each white-space byte counts as a line."""
    n_empty = 0
    for text in filter(None, texts):
        n_empty = n_empty + len(text) if text.isspace() else 0
        check_empty_lines(path, n_empty)
        yield text


def read_passages(
    path: Path, workers: int, progress: Callable[[float], None]
) -> Generator[Passage, None, None]:
    number = 1
    with closing(read_bytes(path, workers, progress, lambda: f", line {number}")) as texts:
        for passage in _passages(path, texts):
            yield passage
            number += len(passage.stops)


def read_chunks(path: Path, workers: int, progress: Callable[[float], None]) -> Generator[Chunk, None, None]:
    with closing(read_passages(path, workers, progress)) as passages:
        yield from map(Passage.chunk, passages)


def chunks_of(path: Path, texts: Iterable[bytes]) -> Iterator[Chunk]:
    return map(Passage.chunk, _passages(path, texts))


def _passages(path: Path, texts: Iterable[bytes]) -> Iterator[Passage]:
    number, rest = 1, b""
    for text in filled(path, texts):
        stops = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        if len(rest) + (stops[0] if len(stops) else len(text)) > MAX_LINE_BYTES:
            raise past_limit(f"{path}, line {number}", "the line", in_units(MAX_LINE_BYTES), LINE_FIX)
        if len(stops):
            yield Passage(number, rest, text, stops)
            number, rest = number + len(stops), text[stops[-1] :]
        else:
            rest += text
    if rest:
        yield Passage(number, b"", rest, np.array([len(rest)]))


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
        elif any(last_size):  # a complete BGZF file ends with an empty block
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
        # The failed read lost its text. Reading again in small pieces lets the error name the right line.
        file.seek(start)
        with gzip.open(file) as slow_stream:
            slow_stream.seek(done)
            yield from iter(slow_stream.read1, b"")
        raise


def _bgzf_blocks(file: BinaryIO) -> Iterator[list[bytes]]:
    """Yield batches of blocks. The first batches are small, as some readers need only the header."""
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
            blocks[-1] = b""  # raises an error only after the earlier lines are read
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
