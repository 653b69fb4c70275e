"""Finds variants and regions by name, and selects the SNPs that have a position on a chromosome."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.errors import DataError, UsageError, listing
from warehouse.genetics.chromosomes import BIN, match_chromosomes, natural_key
from warehouse.genetics.genotypes import Genotypes
from warehouse.stats.ld import r2

SPAN = re.compile(r"(.+):\s*(\d[\d,_]*)\s*(?:-|–|\.\.)\s*(\d[\d,_]*)")


@dataclass(frozen=True)
class Region:
    chrom: str
    span: tuple[int, int] | None = None

    def __str__(self) -> str:
        return self.chrom if self.span is None else f"{self.chrom}:{self.span[0]}-{self.span[1]}"

    def of(self, snps: pl.DataFrame) -> pl.DataFrame:
        on_chrom = snps.filter(chrom=self.chrom)
        return on_chrom if self.span is None else on_chrom.filter(pl.col("pos").is_between(*self.span))


def around(chrom: str, pos: int, kilobases: float) -> Region:
    flank = round(1000 * kilobases)
    return Region(chrom, (max(1, pos - flank), pos + flank))


def parse_region(text: str, genotypes: Genotypes) -> Region:
    chroms = sorted(genotypes.variants["chrom"].unique(), key=natural_key)
    parts = None if text in chroms else SPAN.fullmatch(text.strip())
    name = (parts[1] if parts else text).strip()
    if (chrom := match_chromosomes([name], chroms).get(name)) is None:
        fix = f"Write CHROM or CHROM:START-END, in base pairs. The chromosomes are {listing(chroms, 20)}."
        raise DataError(f"{text!r} is not a region of {genotypes.dataset}.", fix=fix)
    if parts is None:
        return Region(chrom)
    start, end = (min(int(re.sub("[,_]", "", part)), 2**62) for part in parts.groups()[1:])
    if start > end:
        raise UsageError(f"The region {text} ends before it starts.", fix="Write the lower position first.")
    return Region(chrom, (start, end))


def named_variants(genotypes: Genotypes, names: Iterable[str]) -> pl.DataFrame:
    """Return rows of `Genotypes.variants` in the order of `names`, including those that fail the filters."""
    rows = []
    for name in dict.fromkeys(name.strip() for name in names):
        found = genotypes.variants.filter(variant=name)
        if found.is_empty():
            found = genotypes.variants.filter(pl.col("variant").str.to_lowercase() == name.lower())
        if len(found) != 1:
            fix = f"Spell it as in the view `variants`: {listing(genotypes.variants['variant'].head(4), 3)}."
            raise DataError(f"{genotypes.dataset} has no variant {name!r}.", fix=fix)
        rows.append(found)
    return pl.concat([genotypes.variants.clear(), *rows]).unique("variant_id", maintain_order=True)


def placed(snps: pl.DataFrame) -> pl.DataFrame:
    """Keep the SNPs that have a position on a chromosome, in genome order."""
    chroms = sorted((c for c in snps["chrom"].unique() if not BIN.fullmatch(c)), key=natural_key)
    kept = snps.filter(pl.col("chrom").is_in(chroms), pl.col("pos") > 0)
    return kept.sort(pl.col("chrom").cast(pl.Enum(chroms)), "pos", "variant")


def called(genotypes: Genotypes, snps: pl.DataFrame) -> r2.Block:
    return r2.block_of(genotypes.calls(snps["variant_id"].to_numpy()).values(np.float32))
