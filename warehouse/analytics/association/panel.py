"""The SNPs that a set of accessions can be tested on, filtered among those accessions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.association.options import Options
from warehouse.chromosomes import UNPLACED, chromosome_groups
from warehouse.errors import DataError, count
from warehouse.genotypes import Bytes, Counts, Genotypes, Integers
from warehouse.parallel import cores, ordered_map
from warehouse.stats.triangular import Matrix

BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Panel:
    genotypes: Genotypes
    snps: pl.DataFrame  # the columns of `Genotypes.variants`, and group, n_called and frequency
    with_ds: bool
    notes: list[str]

    def dosages(self, rows: Integers, dtype: Any) -> tuple[Matrix, Bytes]:
        calls = self.genotypes.calls(self.snps["variant_id"].to_numpy()[rows], with_ds=self.with_ds)
        return calls.values(dtype), calls.ploidy

    @property
    def groups(self) -> list[Integers]:
        """The rows of each chromosome, and of all unplaced SNPs together."""
        rows = self.snps.with_row_index().group_by("group", maintain_order=True).agg("index")["index"]
        return [own.to_numpy().astype(np.int64) for own in rows]


def build_panel(genotypes: Genotypes, options: Options) -> Panel:
    min_maf = genotypes.min_maf if options.min_maf is None else options.min_maf
    min_call_rate = genotypes.min_call_rate if options.min_call_rate is None else options.min_call_rate
    snps, n = genotypes.variants.filter("is_eligible"), len(genotypes.samples)
    relax = "See filter_summary, and relax [filters] in warehouse.toml."
    if snps.is_empty():
        raise DataError(f"No variant of {genotypes.dataset} passes the filters.", fix=relax)
    blocks = np.array_split(snps["variant_id"].to_numpy(), min(len(snps), 1 + len(snps) * n // BLOCK_CELLS))
    counted = ordered_map(lambda ids: genotypes.calls(ids).counts(), blocks, cores())
    counts = Counts(*map(np.concatenate, zip(*counted, strict=True)))
    alleles = counts.allele_count.clip(min=1)
    maf = np.minimum(counts.alt_count, counts.allele_count - counts.alt_count) / alleles
    is_called = counts.n_called / n >= min_call_rate
    kept = is_called & (maf >= min_maf) & (maf > 0)
    too_rare = f"with a MAF under {min_maf:g}" if min_maf else "that are constant"
    dropped = {
        "by the site filters": len(genotypes.variants) - len(snps),
        f"with a call rate under {min_call_rate:g} among these accessions": np.sum(~is_called),
        f"{too_rare} among these accessions": np.sum(is_called & ~kept),
    }
    note = f"Kept {kept.sum():,} of {count(len(genotypes.variants), 'variant')}"
    note += "".join(f"; dropped {number:,} {why}" for why, number in dropped.items() if number) + "."
    if not kept.any():
        raise DataError(f"No SNP is left to test. {note}", fix=relax)
    snps = snps.with_columns(n_called=counts.n_called, frequency=counts.alt_count / alleles).filter(kept)
    groups = chromosome_groups(dict(snps["chrom"].value_counts().rows()))
    notes = [note]
    if (pooled := list(groups.values()).count(UNPLACED)) > 1:
        notes.append(f"The SNPs of {pooled:,} scaffolds and unplaced bins form one group.")
    with_ds = genotypes.has_ds and options.dosages == "auto" and options.coding == "additive"
    return Panel(genotypes, snps.with_columns(group=pl.col("chrom").replace(groups)), with_ds, notes)
