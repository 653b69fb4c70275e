"""The calls to impute, in genome order, and the calls that the accuracy test hides."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from warehouse.analytics.markers.impute.options import Options
from warehouse.analytics.shared.common import chosen_accessions
from warehouse.analytics.shared.genotypes.panel import BLOCK_CELLS
from warehouse.errors import DataError, count, suggestion
from warehouse.genetics.arrays import Bytes, Integers, Singles
from warehouse.genetics.chromosomes import UNPLACED, chromosome_groups, match_chromosomes, natural_key
from warehouse.genetics.genotypes import MISSING, Genotypes, PhaseSets
from warehouse.notes import Note, info

MIN_ACCESSIONS = 10  # without a reference panel
MAX_ACCESSIONS = 10_000  # time grows with their square
MIN_ON_CHROMOSOME = 5  # fewer variants are imputed together with the unplaced ones


class Filled(NamedTuple):
    """Some rows of a target, imputed. Each array but the first is (variants, accessions)."""

    rows: Integers
    call: Bytes
    dosage: Singles
    variance: Singles | None  # None if the method does not estimate its errors
    is_from_panel: bool = False  # whether the test hid these variants entirely
    phase: Bytes | None = None  # as in `Calls`; None if the method does not phase
    phase_sets: PhaseSets | None = None
    shown: Bytes | None = None  # the calls that the method saw, if it kept them; hiding them again is slow


@dataclass(frozen=True)
class Target:
    genotypes: Genotypes
    variants: pl.DataFrame  # those of `Genotypes.variants`, and group, ploidy, n_called, mean and variance
    seed: int
    hidden_share: float = 0.0  # above 0 in a test

    @property
    def groups(self) -> dict[str, Integers]:
        """The rows of each chromosome, and of `UNPLACED`."""
        rows = self.variants.with_row_index().group_by("group", maintain_order=True).agg("index")
        return {group: np.array(members, np.int64) for group, members in rows.rows()}

    @property
    def block_size(self) -> int:
        return max(1, BLOCK_CELLS // len(self.genotypes.samples))

    def blocks(self, rows: Integers) -> list[Integers]:
        return [rows[start : start + self.block_size] for start in range(0, len(rows), self.block_size)]

    def of(self, column: str, rows: Integers) -> Integers:
        return self.variants[column].gather(rows).to_numpy()

    def observed(self, rows: Integers) -> Bytes:
        return self.genotypes.calls(self.of("variant_id", rows)).dosage

    def shown(self, rows: Integers) -> Bytes:
        """Return the calls that a method may see. A test hides the same ones from every method."""
        calls = self.observed(rows).copy()
        for variant, row in zip(calls, rows, strict=True) if self.hidden_share else ():
            draws = np.random.default_rng([self.seed, row]).random(len(variant))
            variant[draws < self.hidden_share] = MISSING
        return calls


def choose_target(genotypes: Genotypes, options: Options, notes: list[Note]) -> Target:
    genotypes = replace(genotypes, samples=chosen_accessions(genotypes.samples, options.accessions, notes))
    n = len(genotypes.samples)
    if n > MAX_ACCESSIONS and options.method == "knn":
        problem = f"{n:,} accessions are over the built-in method's limit of {MAX_ACCESSIONS:,}."
        raise DataError(problem, fix="Give --method beagle, or choose fewer with --accessions.")
    if n < (1 if options.reference else MIN_ACCESSIONS):
        fix = f"At least {MIN_ACCESSIONS} are required, or Beagle with a reference panel."
        raise DataError(f"Calls cannot be imputed from {count(n, 'accession')}.", fix=fix)
    offered = _on_chromosomes(genotypes.variants, options.chromosome)
    eligible = offered.filter("is_eligible")
    biallelic = eligible.filter(~pl.col("alt").str.contains(",").fill_null(False))
    described = _add_statistics(genotypes, biallelic)
    kept = described.filter(pl.col("n_called") > 0, pl.col("n_called") / n >= options.min_call_rate)
    dropped = {
        "by the site filters": len(offered) - len(eligible),
        "with several ALT alleles": len(eligible) - len(biallelic),
        f"with no call or a call rate under {options.min_call_rate:g}": len(biallelic) - len(kept),
    }
    note = f"Took {len(kept):,} of {count(len(offered), 'variant')}"
    note += "".join(f"; left out {number:,} {why}" for why, number in dropped.items() if number) + "."
    if kept.is_empty():
        raise DataError(f"No variant is left. {note}", fix="Relax [filters], or lower --min-call-rate.")
    notes.append(info("variants_kept", note))
    return Target(genotypes, _sort_variants(kept, genotypes.variants), options.seed)


def _on_chromosomes(variants: pl.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    known = sorted(variants["chrom"].unique(), key=natural_key)
    matched = match_chromosomes(names, known)
    if unknown := [name for name in names if name not in matched]:
        fix = suggestion(unknown[0], known, "chromosomes")
        raise DataError(f"The dataset has no chromosome {unknown[0]!r}.", fix=fix)
    return variants.filter(pl.col("chrom").is_in(list(matched.values()))) if names else variants


def _add_statistics(genotypes: Genotypes, variants: pl.DataFrame) -> pl.DataFrame:
    columns = np.zeros((4, len(variants)))
    size, ids = max(1, BLOCK_CELLS // len(genotypes.samples)), variants["variant_id"].to_numpy()
    for start in range(0, len(ids), size):
        calls = genotypes.calls(ids[start : start + size])
        is_called = calls.dosage != MISSING
        ploidy = (calls.call_ploidy * is_called).max(axis=1)
        if (mixed := np.flatnonzero((is_called & (calls.call_ploidy != ploidy[:, None])).any(axis=1))).size:
            problem = f"The calls of {variants['variant'][start + int(mixed[0])]} differ in ploidy."
            fix = "Impute the accessions of each ploidy separately, with --accessions and --into."
            raise DataError(problem, fix=fix)
        known, n_called = np.where(is_called, calls.dosage, 0.0), is_called.sum(axis=1)
        mean, square = (values.sum(axis=1) / n_called.clip(min=1) for values in (known, known**2))
        columns[:, start : start + size] = ploidy, n_called, mean, square - mean**2
    described = pl.DataFrame(columns, ["ploidy", "n_called", "mean", "variance"], orient="col")
    return variants.hstack(described.cast({"ploidy": pl.Int64, "n_called": pl.Int64}))


def _sort_variants(variants: pl.DataFrame, whole: pl.DataFrame) -> pl.DataFrame:
    groups = chromosome_groups(dict(whole["chrom"].value_counts().rows()))
    is_placed = pl.col("pos").is_not_null() & (pl.col("pos").count().over("chrom") >= MIN_ON_CHROMOSOME)
    group = pl.when(is_placed).then(pl.col("chrom").replace(groups)).otherwise(pl.lit(UNPLACED))
    chrom = pl.col("chrom").cast(pl.Enum(list(groups)))
    return variants.with_columns(group=group).sort(pl.col("group") == UNPLACED, chrom, "pos", "variant")
