"""Works out each accession's coding sequences from calls without phase."""

import functools

import numpy as np
import polars as pl

from warehouse.analytics.shared.proteins.coding import CodingCalls, Site
from warehouse.analytics.shared.proteins.translation import Edit, apply_edits
from warehouse.errors import count
from warehouse.genetics.genotypes import MISSING
from warehouse.notes import Note, info

Row = tuple[object, ...]
KNOWN, UNPHASED, INCOMPLETE = "known", "unphased", "incomplete"
COLUMNS = {
    "accession": pl.String, "calls": pl.String, "status": pl.String, "n_copies": pl.Int64,
    "n_heterozygous": pl.Int64, "n_unknown": pl.Int64, "variants": pl.String, "protein_changes": pl.String,
    "cds": pl.String, "protein": pl.String,
}  # fmt: skip


def accession_sequences(reference: str, calls: CodingCalls, notes: list[Note]) -> pl.DataFrame:
    """Return the columns of `gene_sequences` that differ among accessions."""
    rows_of = functools.cache(functools.partial(_rows, reference, calls.sites))
    each = zip(calls.accessions, calls.dosages, calls.ploidies, strict=True)
    rows = [(name, *row) for name, *arrays in each for row in rows_of(*(a.tobytes() for a in arrays))]
    named = _named(pl.DataFrame(rows, COLUMNS, orient="row"))
    statuses = dict(named.unique("accession")["status"].value_counts().rows())
    if n := statuses.get(UNPHASED):
        text = f"Phase is unknown for {count(n, 'accession')} with several heterozygous sites."
        notes.append(info("phase_unknown", f"{text} Each has one sequence, with IUPAC codes and X."))
    if n := statuses.get(INCOMPLETE):
        text = f"A call is missing, or does not say which ALT allele it has, for {count(n, 'accession')}."
        notes.append(info("calls_incomplete", f"{text} Each has one sequence, with N and X, and no group."))
    return named


def _rows(reference: str, sites: list[Site], raw_dosages: bytes, raw_ploidies: bytes) -> list[Row]:
    dosages, ploidies = np.frombuffer(raw_dosages, np.uint8), np.frombuffer(raw_ploidies, np.uint8)
    has_several = np.array([len(site.edits) > 1 for site in sites], bool)
    is_unknown = (dosages == MISSING) | (has_several & (dosages > 0))
    is_carried = ~is_unknown & (dosages > 0)
    is_mixed = is_carried & (dosages < ploidies)
    is_fixed, n_mixed = is_carried & ~is_mixed, int(is_mixed.sum())
    status = INCOMPLETE if is_unknown.any() else UNPHASED if n_mixed > 1 else KNOWN

    def edits(chosen: np.ndarray) -> list[Edit]:
        return [edit for at in np.flatnonzero(chosen) for edit in sites[at].edits]

    def row(certain: np.ndarray, possible: np.ndarray, copies: int | None) -> Row:
        cds, protein, changes = apply_edits(reference, edits(certain), edits(possible), edits(is_unknown))
        variants = ", ".join(
            sites[at].variant + (f" ({dosages[at]}/{ploidies[at]})" if possible[at] else "")
            for at in np.flatnonzero(certain | possible)
        )
        key, n_unknown = (raw_dosages + raw_ploidies).hex(), int(is_unknown.sum())
        return key, status, copies, n_mixed, n_unknown, variants, ", ".join(changes), cds, protein

    if status != KNOWN:
        return [row(is_fixed, is_mixed, None)]
    none = np.zeros_like(is_mixed)
    if not n_mixed:
        return [row(is_fixed, none, int(ploidies.max(initial=0)) or None)]
    copies, ploidy = int(dosages[is_mixed][0]), int(ploidies[is_mixed][0])
    return [row(is_fixed, none, ploidy - copies), row(is_carried, none, copies)]


def _named(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the haplotypes, and the unphased genotypes, from the commonest."""

    def numbers(status: str, key: str, column: str) -> pl.DataFrame:
        sums = rows.filter(status=status).group_by("status", key).agg(n=pl.col("n_copies").fill_null(1).sum())
        return sums.sort("n", key, descending=[True, False]).with_row_index(column, 1).drop("n")

    rows = rows.join(numbers(KNOWN, "cds", "h"), ["status", "cds"], "left")
    rows = rows.join(numbers(UNPHASED, "calls", "u"), ["status", "calls"], "left").sort("accession", "h")
    rows = rows.with_columns(haplotype=pl.format("H{}", "h"))
    copies = pl.col("haplotype").repeat_by(pl.col("n_copies").fill_null(1)).list.join("/")
    pair = pl.when(status=KNOWN).then(copies.str.join("/").over("accession"))
    return rows.with_columns(haplotype_group=pl.coalesce(pair, pl.format("U{}", "u"))).drop("h", "u", "calls")


def labels(rows: pl.DataFrame) -> pl.Series:
    """Label each row with its accession, and also with its haplotype if the accession has two."""
    full_name, has_two = pl.format("{}|{}", "accession", "haplotype"), pl.col("accession").is_duplicated()
    return rows.select(pl.when(has_two).then(full_name).otherwise("accession")).to_series()
