"""Tracks renamed files, and distinguishes a correction from the reuse of a path."""

import dataclasses
from pathlib import Path

from warehouse.loaders.shared.ambiguity import AmbiguousError
from warehouse.loaders.shared.conditions import one_of
from warehouse.loaders.sources.candidate import Candidate
from warehouse.loaders.sources.listing import LoadRecord, listed_files, read_loads
from warehouse.notes import Note, warning
from warehouse.store.draft import Draft
from warehouse.store.manifest import sha256_of
from warehouse.store.project import read_project

# For each kind of file, the tables that hold its rows and the columns that identify a row.
SUBJECTS = {
    "genotypes": {"stored.samples": "sample", "stored.variants": "chrom, pos, variant"},
    "phenotypes": {"stored.plots left join stored.observations using (load_id, plot_id)": "plot_id, trait"},
    "passports": {"stored.passport_entries": "accession"},
    "synonyms": {"stored.synonyms": "synonym"},
    "traits": {"stored.trait_definitions": "trait"},
    "trials": {"stored.trial_attributes": "trial_name, location, year"},
    "genome": {"stored.genome_sequences": "chrom, length"},
    "genes": {"stored.gene_features": "gene"},
    "proteins": {"stored.proteins": "protein"},
    "functions": {"stored.gene_functions": "gene"},
    "expression": {"stored.expression_samples": "sample", "stored.expression_profiles": "gene"},
    "map": {"stored.genetic_maps": "variant"},
    "predictions": {"stored.variant_predictions": "method, pos, alt, gene, protein_change"},
}


class RenamedError(Exception):
    """The file is a loaded one that was renamed and edited, and must be read again as its correction."""

    def __init__(self, load: LoadRecord) -> None:
        self.load = load


def follow_move(draft: Draft, file: Candidate) -> None:
    """If the file is a loaded one under a new name, record that, so that a correction replaces that load."""
    if not (moved := file.moved_from()):
        return
    loads = read_loads(draft.connection)
    if moved not in loads.current:  # another copy has already taken over this load
        return
    for load in (*loads.current, *loads.withdrawn, *loads.corrected):
        if load.source == moved.source:
            modified_ns = file.stat.st_mtime_ns if load.sha256 == moved.sha256 else load.modified_ns
            record_move(draft, dataclasses.replace(load, modified_ns=modified_ns), file.source)


def relate(draft: Draft, file: Candidate, load_id: int) -> list[Note]:
    """Record whether a load corrects the previous load of its path, or warn if it repeats a deleted file."""
    if file.previous:
        is_same_file = file.previous.sha256 == file.sha256
        if not is_same_file and not _repeated(draft, load_id, file.kind, [file.previous]):
            record_move(draft, file.previous, None)
        return []
    gone = [x for x in file.loads.current if x.kind == file.kind and not (draft.root / x.source).exists()]
    hidden = draft.connection.execute("from stored.hidden_loads").fetchall() if gone else []
    shown = [] if (load_id,) in hidden else [load for load in gone if (load.load_id,) not in hidden]
    repeated = _repeated(draft, load_id, file.kind, shown)
    if file.kind == "genotypes":
        _settle_genotypes(draft, file, load_id, repeated)
        return []
    return [
        warning(
            "repeats_deleted_file",
            f"This file repeats most of {load.source}, which is gone. Shared data counts once, and "
            f"the rest of that file still counts. If this file replaces it: warehouse undo {load.load_id}",
        )
        for load in repeated
    ]


def refuse_reused_path(
    draft: Draft, file: Candidate, previous: LoadRecord, load_id: int, causes: list[str]
) -> None:
    """Stop if other trials were saved over a file, since its earlier trials may now exist nowhere else.

    A correction keeps the name and year of a trial, or most of the plot ids or values.
    """
    if file.sha256 == previous.sha256 or _has_listed_copy(draft.root, previous):
        return
    [(is_correction,)] = draft.connection.execute(
        f"""
        with cells as materialized (
            select load_id = {load_id} as is_new, plot_id, hash(trial_name, year) as trial,
                hash(accession, value, category) as cell
            from stored.plots inner join stored.observations using (load_id, plot_id)
            where load_id in ({previous.load_id}, {load_id})
        )
        select avg((
            plot_id in (select plot_id from cells where is_new)
            or cell in (select cell from cells where is_new)
        )::int) >= 0.5 or bool_or(trial in (select trial from cells where is_new))
        from cells where not is_new
        """
    ).fetchall()
    if is_correction is False:
        raise AmbiguousError(
            f"{file.path} holds other trials than it did at load {previous.load_id}, whose values would be "
            "lost. To keep both, give this file a new name and load it."
            + "".join(f"\n{cause}" for cause in causes),
            {"The earlier trials should no longer count": {"replace": True}},
        )


def _has_listed_copy(root: Path, load: LoadRecord) -> bool:
    paths = (root / name for name, _ in listed_files(read_project(root)))
    return any(p.is_file() and p.stat().st_size == load.size and sha256_of(p) == load.sha256 for p in paths)


def _settle_genotypes(draft: Draft, file: Candidate, load_id: int, repeated: list[LoadRecord]) -> None:
    """Replace the deleted genotype file that this one repeats, or ask, so that no call is stored twice."""
    if file.options.copies == "separate":
        return
    for load in repeated:
        is_other_dataset = file.options.dataset != load.options.get("dataset")
        if "dataset" in file.flags and is_other_dataset:
            continue
        is_same_role = file.options.join == bool(load.options.get("join"))
        is_complete = is_same_role and len(repeated) == 1 and _repeated(draft, load_id, file.kind, [load], 1)
        if file.options.copies or is_complete:
            raise RenamedError(load)
        raise AmbiguousError(
            f"{file.path} has most of the samples and variants of {load.source}, "
            "which is gone but still counts.",
            {
                "It is that file, renamed and edited, and replaces it": {"copies": "correct"},
                "It holds other genotypes, and both count": {"copies": "separate"},
            },
        )


def _repeated(
    draft: Draft, load_id: int, kind: str, earlier: list[LoadRecord], share: float = 0.5
) -> list[LoadRecord]:
    """Return the earlier loads that have at least this share of their rows repeated in the new load."""
    for table, columns in SUBJECTS[kind].items():
        if not earlier:
            break
        rows = draft.connection.execute(
            f"""
            with subjects as not materialized (select load_id, hash({columns}) as subject from {table})
            select load_id from subjects where {one_of("load_id", [x.load_id for x in earlier], "bigint")}
            group by load_id
            having avg((subject in (select subject from subjects where load_id = {load_id}))::int) >= {share}
            """
        ).fetchall()
        earlier = [load for load in earlier if (load.load_id,) in rows]
    return earlier


def record_move(draft: Draft, load: LoadRecord, source: str | None) -> None:
    row = {"move_id": draft.next_number("moves", "move_id"), "moved_load_id": load.load_id}
    draft.append_row("moves", row | {"source": source, "modified_ns": load.modified_ns})
