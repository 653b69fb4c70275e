"""The genotypes of the chosen accessions, a block of SNPs at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.common import check_several
from warehouse.analytics.shared.genotypes.panel import BLOCK_CELLS, Panel
from warehouse.errors import count, listing
from warehouse.genetics.arrays import Block, Bytes, Floats, Integers
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, warning
from warehouse.stats.population.relationship import relationship_matrix

BLOCK_SNPS = 2048
FEW_CALLS = 100
PRESENT = "<PRESENT>"  # the ALT of a dominant marker


def chosen_genotypes(genotypes: Genotypes, accessions: tuple[str, ...], notes: list[Note]) -> Genotypes:
    names = common.chosen_accessions(genotypes.samples, accessions, notes)["accession"].to_list()
    check_several(len(names))
    return genotypes.of_accessions(names)


def block_size(genotypes: Genotypes) -> int:
    """Return the number of SNPs per block: a multiple of 64, so that their bits fill whole words."""
    return min(BLOCK_SNPS, 64 * max(1, BLOCK_CELLS // (64 * len(genotypes.samples))))


def frequency_blocks(panel: Panel) -> Iterator[Block]:
    """Yield dosage / ploidy of the minor allele or, for dominant markers, of the band."""
    for snps in panel.snps.iter_slices(BLOCK_SNPS):
        calls = panel.genotypes.calls(snps["variant_id"].to_numpy(), with_ds=panel.with_ds)
        is_exact = calls.ploidies is None and not (calls.ploidy & (calls.ploidy - 1)).any()
        values, ploidy = calls.values(np.float32 if is_exact else np.float64), calls.ploidy[:, None]
        is_major = ((snps["frequency"] > 0.5) & snps["alt"].ne_missing(PRESENT)).to_numpy()
        np.subtract(ploidy, values, out=values, where=is_major[:, None])
        values /= ploidy
        yield values


class Dosages:
    """Reads a panel for methods that give a missing call its SNP's mean, and counts those calls."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self.n_missing = panel, np.zeros(len(panel.genotypes.samples))

    @property
    def n_called(self) -> Floats:
        return len(self._panel.snps) - self.n_missing

    def block(self, rows: Integers) -> tuple[Block, Bytes]:
        values, ploidy = self._panel.dosages(rows, np.float32)
        if (missing := np.isnan(values)).any():
            self.n_missing += missing.sum(axis=0)
        return values, ploidy

    def relationships(self, block_snps: int = BLOCK_SNPS, *, standardized: bool) -> Floats:
        rows = np.arange(len(self._panel.snps))
        blocks = map(self.block, np.array_split(rows, -(-len(rows) // block_snps)))
        return relationship_matrix(blocks, standardized=standardized)

    def few_calls_notes(self, what: str) -> list[Note]:
        """Warn of accessions that lack most calls and have too few left for a precise result."""
        is_sparse = self.n_called < np.minimum(FEW_CALLS, self.n_missing)
        return few_calls_notes(what, self._panel.genotypes.samples["accession"].filter(is_sparse))


def few_calls_notes(what: str, names: pl.Series) -> list[Note]:
    text = f"The {what} of {count(len(names), 'accession')} are based on fewer than {FEW_CALLS} calls"
    return [warning("few_calls", f"{text}: {listing(names)}.")] if len(names) else []
