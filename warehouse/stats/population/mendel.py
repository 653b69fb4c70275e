"""Counts Mendelian errors among diploids, on calls held as bits."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, Integers, PackedBits
from warehouse.genetics.genotypes import MISSING

Rows = int | Integers


class Errors(NamedTuple):
    n_errors: Any
    n_snps: Any

    @property
    def rate(self) -> Any:
        """NaN where no SNP was compared."""
        return self.n_errors / np.where(self.n_snps > 0, self.n_snps, np.nan)


@dataclass(frozen=True)
class Zygosities:
    """Each is (accessions, words), with a bit per SNP. Arrays of rows broadcast in the methods."""

    ref: PackedBits  # homozygous
    alt: PackedBits
    called: PackedBits

    def thinned(self, max_words: int) -> "Zygosities":
        step = -(-self.ref.shape[1] // max_words)
        return Zygosities(*(bits[:, ::step].copy() for bits in (self.ref, self.alt, self.called)))

    def of_pair(self, child: Rows, parent: Rows) -> Errors:
        """Opposite homozygotes, of the SNPs called in both."""
        return Errors(_count(self._opposite(child, parent)), _count(self.called[child] & self.called[parent]))

    def of_trio(self, child: Rows, female: Rows, male: Rows) -> Errors:
        """Errors as `plink --mendel` counts them, of the SNPs called in the child and in either parent."""
        alike = (self.ref[female] & self.ref[male]) | (self.alt[female] & self.alt[male])
        opposite = self._opposite(child, female) | self._opposite(child, male)
        wrong = opposite | (self._heterozygous(child) & alike)
        return Errors(_count(wrong), _count(self.called[child] & (self.called[female] | self.called[male])))

    def unlike(self, one: Rows, other: Rows) -> Errors:
        """Calls that differ at all, of the SNPs called in both."""
        both = self.called[one] & self.called[other]
        differ = (self.ref[one] ^ self.ref[other]) | (self.alt[one] ^ self.alt[other])
        return Errors(_count(differ & both), _count(both))

    def heterozygosity(self, row: int) -> float:
        return float(Errors(_count(self._heterozygous(row)), _count(self.called[row])).rate)

    def _heterozygous(self, rows: Rows) -> Any:
        return self.called[rows] & ~(self.ref[rows] | self.alt[rows])

    def _opposite(self, one: Rows, other: Rows) -> Any:
        return (self.ref[one] & self.alt[other]) | (self.alt[one] & self.ref[other])


def zygosities(blocks: Iterable[Bytes]) -> Zygosities:
    """Take blocks of (SNPs, accessions) dosages: 0, 1, 2 or MISSING."""
    packed = [[_words(mask) for mask in (x == 0, x == 2, x != MISSING)] for x in blocks]
    return Zygosities(*(np.hstack(parts) for parts in zip(*packed, strict=True)))


def _words(mask: NDArray[np.bool_]) -> PackedBits:
    padded = np.ascontiguousarray(np.pad(mask, ((0, -len(mask) % 64), (0, 0))).T)
    return np.packbits(padded, axis=1).view(np.uint64)


def _count(bits: NDArray[Any]) -> Any:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
