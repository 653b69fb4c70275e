"""Checks that genotypes, a genome and gene models that will be used together share one assembly."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from warehouse.errors import InputError, count, listing
from warehouse.genetics.assembly_check import judge, with_fit
from warehouse.genetics.chromosomes import BIN, match_chromosomes
from warehouse.genetics.genome import Genome, reverse_complement, translate
from warehouse.loaders.shared.conditions import first_column
from warehouse.notes import Note, info, warning
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.reference import NOUNS, Reference, fitting, fitting_dataset, open_genome, references

N_VARIANTS, N_SEGMENTS = 20_000, 500  # the largest numbers to check
MIN_SEGMENT_BASES = 90  # three in four random sequences of this length hold a stop codon
MAX_BROKEN_SHARE, MAX_OUTSIDE_SHARE, MIN_INFORMATIVE = 0.3, 0.1, 20
ASSEMBLY_FIX = "Load files of one assembly. Load a second one with --assembly NAME, its genome first."
RENAME_FIX = "To rename sequences, load the genome and GFF3 with --chrom-map TABLE."


class Dataset(NamedTuple):
    load_id: int
    name: str
    assembly: str | None
    may_be_reversed: bool
    is_stranded: bool


def check_genotypes(connection: Connection, load_id: int, path: Path) -> list[Note]:
    (dataset,) = _datasets(connection, f"(from stored.datasets where load_id = {load_id:d})")
    return [note for kind in NOUNS for note in _check_dataset(connection, path, dataset, kind, None)]


def check_reference(connection: Connection, load_id: int, path: Path, kind: str) -> list[Note]:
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
) -> list[Note]:
    """Check a dataset against its genome or gene models. With `load_id`, only if those include that load."""
    found, noun = fitting_dataset(connection, kind, dataset.assembly), NOUNS[kind]
    if len(found) != 1:
        loaded = [repr(reference.assembly) for reference in references(connection, kind).values()]
        text = f"The dataset {dataset.name}, on the assembly {dataset.assembly or 'without a name'}, gets no "
        text += f"{noun}: those loaded are of {listing(loaded)}. Load related files with one --assembly NAME."
        return [warning("no_reference", text)] if loaded else []
    if load_id is not None and load_id not in found[0].load_ids:
        text = f"The dataset {dataset.name} keeps the {noun} of load {listing(found[0].load_ids)}."
        return [info("reference_kept", text)]
    placed = f"stored.variants where load_id = {dataset.load_id} and pos is not null"
    sizes = dict(connection.execute(f"select chrom, count(*) from {placed} group by all").fetchall())
    if kind == "genes":
        query = f"select distinct chrom from stored.gene_features where {found[0].test}"
        chroms = first_column(connection, query)
        return _unmatched(sizes, chroms, noun, "variant", f" of {dataset.name}")
    genome = open_genome(connection, found[0])
    notes = _unmatched(sizes, list(genome.lengths), noun, "variant", f" of {dataset.name}")
    variants = frame(connection, f"select chrom, pos, ref, alt from {placed} order by variant_id")
    return notes + _check_alleles(path, dataset, variants, genome.with_chromosome_names(sizes))


def _unmatched(sizes: dict[str, int], others: list[str], noun: str, item: str, owner: str = "") -> list[Note]:
    matched = match_chromosomes(sizes, others)
    notes = []
    if renamed := sorted(name for name in matched if matched[name] != name):
        more = f", and {len(renamed) - 1:,} more likewise" if len(renamed) > 1 else ""
        text = f"{renamed[0]} is matched with {matched[renamed[0]]} of the {noun}{more}."
        notes.append(info("chromosomes_matched", text))
    if lacking := sorted(name for name in sizes if name not in matched and not BIN.fullmatch(name)):
        items = count(sum(sizes[name] for name in lacking), item)
        text = f"No sequence of the {noun} matches {listing(lacking)}, with {items}{owner}."
        if spare := sorted(set(others) - set(matched.values())):
            text += f" Its unmatched sequences are {listing(spare)}. {RENAME_FIX}"
        notes.append(warning("chromosomes_unmatched", text))
    return notes


def _length(genome: Genome) -> pl.Expr:
    return pl.col("chrom").replace_strict(dict(genome.lengths), default=None, return_dtype=pl.Int64)


def _check_alleles(path: Path, dataset: Dataset, variants: pl.DataFrame, genome: Genome) -> list[Note]:
    notes = []
    if n_outside := len(variants.filter(pl.col("pos") > _length(genome))):
        text = f"The genome's sequences end before {count(n_outside, 'variant')} of {dataset.name}. "
        notes.append(warning("variants_outside", text + "It is incomplete, or of another assembly."))
    inside = variants.filter(pl.col("pos") <= _length(genome))
    fitted = with_fit(inside.gather_every(len(inside) // N_VARIANTS + 1), genome).drop_nulls("fit")
    outcome, evidence = judge(fitted, may_be_reversed=dataset.may_be_reversed)
    # A DArT report may give a marker the position of its tag, so a mismatch does not prove a wrong genome.
    if outcome == "other" and dataset.is_stranded:
        problem = f"{path}: the dataset {dataset.name} and the genome are of different assemblies"
        raise InputError(f"{problem}: {evidence}.", fix=ASSEMBLY_FIX)
    if outcome == "stranded":
        text = f"The alleles of {dataset.name} fit the genome, but many are of the other strand."
        notes.append(info("other_strand", text))
    elif outcome != "same":
        text = f"The dataset {dataset.name} may be on another assembly, or on either strand: {evidence}."
        notes.append(warning("assembly_unclear", text))
    elif len(fitted):
        n_ref, n_alt = (len(fitted.filter(fit=fit)) for fit in ("ref", "alt"))
        n_off = len(fitted) - n_ref - n_alt
        text = f"The genome has REF at {n_ref:,} of {count(len(fitted), 'variant')} of {dataset.name} checked"
        text += f", and ALT at {n_alt:,}" if n_alt else ""
        notes.append(info("alleles_checked", text + (f"; at {n_off:,} it has neither." if n_off else ".")))
    return notes


def _check_models(connection: Connection, path: Path, genes: Reference, genome: Genome) -> list[Note]:
    """Check that coding segments hold no stop codon, and that genes end within their sequences."""
    features = frame(
        connection,
        "select chrom, start_pos, end_pos, strand, phase, gene, feature from stored.gene_features "
        f"where {genes.test} and (feature = 'gene' or feature = 'cds' and strand is not null "
        f"and end_pos - start_pos >= {MIN_SEGMENT_BASES}) order by all",
    )
    rows = features.filter(feature="gene")
    sizes = dict(rows["chrom"].value_counts().rows())
    notes = _unmatched(sizes, list(genome.lengths), "genome", "gene")
    genome = genome.with_chromosome_names(sizes)
    cds = features.filter(pl.col("end_pos") <= _length(genome), feature="cds")
    cds = cds.gather_every(len(cds) // N_SEGMENTS + 1)
    n_broken = 0
    for chrom, start, end, strand, phase, *_ in cds.iter_rows():
        bases = genome.bases(chrom, start, end)
        n_broken += "*" in translate((reverse_complement(bases) if strand == "-" else bases)[phase:])[:-1]
    problem = f"{path}: the gene models and the genome are of different assemblies"
    if n_broken > max(2, MAX_BROKEN_SHARE * len(cds)):
        evidence = f"{n_broken:,} of {len(cds):,} coding segments checked hold a stop codon"
        raise InputError(f"{problem}: {evidence}.", fix=ASSEMBLY_FIX)
    if len(outside := rows.filter(pl.col("end_pos") > _length(genome))):
        evidence = f"genome's sequences end before {count(len(outside), 'gene')}: {listing(outside['gene'])}."
        if len(outside) > MAX_OUTSIDE_SHARE * len(rows) and len(cds) < MIN_INFORMATIVE:
            raise InputError(f"{problem}: the {evidence}", fix=ASSEMBLY_FIX)
        notes.append(warning("genes_outside", f"The {evidence}"))
    return notes
