"""Words about a gene's sequences and haplotypes."""

import shlex

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count

WIDEST = 60


def summary(tables: Tables) -> str:
    rows, groups = tables("gene_sequences"), tables("haplotype_groups")
    statuses = rows.unique("accession")["status"].value_counts().sort("count", "status", descending=True)
    lines = [
        f"{rows['transcript'][0]} in {count(rows['accession'].n_unique(), 'accession')} "
        f"({', '.join(f'{n:,} {status}' for status, n in statuses.rows())}): "
        f"{count(rows['haplotype'].drop_nulls().n_unique(), 'known haplotype')}, "
        f"{count(groups['haplotype_group'].n_unique(), 'group')}."
    ]
    changes = pl.col("protein_changes")
    cut = pl.when(changes.str.len_chars() > WIDEST).then(changes.str.head(WIDEST) + "…").otherwise(changes)
    groups = groups.with_columns(cut).sort(
        "trait", "n_accessions", "haplotype_group", descending=[False, True, False]
    )
    for (trait,), own in groups.group_by("trait", maintain_order=True):
        means = ["n_values", "mean", "std_error"] * bool(trait)
        lines.append("The largest groups" + f", with {trait} ({own['phenotype'][0]})" * bool(trait) + ":")
        lines.append(shown(own.head(TOP_ROWS), "haplotype_group", "n_accessions", *means, "protein_changes"))
    return (
        "\n".join(lines) + "\n\nBases where the dataset has no variant are the genome's. See the views "
        "gene_sequences and haplotype_groups.\n"
        f"As FASTA: warehouse export sequences --name {shlex.quote(rows['name'][0])} -o cds.fna (or .faa)"
    )


def methods(run: Run, tables: Tables) -> Methods:
    rows = tables("gene_sequences")
    text = (
        f"The coding sequence of {rows['transcript'][0]} was spelt out for "
        f"{count(rows['accession'].n_unique(), 'accession')} by writing the variants of {rows['dataset'][0]} "
        "into the reference, and translated with the standard code. Haplotypes were resolved only where at "
        "most one site was heterozygous and no call was missing; otherwise heterozygous sites were written "
        "as IUPAC codes and missing calls as N. Accessions with the same calls at all coding sites formed a "
        "group."
    )
    return text, []
