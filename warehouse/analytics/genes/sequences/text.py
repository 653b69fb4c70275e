"""The summary and methods of `sequences`."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count
from warehouse.text.quoting import quoted

MAX_WIDTH = 60


def largest_first(groups: pl.DataFrame) -> pl.DataFrame:
    return groups.sort("trait", "n_accessions", "haplotype_group", descending=[False, True, False])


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
    cut = pl.when(changes.str.len_chars() > MAX_WIDTH).then(changes.str.head(MAX_WIDTH) + "…")
    for part in largest_first(groups.with_columns(cut.otherwise(changes))).partition_by("trait"):
        trait = part["trait"][0]
        means = ["n_values", "mean", "std_error"] if trait else []
        lines.append("The largest groups" + (f", with {trait} ({part['phenotype'][0]}):" if trait else ":"))
        lines.append(shown(part.head(TOP_ROWS), "haplotype_group", "n_accessions", *means, "protein_changes"))
    return (
        "\n".join(lines) + "\n\nBases where the dataset has no variant are the genome's. See the views "
        "gene_sequences and haplotype_groups.\n"
        f"As FASTA: warehouse export sequences --name {quoted(rows['name'][0])} -o cds.fna (or .faa)"
    )


def methods(run: Run, tables: Tables) -> Methods:
    rows = tables("gene_sequences")
    text = (
        f"The coding sequence of {rows['transcript'][0]} was derived for "
        f"{count(rows['accession'].n_unique(), 'accession')} by writing the variants of {rows['dataset'][0]} "
        "into the reference, and translated with the standard code. Haplotypes were resolved where no call "
        "was missing, and either at most one site was heterozygous or the dataset gave the phase between all "
        "heterozygous sites. Otherwise heterozygous sites were written as IUPAC codes and missing calls as "
        "N. Accessions with the same haplotypes formed a group, as did those of unknown phase with the same "
        "calls at all coding sites."
    )
    return text, []
