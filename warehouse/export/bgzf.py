"""Writes BGZF: gzip in independent blocks, which tabix can index and any gzip reader reads."""

import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, TypeVar

import deflate

from warehouse.execution.parallel import cores, ordered_map
from warehouse.loaders.shared.lines import BGZF_FIELD
from warehouse.loaders.shared.paths import plain_name

T = TypeVar("T")

BLOCK_BYTES = 0xFF00  # leaves room for text that does not compress
START = b"\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff" + BGZF_FIELD
END = START + b"\x1b\x00\x03\x00" + bytes(8)  # the empty block that marks the end of a complete file
LEVEL = 4


def write_text(
    output: Path, file: BinaryIO, head: bytes, render: Callable[[T], bytes], parts: Iterable[T]
) -> None:
    """Write the header and each rendered part, as BGZF if the output's name ends in .gz or .bgz."""
    is_compressed = plain_name(output) != output
    pack = _blocks if is_compressed else bytes
    file.write(pack(head))
    file.writelines(ordered_map(lambda part: pack(render(part)), parts, cores()))
    file.write(END if is_compressed else b"")


def _blocks(text: bytes) -> bytes:
    blocks = []
    for start in range(0, len(text), BLOCK_BYTES):
        piece = text[start : start + BLOCK_BYTES]
        packed = deflate.deflate_compress(piece, LEVEL)
        body = packed + struct.pack("<II", deflate.crc32(piece), len(piece))
        blocks += [START, struct.pack("<H", len(START) + len(body) + 1), body]  # the block's size less one
    return b"".join(blocks)
