"""Keeps one genome and one set of gene models per assembly."""

from pathlib import Path

from warehouse.errors import InputError, listing
from warehouse.genetics.alleles import assembly_key
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.loaders.shared.conditions import first_column
from warehouse.loaders.shared.reference.agreement import check_reference
from warehouse.notes import Note, info, warning
from warehouse.store.draft import Draft
from warehouse.store.reference import NOUNS, references

SIZES = {
    "genome": "select chrom, length from stored.genome_sequences where load_id = {:d}",
    # Genes are counted, not features: a file of primary transcripts alone is a complete annotation.
    "genes": "select chrom, count(*) from stored.gene_features where load_id = {:d} and feature = 'gene' "
    "group by chrom",
}


def settle(draft: Draft, load_id: int, path: Path, kind: str, assembly: str | None) -> list[Note]:
    """Let a new file replace or extend the earlier ones of its assembly, and check it against other data."""
    notes = []
    if kind == "genome" and (names := _shared(draft, "genome_sequences", "chrom", load_id, "transcript")):
        fix = "Load the genome's FASTA."
        raise InputError(f"{path} holds transcripts, such as {names[0]}, not a genome.", fix=fix)
    new_sizes = dict(draft.connection.execute(SIZES[kind].format(load_id)).fetchall())
    for earlier in references(draft.connection, kind)[assembly_key(assembly)].load_ids[:-1]:
        sizes = dict(draft.connection.execute(SIZES[kind].format(earlier)).fetchall())
        shared = match_chromosomes(sizes, new_sizes)
        if not shared and kind == "genes":
            shared_genes = _shared(draft, "gene_features", "gene", load_id, "gene", f"load_id = {earlier}")
            if shared_genes:
                raise InputError(
                    f"{path} has {listing(shared_genes)} on other sequences than load {earlier} has.",
                    fix="Name another assembly with --assembly, or rename its sequences with --chrom-map.",
                )
        if not shared:
            text = f"It adds its sequences to the {NOUNS[kind]} of load {earlier}."
            notes.append(info("sequences_added", text))
        elif 2 * min(sum(sizes[name] for name in shared), sum(new_sizes.values())) >= sum(sizes.values()):
            advice = "If it is of another assembly, undo this load and repeat it with --assembly NAME."
            notes.append(supersede(draft, earlier, load_id, f"It has the same sequences. {advice}"))
        else:
            raise InputError(
                f"{path} repeats {listing(sorted(shared))} of load {earlier}, but lacks most of the rest.",
                fix=f"Name another assembly with --assembly, or first: warehouse undo {earlier}",
            )
    return notes + check_reference(draft.connection, load_id, path, kind)


def _shared(draft: Draft, table: str, column: str, load_id: int, among: str, test: str = "true") -> list[str]:
    """Return the names in the load that are also names of genes or transcripts."""
    query = f"select {column} from stored.{table} where load_id = {load_id:d} intersect "
    query += f"select {among} from gene_features where {test} and {among} != chrom order by 1"
    return first_column(draft.connection, query)


def supersede(draft: Draft, earlier: int, load_id: int, reason: str) -> Note:
    draft.append_row("replacements", {"replaced_load_id": earlier, "by_load_id": load_id})
    (source,) = first_column(draft.connection, "select source from stored.loads where load_id = ?", earlier)
    return warning("load_replaced", f"This file replaces load {earlier}, of {source}. {reason}")
