"""The SNPs that a set of accessions is analysed on, filtered among those accessions."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.parallel import cores, ordered_map
from warehouse.genetics.arrays import Bytes, Integers, Matrix
from warehouse.genetics.chromosomes import chromosome_groups
from warehouse.genetics.genotypes import Counts, Genotypes
from warehouse.notes import Note, info
from warehouse.schema.analysis import Between, Read, Reader, ResultOf
from warehouse.stats.scan.codings import class_counts

BLOCK_CELLS = 2**21
DatasetOption = Annotated[str | None, "Genotype dataset. Needed if there are several.", ResultOf("impute")]


@dataclass(frozen=True, kw_only=True)
class FilterOptions:
    dataset: DatasetOption = None
    min_maf: Annotated[
        float | None, "Lowest MAF among the analysed accessions. Default: [filters].", Between(0, 0.5)
    ] = None
    min_call_rate: Annotated[
        float | None, "Lowest call rate among the analysed accessions. Default: [filters].", Between(0, 1)
    ] = None


@dataclass(frozen=True, kw_only=True)
class CallOptions(FilterOptions):
    snps: Annotated[
        str | None, "Use only this set of SNPs, made by `run prune --name NAME`.", ResultOf("prune")
    ] = None


@dataclass(frozen=True, kw_only=True)
class PanelOptions(CallOptions):
    dosages: Annotated[Literal["auto", "calls"], "auto uses imputed dosages (DS) if there are any."] = "auto"


@dataclass(frozen=True)
class Panel:
    genotypes: Genotypes
    snps: pl.DataFrame  # the columns of `Genotypes.variants`, and group, n_called and frequency
    with_ds: bool
    notes: list[Note]
    ploidy: int = 2  # the mean of the calls, rounded
    fills_with_mode: bool = False  # a missing call takes the SNP's commonest dose, instead of staying NaN

    def dosages(self, rows: Integers, dtype: Any) -> tuple[Matrix, Bytes]:
        calls = self.genotypes.calls(self.snps["variant_id"].to_numpy()[rows], with_ds=self.with_ds)
        values = calls.values(dtype)
        if self.fills_with_mode:
            modes = class_counts(values, int(calls.ploidy.max(initial=0))).argmax(axis=1)
            np.copyto(values, modes[:, None], where=np.isnan(values))
        return values, calls.ploidy

    @property
    def dosage_notes(self) -> list[Note]:
        return [info("used_imputed_dosages", "Used imputed dosages (DS).")] if self.with_ds else []

    @property
    def groups(self) -> list[Integers]:
        """The rows of each chromosome, and of all unplaced SNPs together."""
        rows = self.snps.with_row_index().group_by("group", maintain_order=True).agg("index")["index"]
        return [group.to_numpy().astype(np.int64) for group in rows]


def read_genotypes(options: CallOptions, read: Reader) -> Genotypes:
    """Read the dataset, limited to the SNP set in --snps. Without --dataset, use the set's dataset."""
    if options.snps is None:
        whole: Genotypes = read(Read("genotypes", dataset=options.dataset))
        return whole
    if not options.snps.strip():
        raise UsageError("--snps is empty.", fix="Name a result of prune, or leave it out.")
    chosen = read(Read("snp_sets", name=options.snps))
    dataset = chosen["dataset"].first()
    genotypes: Genotypes = read(Read("genotypes", dataset=options.dataset or dataset))
    if dataset not in (None, genotypes.dataset):
        problem = f"The SNP set {options.snps!r} is of the dataset {dataset}, not of {genotypes.dataset}."
        fix = f"Make one: warehouse run prune --dataset {genotypes.dataset} --name NAME"
        raise DataError(problem, fix=fix)
    is_in_set = pl.col("variant_id").is_in(chosen["variant_id"].implode())
    variants = genotypes.variants.with_columns(pl.col("is_eligible") & is_in_set, is_in_set=is_in_set)
    return replace(genotypes, variants=variants, snp_set=options.snps)


def genotyped(values: pl.DataFrame, genotypes: Genotypes, trait: str, notes: list[Note]) -> pl.DataFrame:
    """Keep the rows of the accessions that have genotypes."""
    rows = values.join(genotypes.samples, "accession", "semi", maintain_order="left")
    if rows.is_empty():
        raise DataError(
            f"No accession has both genotypes and {trait}. {genotypes.dataset} has "
            f"{listing(genotypes.samples['accession'], 3)}; {trait} has {listing(values['accession'], 3)}.",
            fix="Load the genotypes again with --sample-pattern or --sample-map, or the table with "
            "--column accession=NAME.",
        )
    if len(rows) < len(values):
        text = f"Left out {count(len(values) - len(rows), 'accession')} without genotypes."
        notes.append(info("accessions_without_genotypes", text))
    return rows


def _counts(genotypes: Genotypes, ids: Integers, from_ds: bool) -> Counts:
    if not from_ds and (known := genotypes.known_counts(ids)):
        return known

    def count_block(block: Integers) -> tuple[NDArray[Any], ...]:
        calls = genotypes.calls(block, with_ds=from_ds)
        n_called, alt_count, allele_count = calls.counts()
        return n_called, calls.alt_dosage() if from_ds else alt_count, allele_count

    blocks = np.array_split(ids, min(len(ids), 1 + len(ids) * len(genotypes.samples) // BLOCK_CELLS))
    counted = ordered_map(count_block, blocks, cores())
    return Counts(*map(np.concatenate, zip(*counted, strict=True)))


def build_panel(genotypes: Genotypes, options: FilterOptions, *, needs_calls: bool = False) -> Panel:
    """Filter the SNPs among the accessions of `genotypes`, which `Genotypes.of_accessions` chooses."""
    if isinstance(options, CallOptions) and options.snps not in (None, genotypes.snp_set):
        # The genotypes did not come from `read_genotypes`.
        raise UsageError("This analysis cannot be limited to a set of SNPs.", fix="Leave out --snps.")
    min_maf = genotypes.min_maf if options.min_maf is None else options.min_maf
    min_call_rate = genotypes.min_call_rate if options.min_call_rate is None else options.min_call_rate
    snps, n = genotypes.variants.filter("is_eligible"), len(genotypes.samples)
    relax = "See filter_summary, and relax [filters] in warehouse.toml."
    if snps.is_empty():
        raise DataError(f"No variant of {genotypes.dataset} passes the filters.", fix=relax)
    takes_ds = isinstance(options, PanelOptions) and options.dosages == "auto"
    with_ds = genotypes.has_ds and takes_ds and not needs_calls
    counts = _counts(genotypes, snps["variant_id"].to_numpy(), with_ds and genotypes.has_rounded_calls)
    alleles = counts.allele_count.clip(min=1)
    maf = np.minimum(counts.alt_count, counts.allele_count - counts.alt_count) / alleles
    is_called = counts.n_called / n >= min_call_rate
    kept = is_called & (maf >= min_maf) & (maf > 0)
    too_rare = f"with a MAF under {min_maf:g}" if min_maf else "that are constant"
    outside = int((~genotypes.variants["is_in_set"]).sum()) if genotypes.snp_set else 0
    dropped = {
        f"outside the SNP set {genotypes.snp_set}": outside,
        "by the site filters": len(genotypes.variants) - len(snps) - outside,
        f"with a call rate under {min_call_rate:g} among these accessions": np.sum(~is_called),
        f"{too_rare} among these accessions": np.sum(is_called & ~kept),
    }
    note = f"Kept {kept.sum():,} of {count(len(genotypes.variants), 'variant')}"
    note += "".join(f"; dropped {number:,} {why}" for why, number in dropped.items() if number) + "."
    if not kept.any():
        raise DataError(f"No SNP is left. {note}", fix=relax)
    snps = snps.with_columns(n_called=counts.n_called, frequency=counts.alt_count / alleles).filter(kept)
    groups = chromosome_groups(dict(snps["chrom"].value_counts().rows()))
    notes = [info("variants_kept", note)]
    ploidy = round(counts.allele_count[kept].sum() / counts.n_called[kept].sum())
    return Panel(genotypes, snps.with_columns(group=pl.col("chrom").replace(groups)), with_ds, notes, ploidy)
