"""A protein's mutations: those of the dataset's variants, those asked for, and those with loaded values."""

import re

import polars as pl

from warehouse.analytics.shared.proteins.coding import CodingCalls
from warehouse.analytics.shared.proteins.homologues import Query
from warehouse.analytics.shared.proteins.translation import apply_edits
from warehouse.errors import DataError, count, listing
from warehouse.genetics.genotypes import MISSING
from warehouse.notes import Note, warning
from warehouse.stats.genes.alignments import AMINO_ACIDS

SUBSTITUTION = re.compile(r"([A-Z])(\d+)([A-Z])")
IS_SUBSTITUTION = pl.col("protein_change").str.contains(rf"^[{AMINO_ACIDS}]\d+[{AMINO_ACIDS}]$")
COLUMNS = {"variant": pl.String, "protein_change": pl.String, "frequency": pl.Float64}


def observed_mutations(cds: str, calls: CodingCalls) -> pl.DataFrame:
    """Return the protein change of each allele that a chosen accession carries, ignoring other variants."""
    rows = []
    for site, dosages, ploidies in zip(calls.sites, calls.dosages.T, calls.ploidies.T, strict=True):
        is_called = dosages != MISSING
        if carried := int(dosages[is_called].sum()):
            frequency = carried / int(ploidies[is_called].sum()) if len(site.edits) == 1 else None
            changes = [change for edit in site.edits for change in apply_edits(cds, [edit]).changes]
            rows += [(site.variant, change, frequency) for change in changes]
    return pl.DataFrame(rows, COLUMNS, orient="row")


def check_requested(changes: tuple[str, ...], query: Query) -> None:
    for change in changes:
        position = int(change[1:-1])
        if (found := query.sequence[position - 1 : position]) != change[0]:
            has = f"{found} at {position}" if found else f"only {count(len(query.sequence), 'residue')}"
            fix = "Count from 1 in the reference protein. The number may be of another transcript."
            raise DataError(f"--mutation {change} does not fit {query.name}, which has {has}.", fix=fix)


def loaded_scores(
    predictions: pl.DataFrame, method: str, protein: str, notes: list[Note], names: tuple[str, str]
) -> pl.DataFrame:
    """Return `protein_change` and its score, from the rows that name the protein, or its gene alone."""
    name, gene = map(str.lower, names)
    subject = pl.coalesce("transcript", "gene").str.to_lowercase()
    is_named = subject.str.strip_suffix(".p").is_in([name.removesuffix(".p"), gene])
    rows = predictions.filter(is_named, method=method).drop_nulls(["protein_change", "score"])
    rows = rows.select("protein_change", "score").unique().sort("protein_change")
    parts = [match for change in rows["protein_change"] if (match := SUBSTITUTION.fullmatch(change))]
    fits = {m[0]: protein[int(m[2]) - 1 : int(m[2])] == m[1] for m in parts if m[1] != m[3]}
    if misfits := [change for change, is_fit in fits.items() if not is_fit]:
        text = f"Left out {count(len(misfits), f'{method} value')} whose original residue does not match "
        text += f"{names[0]}: {listing(misfits)}. They may be numbered on another transcript."
        notes.append(warning("residue_mismatch", text))
    rows = rows.filter(pl.col("protein_change").is_in([change for change, is_fit in fits.items() if is_fit]))
    if len(twice := rows.filter(pl.col("protein_change").is_duplicated())):
        changes = listing(twice["protein_change"].unique(maintain_order=True))
        notes.append(warning("scores_conflict", f"Left out the conflicting {method} values of {changes}."))
    return rows.filter(pl.col("protein_change").is_unique()).rename({"score": method})
