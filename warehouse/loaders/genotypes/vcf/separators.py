"""Finds the fields of many cells, from one bit for each byte of their text.

A cell's colons fit in one machine word, so a few operations on that word find its fields. This is
several times faster than listing the position of every colon.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import AnyIntegers, Bytes, Integers

WORD_BITS = 64
# Maps a field's index to its start and length in every cell. The length is 0 where a cell omits the field.
Finder = Callable[[int], tuple[Integers, AnyIntegers]]


def places(is_marked: NDArray[np.bool_]) -> Integers:
    """Like `np.flatnonzero`, but faster if each group of eight bytes has at most one true value."""
    bits = np.packbits(is_marked, bitorder="little")
    found = np.flatnonzero(bits != 0)
    marked = bits.take(found)
    below = marked - np.uint8(1)
    if (marked & below).any():
        return np.flatnonzero(is_marked)
    found <<= 3
    found += np.bitwise_count(below)
    return found


def find_fields(is_colon: NDArray[np.bool_], bounds: Integers) -> tuple[AnyIntegers, Finder]:
    """Return the number of fields in each cell, and a function that locates a field.

    `bounds` has the start of each cell, followed by the end of the text. A cell's last byte is its separator.
    `is_colon` must be a whole number of words long, and extend more than one word beyond the text.
    """
    sizes = np.diff(bounds)
    if (longest := sizes.max()) > WORD_BITS:
        return _from_list(is_colon, bounds)
    bits = np.packbits(is_colon, bitorder="little").view("<u4" if longest <= 32 else "<u8")
    return _from_words(bits, bounds[:-1], sizes.astype(bits.dtype))


def _from_words(bits: AnyIntegers, starts: Integers, sizes: AnyIntegers) -> tuple[AnyIntegers, Finder]:
    width = 8 * bits.itemsize
    word, shift = starts >> (width.bit_length() - 1), starts.astype(bits.dtype) & (width - 1)
    marks = bits.take(word) >> shift
    marks |= bits[1:].take(word) << (width - shift)
    separator = 1 << (sizes - 1)
    marks &= separator - 1
    marks |= separator
    n_fields = np.bitwise_count(marks)
    offsets: list[Bytes] = [np.zeros(len(starts), np.uint8)]  # of the fields found so far, in their cells

    def field(index: int) -> tuple[Integers, AnyIntegers]:
        while len(offsets) < index + 2:
            below = marks - 1
            offsets.append(np.bitwise_count(marks ^ below))  # the bits up to the lowest mark
            np.bitwise_and(marks, below, out=marks)
        lengths = (offsets[index + 1] - offsets[index] - 1) * (n_fields > index).view(np.uint8)
        return starts + offsets[index] if index else starts, lengths

    return n_fields, field


def _from_list(is_colon: NDArray[np.bool_], bounds: Integers) -> tuple[AnyIntegers, Finder]:
    is_colon[bounds - 1] = True
    ends = np.flatnonzero(is_colon)
    first = np.searchsorted(ends, bounds - 1)
    n_fields = np.diff(first)

    def field(index: int) -> tuple[Integers, AnyIntegers]:
        is_present = n_fields > index
        before = (first[:-1] + index) * is_present
        starts = ends[before] + 1
        return starts, (ends[before + 1] - starts) * is_present

    return n_fields, field
