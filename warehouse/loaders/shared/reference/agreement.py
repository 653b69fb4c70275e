"""Checks that genotypes, a genome and gene models that will be used together are of one assembly."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from warehouse.errors import InputError, count, listing
from warehouse.genetics.assembly_check import judge, with_fit
from warehouse.genetics.chromosomes import BIN, match_chromosomes
from warehouse.genetics.genome import Genome, reverse_complement, translate
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.reference import (
    NOUNS,
    Reference,
    fitting,
    fitting_dataset,
    open_genome,
    references,
)

N_VARIANTS, N_STRETCHES = 20_000, 500  # checked at most
LEAST_STRETCH = 90  # bases; of random ones so long, three in four hold a stop codon
MAX_BROKEN, MAX_OUTSIDE, LEAST_TELLING = 0.3, 0.1, 20
APART = "Load files of one assembly. To keep a second, load its files with --assembly NAME, the genome first."
RENAME = "To rename sequences, load the genome and GFF3 with --chrom-map TABLE."


class Dataset(NamedTuple):
    load_id: int
    name: str
    assembly: str | None
    may_be_reversed: bool
    is_stranded: bool


def check_genotypes(connection: Connection, load_id: int, path: Path) -> list[str]:
    (dataset,) = _datasets(connection, f"(from stored.datasets where load_id = {load_id:d})")
    return [note for kind in NOUNS for note in _check_dataset(connection, path, dataset, kind, None)]


def check_reference(connection: Connection, load_id: int, path: Path, kind: str) -> list[str]:
    notes = []
    for dataset in _datasets(connection, "stored.current_datasets"):
        notes += _check_dataset(connection, path, dataset, kind, load_id)
    genomes = references(connection, "genome")
    for genes in references(connection, "genes").values():
        found = fitting(genomes, genes.assembly)
        if len(found) == 1 and load_id in found[0].load_ids + genes.load_ids:
            notes += _check_models(connection, path, genes, open_genome(connection, found[0]))
    return notes


def _datasets(connection: Connection, source: str) -> list[Dataset]:
    rows = connection.execute(
        "select load_id, dataset, assembly, ref_is_genome is false or is_stranded is false, "
        f"is_stranded is not false from {source} left join stored.dataset_details using (load_id) order by 2"
    )
    return [Dataset(*row) for row in rows.fetchall()]


def _check_dataset(
    connection: Connection, path: Path, dataset: Dataset, kind: str, load_id: int | None
) -> list[str]:
    """With `load_id`, check only if the dataset gets that load."""
    found, noun = fitting_dataset(connection, kind, dataset.assembly), NOUNS[kind]
    if len(found) != 1:
        loaded = [repr(reference.assembly) for reference in references(connection, kind).values()]
        problem = (
            f"Warning: the dataset {dataset.name}, on the assembly {dataset.assembly or 'of no name'}, "
            f"gets no {noun}, as those loaded are of {listing(loaded)}. Files of one assembly need the "
            "same --assembly NAME."
        )
        return [problem] if loaded else []
    if load_id is not None and load_id not in found[0].load_ids:
        return [f"The dataset {dataset.name} keeps the {noun} of load {listing(found[0].load_ids)}."]
    placed = f"stored.variants where load_id = {dataset.load_id} and pos is not null"
    sizes = dict(connection.execute(f"select chrom, count(*) from {placed} group by all").fetchall())
    if kind == "genes":
        query = f"select distinct chrom from stored.gene_features where {found[0].test}"
        chroms = [chrom for (chrom,) in connection.execute(query).fetchall()]
        return _unmatched(sizes, chroms, f"variant{{}} of {dataset.name}", noun)
    genome = open_genome(connection, found[0])
    notes = _unmatched(sizes, list(genome.lengths), f"variant{{}} of {dataset.name}", noun)
    variants = frame(connection, f"select chrom, pos, ref, alt from {placed} order by variant_id")
    return notes + _check_alleles(path, dataset, variants, genome.spelt_as(sizes))


def _unmatched(sizes: dict[str, int], others: list[str], things: str, noun: str) -> list[str]:
    matched = match_chromosomes(sizes, others)
    notes = []
    if respelt := sorted(name for name in matched if matched[name] != name):
        more = f", and {len(respelt) - 1:,} more likewise" if len(respelt) > 1 else ""
        notes.append(f"{respelt[0]} is taken for {matched[respelt[0]]} of the {noun}{more}.")
    if lacking := sorted(name for name in sizes if name not in matched and not BIN.fullmatch(name)):
        n = sum(sizes[name] for name in lacking)
        spare = sorted(set(others) - set(matched.values()))
        notes.append(
            f"Warning: no sequence of the {noun} matches {listing(lacking)}, with {n:,} "
            f"{things.format('s' * (n != 1))}."
            + (f" Left over there: {listing(spare)}. {RENAME}" if spare else "")
        )
    return notes


def _length(genome: Genome) -> pl.Expr:
    return pl.col("chrom").replace_strict(dict(genome.lengths), default=None, return_dtype=pl.Int64)


def _check_alleles(path: Path, dataset: Dataset, variants: pl.DataFrame, genome: Genome) -> list[str]:
    notes = []
    if n_outside := len(variants.filter(pl.col("pos") > _length(genome))):
        notes.append(
            f"Warning: the genome's sequences end before {count(n_outside, 'variant')} of {dataset.name}. "
            "It is only a part, or of another assembly."
        )
    inside = variants.filter(pl.col("pos") <= _length(genome))
    fitted = with_fit(inside.gather_every(len(inside) // N_VARIANTS + 1), genome).drop_nulls("fit")
    outcome, evidence = judge(fitted, may_be_reversed=dataset.may_be_reversed)
    # A DArT report may place a marker by its tag, so its alleles cannot rule a genome out.
    if outcome == "other" and dataset.is_stranded:
        raise InputError(
            f"{path}: the dataset {dataset.name} and the genome are of different assemblies: {evidence}.",
            fix=APART,
        )
    if outcome == "stranded":
        notes.append(f"The alleles of {dataset.name} fit the genome, but many are of the other strand.")
    elif outcome != "same":
        notes.append(f"Warning: {dataset.name} may be on another assembly, or on either strand: {evidence}.")
    elif len(fitted):
        n_ref, n_alt = (len(fitted.filter(fit=fit)) for fit in ("ref", "alt"))
        n_off = len(fitted) - n_ref - n_alt
        notes.append(
            f"The genome has REF at {n_ref:,} of {count(len(fitted), 'variant')} of {dataset.name} checked"
            + (f", and ALT at {n_alt:,}" if n_alt else "")
            + (f"; at {n_off:,} it has neither." if n_off else ".")
        )
    return notes


def _check_models(connection: Connection, path: Path, genes: Reference, genome: Genome) -> list[str]:
    """On their own assembly, coding stretches hold no stop codon and genes end before their sequences do."""
    features = frame(
        connection,
        "select chrom, start_pos, end_pos, strand, phase, gene, feature from stored.gene_features "
        f"where {genes.test} and (feature = 'gene' or feature = 'cds' and strand is not null "
        f"and end_pos - start_pos >= {LEAST_STRETCH}) order by all",
    )
    rows = features.filter(feature="gene")
    sizes = dict(rows["chrom"].value_counts().rows())
    notes = _unmatched(sizes, list(genome.lengths), "gene{}", "genome")
    genome = genome.spelt_as(sizes)
    cds = features.filter(pl.col("end_pos") <= _length(genome), feature="cds")
    cds = cds.gather_every(len(cds) // N_STRETCHES + 1)
    n_broken = 0
    for chrom, start, end, strand, phase, *_ in cds.iter_rows():
        bases = genome.bases(chrom, start, end)
        n_broken += "*" in translate((reverse_complement(bases) if strand == "-" else bases)[phase:])[:-1]
    problem = f"{path}: the gene models and the genome are of different assemblies"
    if n_broken > max(2, MAX_BROKEN * len(cds)):
        raise InputError(
            f"{problem}: {n_broken:,} of {len(cds):,} coding stretches checked hold a stop codon.", fix=APART
        )
    outside = rows.filter(pl.col("end_pos") > _length(genome))
    if len(outside):
        evidence = (
            f"the genome's sequences end before {count(len(outside), 'gene')}: {listing(outside['gene'])}"
        )
        if len(outside) > MAX_OUTSIDE * len(rows) and len(cds) < LEAST_TELLING:
            raise InputError(f"{problem}: {evidence}.", fix=APART)
        notes.append(f"Warning: {evidence}.")
    return notes
