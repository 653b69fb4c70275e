"""Finds the genome and the gene models that go with an assembly, and reads stored bases."""

import bisect
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from warehouse.errors import DataError, listing
from warehouse.genetics.alleles import FILE_ENDING, assembly_key
from warehouse.genetics.genome import Genome
from warehouse.store.catalog import Connection, literal

TABLES = {"genome": "genome_sequences", "genes": "gene_features"}
NONE_LOADED = {
    "genome": ("No genome is loaded.", "Load its FASTA: warehouse load genome.fa.gz"),
    "genes": ("No gene models are loaded.", "Load a GFF3: warehouse load genes.gff3"),
}
NOUNS = {"genome": "genome", "genes": "gene models"}
CHUNK_BASES = 2**18
WINDOW_BASES = 2**23  # read at once
CACHED_BASES = 2**27


class Reference(NamedTuple):
    """An assembly's genome or gene models, which may have come in a file per chromosome."""

    assembly: str | None
    load_ids: list[int]

    @property
    def test(self) -> str:
        return f"load_id in ({', '.join(map(str, self.load_ids))})"


def references(connection: Connection, kind: str) -> dict[str | None, Reference]:
    """Return the loaded references of a kind, by the key of their assembly."""
    found: dict[str | None, Reference] = {}
    query = f"select distinct load_id, assembly from {TABLES[kind]} order by load_id"
    for load_id, assembly in connection.execute(query).fetchall():
        found.setdefault(assembly_key(assembly), Reference(assembly, [])).load_ids.append(load_id)
    return found


def fitting(loaded: dict[str | None, Reference], assembly: str | None) -> list[Reference]:
    """Return the reference of this assembly, or else the unnamed one, or else all that could match.

    The name of a FASTA file, as in a VCF's header, can select a reference but never excludes one.
    """
    for key in (assembly_key(assembly), None):
        if key in loaded:
            return [loaded[key]]
    return [] if assembly and not FILE_ENDING.search(assembly) else list(loaded.values())


def fitting_dataset(connection: Connection, kind: str, assembly: str | None) -> list[Reference]:
    """Like `fitting`. If no gene models match the dataset's assembly, use those of its genome."""
    loaded = references(connection, kind)
    if kind == "genes" and (not assembly or assembly_key(assembly) not in loaded):
        genomes = fitting(references(connection, "genome"), assembly)
        if len(genomes) == 1 and genomes[0].assembly:
            assembly = genomes[0].assembly
    return fitting(loaded, assembly)


def reference_of(connection: Connection, kind: str, dataset: str | None) -> Reference:
    rows = connection.execute(f"select assembly from datasets where dataset = {literal(dataset or '')}")
    assembly = (rows.fetchall() or [(None,)])[0][0]
    found = fitting_dataset(connection, kind, assembly)
    if len(found) == 1:
        return found[0]
    if not (loaded := references(connection, kind)):
        raise DataError(NONE_LOADED[kind][0], fix=NONE_LOADED[kind][1])
    problem = f"is on the assembly {assembly!r}" if assembly else "has no assembly name"
    raise DataError(
        f"The dataset {dataset} {problem}. Assemblies of the {NOUNS[kind]} loaded: "
        f"{listing(repr(reference.assembly) for reference in loaded.values())}.",
        fix=f"Load the {NOUNS[kind]} of its assembly, and give its files the same --assembly NAME.",
    )


def open_genome(connection: Connection, reference: Reference) -> Genome:
    query = f"select chrom, length from stored.genome_sequences where {reference.test} order by chrom"
    lengths: dict[str, int] = dict(connection.execute(query).fetchall())
    return Genome(reference.assembly, lengths, _base_reader(connection, reference, lengths))


def _base_reader(
    connection: Connection, reference: Reference, lengths: dict[str, int]
) -> Callable[[str, int, int], str]:
    cache: OrderedDict[tuple[str, int], str] = OrderedDict()
    names, lock, n_cached = sorted(lengths), threading.Lock(), 0

    def fetch(chrom: str, start: int) -> None:
        """Read a window. Short scaffolds are read several at a time, as a query for each is slow."""
        nonlocal n_cached
        wanted, total, at = [chrom], lengths[chrom], bisect.bisect(names, chrom)
        for name in names[at : at + 2000]:
            if (total := total + lengths[name]) > WINDOW_BASES:
                break
            wanted.append(name)
        rows = connection.execute(
            f"select chrom, start_pos, bases from stored.genome_chunks where {reference.test} "
            f"and chrom in ({', '.join(map(literal, wanted))}) "
            f"and start_pos between {start} and {start + WINDOW_BASES - 1}"
        ).fetchall()
        while n_cached > CACHED_BASES:
            n_cached -= len(cache.popitem(last=False)[1])
        for name, first, text in rows:
            n_cached += len(text) - len(cache.pop((name, first), ""))
            cache[name, first] = text

    def bases(chrom: str, start: int, end: int) -> str:
        start, end = max(start, 1), min(end, lengths[chrom])
        pieces = []
        with lock:
            for first in range(start - (start - 1) % CHUNK_BASES, end + 1, CHUNK_BASES):
                if (chrom, first) not in cache:
                    fetch(chrom, first - (first - 1) % WINDOW_BASES)
                pieces.append(cache[chrom, first][max(start - first, 0) : end - first + 1])
        return "".join(pieces)

    return bases
