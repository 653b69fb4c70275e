"""The variants and samples that an export of genotypes holds, and their calls a block at a time."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from warehouse.errors import DataError, count, listing
from warehouse.execution.progress import Listener
from warehouse.export.choices import distinct, in_regions, of_accessions, spelt
from warehouse.export.options import ExportOptions
from warehouse.genetics.chromosomes import natural_key
from warehouse.genetics.genotypes import Calls
from warehouse.schema.settings import Filters
from warehouse.store.calls import call_reader
from warehouse.store.catalog import Connection, literal
from warehouse.store.dataset_inputs import chosen_dataset
from warehouse.store.inputs import frame

BLOCK_CELLS = 2**20
SITE_COLUMNS = "variant_id, variant, chrom, pos, ref, alt, n_alleles, quality, filter, ar2, dr2"
HAPLOID = "Haploid calls are written as homozygous diploid ones."
WITHOUT_DS = "The file holds the calls (GT) alone. Export a VCF to keep the imputed dosages (DS)."


class Part(NamedTuple):
    variants: pl.DataFrame
    calls: Calls  # masked
    alleles: dict[int, list[str | None]]  # by row, at multi-allelic sites: each call's, such as 1/2


@dataclass(frozen=True)
class Panel:
    dataset: dict[str, Any]  # its row of `datasets`
    samples: pl.DataFrame  # name, accession and slot, in the order of the dataset's file
    variants: pl.DataFrame  # sorted by position
    connection: Connection
    filters: Filters
    listener: Listener
    notes: list[str]

    def only(self, fits: pl.Expr, form: str, others: str) -> "Panel":
        """Leave out the variants that a format cannot hold."""
        kept = self.variants.filter(fits)
        if kept.is_empty():
            raise DataError(f"{form} cannot hold these variants: they {others}.", fix="Export a VCF.")
        if n := len(self.variants) - len(kept):
            self.notes.append(f"Left out, as {form} cannot hold them: {count(n, 'variant')} that {others}.")
        return dataclasses.replace(self, variants=kept)

    def parts(self, sides: set[str]) -> Iterator[Part]:
        """Yield the calls, with `sides` among dp, gq and ds."""
        masks = {side for side in ("dp", "gq") if getattr(self.filters, f"min_{side}")}
        read = call_reader(self.connection, self.dataset["n_samples"], sides | masks)
        slots = self.samples["slot"].to_numpy()
        step = max(1, min(2**12, BLOCK_CELLS // self.dataset["n_samples"]))
        for number, variants in enumerate(self.variants.iter_slices(step)):
            self.listener.progress("Exporting", number * step / len(self.variants))
            calls = read(variants["variant_id"].to_numpy()).of_samples(slots)
            yield Part(
                variants, calls.masked(self.filters.min_dp, self.filters.min_gq), self._alleles(variants)
            )
        self.listener.progress("Exporting", 1)

    def _alleles(self, variants: pl.DataFrame) -> dict[int, list[str | None]]:
        rows = dict(
            variants.with_row_index().filter(pl.col("n_alleles") > 2).select("variant_id", "index").rows()
        )
        if not rows:
            return {}
        ids = ", ".join(map(str, rows))
        found = self.connection.execute(
            f"select variant_id, alleles from stored.genotypes where variant_id in ({ids})"
        )
        slots = self.samples["slot"].to_list()
        return {rows[i]: [texts[slot] for slot in slots] for i, texts in found.fetchall() if texts}


def choose_samples(
    connection: Connection, options: ExportOptions, notes: list[str]
) -> tuple[dict[str, Any], pl.DataFrame]:
    """Return the dataset's row and its chosen samples. Excluded ones are never among them."""
    known = distinct(connection.sql("from datasets"), "dataset")
    asked = spelt(options.dataset, known, "dataset") if options.dataset and known else None
    own = f"dataset = {literal(chosen_dataset(connection, asked)['dataset'])}"
    name, chosen = ("sample", "not is_excluded") if options.all_samples else ("accession", "is_used")
    rows = connection.sql(f"select {name} as name, accession, slot from samples where {own} and {chosen}")
    samples = pl.DataFrame(of_accessions(rows, options.accessions, notes)).sort("slot")
    if samples.is_empty():
        raise DataError("Every sample of the dataset is excluded.", fix="See the view `exclusions`.")
    return frame(connection, f"from datasets where {own}").row(0, named=True), samples


def choose_panel(
    connection: Connection, filters: Filters, options: ExportOptions, listener: Listener, notes: list[str]
) -> Panel:
    dataset, samples = choose_samples(connection, options, notes)
    rows = connection.sql(f"from snp_qc where dataset = {literal(dataset['dataset'])}")
    variants = pl.DataFrame(in_regions(rows, options.region).project(f"{SITE_COLUMNS}, drop_reason"))
    if variants.is_empty():
        raise DataError(f"No variant lies in {listing(options.region)}.", fix="Widen --region.")
    if not options.all_variants and (dropped := variants["drop_reason"].count()):
        if dropped == len(variants):
            raise DataError("No variant passes the filters.", fix="Relax [filters], or give --all-variants.")
        notes.append(f"The filters drop {count(dropped, 'variant')}; --all-variants keeps them.")
        variants = variants.filter(pl.col("drop_reason").is_null())
    if dataset["is_dominant"]:
        notes.append("Warning: these markers are dominant. ALT stands for presence, and is no allele count.")
    if not dataset["is_oriented"]:
        notes.append(
            "Warning: it is not known which allele these dosages count, so REF and ALT may be swapped."
        )
    chroms = sorted(variants["chrom"].unique(), key=lambda name: (natural_key(name), name))
    variants = variants.sort(pl.col("chrom").cast(pl.Enum(chroms)), "pos", "variant_id")
    for column, noun, marks in (("chrom", "chromosome", r"[\s,<>]"), ("variant", "variant", r"\s")):
        variants = variants.with_columns(pl.Series(column, respelt(variants[column], marks, noun, notes)))
    samples = samples.with_columns(name=pl.Series(respelt(samples["name"], r"[\t\r\n]", "name", notes)))
    return Panel(dataset, samples, variants, connection, filters, listener, notes)


def respelt(names: Iterable[str], marks: str, noun: str, notes: list[str]) -> list[str]:
    """Put an underscore for each character that a format forbids, unless two names would become one."""
    names = list(names)
    forbidden = re.compile(marks)
    if not forbidden.search("".join(names)):
        return names
    new = {name: forbidden.sub("_", name) for name in names}
    old = defaultdict(list)
    for name, spelling in new.items():
        old[spelling].append(name)
    if alike := next((same for same in old.values() if len(same) > 1), None):
        problem = f"The {noun}s {alike[0]!r} and {alike[1]!r} would both be written {new[alike[0]]}."
        raise DataError(problem, fix="Rename one, or leave one out.")
    changed = [name for name, spelling in new.items() if spelling != name]
    notes.append(f"Respelt with _: {count(len(changed), noun)}, such as {changed[0]!r} as {new[changed[0]]}.")
    return [new[name] for name in names]
