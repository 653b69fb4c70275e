"""The sequences that a phylogeny is made of: rows of label, accession, group_name and sequence."""

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.call_labels import labelled_calls
from warehouse.analytics.shared.genotypes.regions import named_variants
from warehouse.analytics.shared.proteins.coding import CodingCalls, Gene
from warehouse.analytics.shared.proteins.haplotypes import accession_sequences, labels
from warehouse.analytics.shared.proteins.homologues import HomologueOptions, Query, find_homologues
from warehouse.errors import count, listing
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, scope, warning


def allele_leaves(
    gene: Gene,
    calls: CodingCalls,
    molecule: str,
    groups: pl.DataFrame | None,
    notes: list[Note],
    *,
    with_unphased: bool,
) -> pl.DataFrame:
    rows = accession_sequences(gene.cds, calls, [])
    if n := rows["haplotype"].null_count():
        unknown = f"{count(n, 'accession')} with unknown phase or an unknown call"
        if with_unphased:
            text = f"The sequences of {unknown} have unknown sites, which shorten branches and blur the tree."
            notes.append(warning("unphased_included", text))
        else:
            notes.append(scope("known_haplotypes_only", f"Left out {unknown}. See --with-unphased."))
    rows = rows if with_unphased else rows.drop_nulls("haplotype")
    if groups is None:
        groups = pl.DataFrame(schema={"accession": pl.String, "group": pl.String})
    rows = rows.with_columns(label=labels(rows)).join(groups, "accession", "left", maintain_order="left")
    has_letters = pl.col(molecule).str.contains("[^X]")
    if len(blank := rows.filter(~has_letters)):
        text = f"Left out {count(len(blank), 'protein')} with no known residue: {listing(blank['label'])}."
        notes.append(info("proteins_left_out", text))
    return rows.filter(has_letters).select("label", "accession", group_name="group", sequence=molecule)


def genotype_groups(genotypes: Genotypes, variant: str) -> pl.DataFrame:
    """Return each accession's call at a variant, such as A/G, as its `group`."""
    variant_id, ref, alt = named_variants(genotypes, [variant]).select("variant_id", "ref", "alt").row(0)
    calls = labelled_calls(genotypes.calls(np.array([variant_id])), ref, alt)
    return genotypes.samples.select("accession", group=calls["genotype"])


def homologue_leaves(
    query: Query | None, candidates: pl.DataFrame, options: HomologueOptions, notes: list[Note]
) -> pl.DataFrame:
    """Return the query and its homologues. A name that occurs in several sets is prefixed with its set."""
    if query:
        first = pl.DataFrame({"protein_set": "query", "protein": query.name, "sequence": query.sequence})
        candidates = pl.concat([first, find_homologues(query, candidates, options, notes)])
    in_full = pl.format("{}|{}", "protein_set", "protein")
    return candidates.select(
        label=pl.when(pl.col("protein").is_duplicated()).then(in_full).otherwise("protein"),
        accession=pl.lit(None, pl.String),
        group_name="protein_set",
        sequence="sequence",
    )
