"""Keeps one genome and one set of gene models to an assembly."""

from pathlib import Path

from warehouse.errors import InputError, listing
from warehouse.genetics.alleles import assembly_key
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.loaders.shared.reference.agreement import check_reference
from warehouse.store.draft import Draft
from warehouse.store.reference import NOUNS, references

SIZES = {
    "genome": "select chrom, length from stored.genome_sequences where load_id = {:d}",
    "genes": "select chrom, count(*) from stored.gene_features where load_id = {:d} group by chrom",
}


def settle(draft: Draft, load_id: int, path: Path, kind: str, assembly: str | None) -> list[str]:
    """Let a new file replace or add to its assembly's earlier ones, and check it against the rest."""
    notes = []
    if kind == "genome" and (
        names := _shared(draft, "genome_sequences", "chrom", load_id, "transcript", "true")
    ):
        raise InputError(
            f"{path} holds transcripts, such as {names[0]}, not a genome.", fix="Load the genome's FASTA."
        )
    own = dict(draft.connection.execute(SIZES[kind].format(load_id)).fetchall())
    for earlier in references(draft.connection, kind)[assembly_key(assembly)].load_ids[:-1]:
        sizes = dict(draft.connection.execute(SIZES[kind].format(earlier)).fetchall())
        shared = match_chromosomes(sizes, own)
        if not shared and kind == "genes":
            shared_genes = _shared(draft, "gene_features", "gene", load_id, "gene", f"load_id = {earlier}")
            if shared_genes:
                raise InputError(
                    f"{path} has {listing(shared_genes)} on other sequences than load {earlier} has.",
                    fix="Name another assembly with --assembly, or rename its sequences with --chrom-map.",
                )
        if not shared:
            notes.append(f"It adds its sequences to the {NOUNS[kind]} of load {earlier}.")
        elif 2 * min(sum(sizes[name] for name in shared), sum(own.values())) >= sum(sizes.values()):
            notes.append(supersede(draft, earlier, load_id, f"the {NOUNS[kind]} of the same sequences"))
            notes[-1] += " If it is of another assembly, undo this and load it with --assembly NAME."
        else:
            raise InputError(
                f"{path} repeats {listing(sorted(shared))} of load {earlier}, but lacks most of the rest.",
                fix=f"Name another assembly with --assembly, or first: warehouse undo {earlier}",
            )
    return notes + check_reference(draft.connection, load_id, path, kind)


def _shared(draft: Draft, table: str, column: str, load_id: int, among: str, test: str) -> list[str]:
    """Return the load's names that are also those of genes or transcripts."""
    query = (
        f"select {column} from stored.{table} where load_id = {load_id:d} "
        f"intersect select {among} from gene_features where {test} and {among} != chrom order by 1"
    )
    return [name for (name,) in draft.connection.execute(query).fetchall()]


def supersede(draft: Draft, earlier: int, load_id: int, what: str) -> str:
    draft.append_row("replacements", {"replaced_load_id": earlier, "by_load_id": load_id})
    query = f"select source from stored.loads where load_id = {earlier:d}"
    source = draft.connection.execute(query).fetchall()[0][0]
    return f"Warning: it takes the place of load {earlier}, of {source}, {what}."
