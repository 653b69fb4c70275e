"""Selects the variants and samples of a genotype export, and reads their calls in blocks."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from warehouse.errors import DataError, count, listing
from warehouse.execution.progress import Listener
from warehouse.export.choices import distinct, exact_name, in_regions, of_accessions
from warehouse.export.options import ExportOptions
from warehouse.genetics.chromosomes import sorted_chromosomes
from warehouse.genetics.genotypes import AlleleTexts, Calls
from warehouse.genetics.phase import texts_of_samples
from warehouse.notes import Note, info, warning
from warehouse.schema.settings import Filters
from warehouse.store.calls import call_reader
from warehouse.store.catalog import Connection, literal
from warehouse.store.dataset_inputs import chosen_dataset
from warehouse.store.inputs import frame
from warehouse.store.phase import PhaseReader

BLOCK_CELLS = 2**20
SITE_COLUMNS = "variant_id, variant, chrom, pos, ref, alt, n_alleles, quality, filter, ar2, dr2"


class Part(NamedTuple):
    variants: pl.DataFrame
    calls: Calls  # masked
    alleles: AlleleTexts


@dataclass(frozen=True)
class Panel:
    dataset: dict[str, Any]  # its row of `datasets`
    samples: pl.DataFrame  # name, accession and slot, in the order of the dataset's file
    variants: pl.DataFrame  # sorted by position
    connection: Connection
    filters: Filters
    listener: Listener
    notes: list[Note]

    @functools.cached_property
    def phase_counts(self) -> pl.DataFrame:
        """The rows of `stored.phase_counts` for the samples, in order; none if no sample has phase."""
        rows = frame(self.connection, f"from stored.phase_counts where load_id = {self.dataset['load_id']:d}")
        rows = self.samples.select("slot").join(rows, "slot", maintain_order="left")
        return rows if rows["n_phased"].sum() else rows.clear()

    def only(self, is_supported: pl.Expr, form: str, feature: str) -> "Panel":
        """Leave out the variants with a feature that the format cannot hold."""
        kept = self.variants.filter(is_supported)
        if kept.is_empty():
            raise DataError(f"{form} cannot hold these variants, which have {feature}.", fix="Export a VCF.")
        if n := len(self.variants) - len(kept):
            text = f"Left out {count(n, 'variant')} with {feature}, which {form} cannot hold."
            self.notes.append(info("unsupported_variants", text))
        return dataclasses.replace(self, variants=kept)

    def report_lost_detail(self, *, has_haploids: bool) -> None:
        """Note what is lost in a format that holds no haploid calls, dosages or phase."""
        if has_haploids:
            self.notes.append(info("haploids_doubled", "Haploid calls are written as diploid homozygotes."))
        if self.dataset["has_ds"]:
            text = "The file holds only the calls (GT). Export a VCF to keep the imputed dosages (DS)."
            self.notes.append(info("ds_left_out", text))
        if len(self.phase_counts):
            self.notes.append(info("phase_left_out", "The file holds no phase. Export a VCF to keep it."))

    def parts(self, sides: set[str]) -> Iterator[Part]:
        """Yield blocks of masked calls. `sides` names the fields to read besides GT: dp, gq, ds or phase."""
        masks = {side for side in ("dp", "gq") if getattr(self.filters, f"min_{side}")}
        read = call_reader(self.connection, self.dataset["n_samples"], (sides - {"phase"}) | masks)
        read_alleles = PhaseReader(self.connection, with_phase="phase" in sides)
        slots = self.samples["slot"].to_numpy()
        step = max(1, min(2**12, BLOCK_CELLS // self.dataset["n_samples"]))
        for number, variants in enumerate(self.variants.iter_slices(step)):
            self.listener.progress("Exporting", number * step / len(self.variants))
            ids = variants["variant_id"].to_numpy()
            calls, texts = read(ids), AlleleTexts()
            if "phase" in sides or (variants["n_alleles"] > 2).any():
                calls, texts = read_alleles(ids, calls)
            calls = calls.of_samples(slots).masked(self.filters.min_dp, self.filters.min_gq)
            yield Part(variants, calls, texts_of_samples(texts, slots))
        self.listener.progress("Exporting", 1)


def choose_samples(
    connection: Connection, options: ExportOptions, notes: list[Note]
) -> tuple[dict[str, Any], pl.DataFrame]:
    """Return the dataset's row and its selected samples, which never include excluded ones."""
    known = distinct(connection.sql("from datasets"), "dataset")
    asked = exact_name(options.dataset, known, "dataset") if options.dataset and known else None
    of_dataset = f"dataset = {literal(chosen_dataset(connection, asked)['dataset'])}"
    name, chosen = ("sample", "not is_excluded") if options.all_samples else ("accession", "is_used")
    rows = connection.sql(
        f"select {name} as name, accession, slot from samples where {of_dataset} and {chosen}"
    )
    samples = pl.DataFrame(of_accessions(rows, options.accessions, notes)).sort("slot")
    if samples.is_empty():
        raise DataError("Every sample of the dataset is excluded.", fix="See the view `exclusions`.")
    return frame(connection, f"from datasets where {of_dataset}").row(0, named=True), samples


def choose_panel(
    connection: Connection, filters: Filters, options: ExportOptions, listener: Listener, notes: list[Note]
) -> Panel:
    dataset, samples = choose_samples(connection, options, notes)
    rows = connection.sql(f"from snp_qc where dataset = {literal(dataset['dataset'])}")
    variants = pl.DataFrame(in_regions(rows, options.region).project(f"{SITE_COLUMNS}, drop_reason"))
    if variants.is_empty():
        raise DataError(f"No variant lies in {listing(options.region)}.", fix="Widen --region.")
    if not options.all_variants and (dropped := variants["drop_reason"].count()):
        if dropped == len(variants):
            raise DataError("No variant passes the filters.", fix="Relax [filters], or give --all-variants.")
        text = f"The filters drop {count(dropped, 'variant')}; --all-variants keeps them."
        notes.append(info("variants_filtered", text))
        variants = variants.filter(pl.col("drop_reason").is_null())
    if dataset["is_dominant"]:
        text = "These markers are dominant. ALT stands for presence, and the dosage is not an allele count."
        notes.append(warning("dominant_markers", text))
    if not dataset["is_oriented"]:
        text = "It is not known which allele these dosages count, so REF and ALT may be swapped."
        notes.append(warning("unoriented", text))
    chroms = sorted_chromosomes(variants["chrom"].unique())
    variants = variants.sort(pl.col("chrom").cast(pl.Enum(chroms)), "pos", "variant_id")
    chrom = replace_forbidden(variants["chrom"], r"[\s,<>]", "chromosome", notes)
    variant = replace_forbidden(variants["variant"], r"\s", "variant", notes)
    variants = variants.with_columns(chrom=pl.Series(chrom), variant=pl.Series(variant))
    samples = samples.with_columns(
        name=pl.Series(replace_forbidden(samples["name"], r"[\t\r\n]", "name", notes))
    )
    return Panel(dataset, samples, variants, connection, filters, listener, notes)


def replace_forbidden(names: Iterable[str], marks: str, noun: str, notes: list[Note]) -> list[str]:
    """Replace each character that matches `marks` by an underscore. Refuse if two names become equal."""
    names = list(names)
    forbidden = re.compile(marks)
    if not forbidden.search("".join(names)):
        return names
    new = {name: forbidden.sub("_", name) for name in names}
    first: dict[str, str] = {}
    for name, spelling in new.items():
        if first.setdefault(spelling, name) != name:
            problem = f"The {noun}s {first[spelling]!r} and {name!r} would both be written {spelling}."
            raise DataError(problem, fix="Rename one, or leave one out.")
    changed = [name for name, spelling in new.items() if spelling != name]
    text = f"Put _ for forbidden characters in {count(len(changed), noun)}, such as {changed[0]!r}."
    notes.append(info("names_changed", text))
    return [new[name] for name in names]
