"""Keeps one genome and one set of gene models to an assembly."""

from pathlib import Path

from warehouse.chromosomes import match_chromosomes
from warehouse.errors import InputError, listing
from warehouse.loading.agreement import check_reference
from warehouse.loading.moves import SUBJECTS
from warehouse.store.draft import Draft
from warehouse.store.reference import NOUNS, assembly_key, references

SUBJECTS.update(
    genome={"stored.genome_sequences": "chrom, length"},
    genes={"stored.gene_features": "gene"},
    proteins={"stored.proteins": "protein"},
)
SIZES = {
    "genome": "select chrom, length from stored.genome_sequences where load_id = {:d}",
    "genes": "select chrom, count(*) from stored.gene_features where load_id = {:d} group by chrom",
}


def settle(draft: Draft, load_id: int, path: Path, kind: str, assembly: str | None) -> list[str]:
    """Let a new file replace or add to its assembly's earlier ones, and check it against the rest."""
    notes = []
    own = dict(draft.connection.execute(SIZES[kind].format(load_id)).fetchall())
    for earlier in references(draft.connection, kind)[assembly_key(assembly)].load_ids[:-1]:
        sizes = dict(draft.connection.execute(SIZES[kind].format(earlier)).fetchall())
        shared = match_chromosomes(sizes, own)
        if not shared:
            notes.append(f"It adds its sequences to the {NOUNS[kind]} of load {earlier}.")
        elif 2 * sum(sizes[name] for name in shared) >= sum(sizes.values()):
            notes.append(supersede(draft, earlier, load_id, f"the {NOUNS[kind]} of the same sequences"))
            notes[-1] += " If it is of another assembly, undo this and load it with --assembly NAME."
        else:
            raise InputError(
                f"{path} repeats {listing(sorted(shared))} of load {earlier}, but lacks most of the rest.",
                fix=f"Name another assembly with --assembly, or first: warehouse undo {earlier}",
            )
    return notes + check_reference(draft.connection, load_id, path, kind)


def supersede(draft: Draft, earlier: int, load_id: int, what: str) -> str:
    draft.append_row("replacements", {"replaced_load_id": earlier, "by_load_id": load_id})
    query = f"select source from stored.loads where load_id = {earlier:d}"
    source = draft.connection.execute(query).fetchall()[0][0]
    return f"Warning: it takes the place of load {earlier}, of {source}, {what}."
