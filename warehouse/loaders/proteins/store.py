"""Stores a set of proteins, named after its file."""

from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count
from warehouse.loaders import Request
from warehouse.loaders.proteins.parse import read_proteins
from warehouse.loaders.shared.conditions import first_column
from warehouse.loaders.shared.paths import dataset_name
from warehouse.loaders.shared.reference.assemblies import supersede
from warehouse.notes import Note, info, warning
from warehouse.schema.reference_options import ReferenceOptions
from warehouse.store.draft import Draft


def _check_same_proteins(draft: Draft, earlier: int, path: Path, names: pl.Series) -> None:
    """Refuse to replace a set by unrelated proteins. Files of two species are often both proteins.faa."""
    stored = first_column(draft.connection, "select protein from proteins where load_id = ?", earlier)
    if 2 * len(set(names) & set(stored)) < len(stored):
        raise InputError(
            f"{path} has the name of the protein set of load {earlier}, but lacks most of its proteins.",
            fix=f"Rename the file to keep both, or first: warehouse undo {earlier}",
        )


def store_file(draft: Draft, load_id: int, path: Path, options: ReferenceOptions, _: Request) -> list[Note]:
    name = dataset_name(path)
    columns = dict.fromkeys(["protein", "description", "sequence"], pl.String)
    rows = pl.DataFrame(read_proteins(path), columns, orient="row")
    query = "select distinct load_id from proteins where protein_set = ?"
    earlier = first_column(draft.connection, query, name)
    for number in earlier:
        _check_same_proteins(draft, number, path, rows["protein"])
    draft.append("proteins", rows.with_columns(protein_set=pl.lit(name)), load_id=load_id)
    lengths = rows["sequence"].str.len_bytes().to_list()
    sizes = f"{count(len(rows), 'protein')} of {min(lengths):,} to {max(lengths):,} amino acids"
    notes = [info("proteins", f"Protein set {name}: {sizes}.")]
    if broken := rows["sequence"].str.contains("*", literal=True).sum():
        notes.append(warning("internal_stops", f"A stop (*) occurs inside {count(int(broken), 'protein')}."))
    return notes + [supersede(draft, number, load_id, "It has the same name.") for number in earlier]
