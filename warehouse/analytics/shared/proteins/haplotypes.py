"""Works out each accession's coding sequences from its calls, and their phase if it is known."""

import functools
from collections import Counter

import numpy as np
import polars as pl

from warehouse.analytics.shared.proteins.coding import CodingCalls, Site
from warehouse.analytics.shared.proteins.translation import apply_edits
from warehouse.errors import count
from warehouse.genetics.arrays import Flags
from warehouse.genetics.genotypes import MISSING
from warehouse.genetics.phase import NO_PHASE, Haplotypes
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
    arrays = calls.dosages, calls.ploidies, calls.haplotypes.alleles.swapaxes(0, 1)
    rows = [
        (name, *row)
        for name, is_phased, *own in zip(
            calls.accessions, _are_phased(calls.haplotypes), *arrays, strict=True
        )
        for row in rows_of(*(array.tobytes() for array in own), is_phased)
    ]
    named = _named(pl.DataFrame(rows, COLUMNS, orient="row"))
    statuses = dict(named.unique("accession")["status"].value_counts().rows())
    if n := statuses.get(UNPHASED):
        text = f"Phase is unknown for {count(n, 'accession')} with several heterozygous sites."
        text += (
            " Each has one sequence, with IUPAC codes and X. `run impute --method beagle` estimates phase."
        )
        notes.append(info("phase_unknown", text))
    if n := named.filter(pl.col("n_heterozygous") > 1, status=KNOWN)["accession"].n_unique():
        text = f"The haplotypes of {count(n, 'accession')} are only as reliable as the dataset's phase."
        notes.append(info("phase_used", text))
    if n := statuses.get(INCOMPLETE):
        text = f"A call is missing, or does not say which ALT allele it has, for {count(n, 'accession')}."
        notes.append(info("calls_incomplete", f"{text} Each has one sequence, with N and X, and no group."))
    return named


def _rows(
    reference: str,
    sites: list[Site],
    raw_dosages: bytes,
    raw_ploidies: bytes,
    raw_alleles: bytes,
    is_phased: bool,
) -> list[Row]:
    """Return an accession's rows. The arrays come as bytes, so that equal calls are worked out once."""
    dosages, ploidies = np.frombuffer(raw_dosages, np.uint8), np.frombuffer(raw_ploidies, np.uint8)
    padded = np.frombuffer(raw_alleles, np.uint8).reshape(len(sites), -1).tolist() if sites else []
    calls = [alleles[: max(ploidy, 1)] for alleles, ploidy in zip(padded, ploidies.tolist(), strict=True)]
    unknown = [at for at, call in enumerate(calls) if MISSING in call]
    mixed = [at for at, call in enumerate(calls) if MISSING not in call and len(set(call)) > 1]
    fixed = {at: call[0] for at, call in enumerate(calls) if MISSING not in call and len(set(call)) == 1}
    is_resolved = len(mixed) < 2 or (is_phased and len({len(calls[at]) for at in mixed}) == 1)
    status = INCOMPLETE if unknown else KNOWN if is_resolved else UNPHASED
    key = (raw_dosages + raw_ploidies).hex() + str(list(map(sorted, calls)))

    def row(alleles: dict[int, int], open_sites: list[int], copies: int | None) -> Row:
        certain = {at: sites[at].edits[allele - 1] for at, allele in alleles.items() if allele}
        possible = [sites[at].edits[allele - 1] for at in open_sites for allele in sorted({*calls[at]} - {0})]
        unknown_edits = [edit for at in unknown for edit in sites[at].edits]
        cds, protein, changes = apply_edits(reference, certain.values(), possible, unknown_edits)
        variants = ", ".join(
            sites[at].variant + ("" if at in certain else f" ({dosages[at]}/{ploidies[at]})")
            for at in sorted([*certain, *open_sites])
        )
        return key, status, copies, len(mixed), len(unknown), variants, ", ".join(changes), cds, protein

    if status != KNOWN:
        return [row(fixed, mixed, None)]
    if not mixed:
        return [row(fixed, [], int(ploidies.max(initial=0)) or None)]
    copies = Counter(zip(*(calls[at] for at in mixed), strict=True))
    return [
        row(fixed | dict(zip(mixed, alleles, strict=True)), [], n) for alleles, n in sorted(copies.items())
    ]


def _are_phased(haplotypes: Haplotypes) -> Flags:
    """Return, for each accession, whether all its heterozygous calls lie in one phase set."""
    last_set = haplotypes.phase_sets.max(axis=0, initial=NO_PHASE)
    is_apart = haplotypes.is_heterozygous & (haplotypes.phase_sets != last_set)
    are_phased: Flags = (last_set != NO_PHASE) & ~is_apart.any(axis=0)
    return are_phased


def _named(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the haplotypes, and the unphased genotypes, from the commonest."""

    def numbers(status: str, key: str, column: str) -> pl.DataFrame:
        sums = rows.filter(status=status).group_by("status", key).agg(n=pl.col("n_copies").fill_null(1).sum())
        return sums.sort("n", key, descending=[True, False]).with_row_index(column, 1).drop("n")

    # Different alleles can give one sequence, as when a SNP lies within a deletion.
    rows = rows.with_columns(pl.col("n_copies").sum().over("accession", "cds").replace(0, None))
    rows = rows.unique(["accession", "cds"], keep="first", maintain_order=True)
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
