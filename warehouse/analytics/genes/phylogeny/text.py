"""The summary and methods of `phylogeny`."""

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables
from warehouse.analytics.shared.text.alignments import alignment_methods
from warehouse.analytics.shared.text.references import SAITOU
from warehouse.errors import count
from warehouse.text.quoting import quoted

WELL_SUPPORTED = {False: 70, True: 95}  # percent, by whether the bootstrap is ultrafast
FELSENSTEIN = "Felsenstein J (1985) Evolution 39:783-791."
MINH = "Minh BQ et al. (2020) Molecular Biology and Evolution 37:1530-1534."
HOANG = "Hoang DT et al. (2018) Molecular Biology and Evolution 35:518-522."
PRICE = "Price MN, Dehal PS, Arkin AP (2010) PLoS ONE 5:e9490."


def trees(tables: Tables) -> list[pl.DataFrame]:
    return tables("phylogeny_nodes").sort("method", "node", descending=[True, False]).partition_by("method")


def is_ultrafast(nodes: pl.DataFrame) -> bool:
    return bool(nodes["program"][0].startswith("IQ-TREE"))


def kind_of(nodes: pl.DataFrame) -> str:
    first = nodes.row(0, named=True)
    if first["method"] == "nj":
        return f"Neighbour-joining tree ({first['model']})"
    return f"Maximum-likelihood tree ({first['program']}, {first['model']})"


def replicates(nodes: pl.DataFrame) -> str:
    kind = "ultrafast " if is_ultrafast(nodes) else ""
    return count(nodes["n_replicates"][0], f"{kind}bootstrap replicate")


def subject(tables: Tables) -> str:
    rows = tables("alignments")
    noun = "protein" if rows["molecule"][0] == "protein" else "coding sequence"
    return f"{count(len(rows), noun)}, {rows['same_as'].n_unique():,} distinct"


def summary(tables: Tables) -> str:
    rows, identity = tables("alignments"), tables("sequence_identities")["percent_identity"].to_numpy()
    lines = [
        f"{subject(tables)}, in {len(rows['aligned'][0]):,} columns. Aligner: {rows['aligner'][0]}.",
        f"Distinct sequences are {identity.min():.1f}% to {identity.max():.1f}% identical.",
    ]
    for nodes in trees(tables):
        support, cutoff = nodes["support"].drop_nulls(), WELL_SUPPORTED[is_ultrafast(nodes)]
        line = f"{kind_of(nodes)}: length {nodes['branch_length'].sum():.4g}"
        if len(support):
            line += f"; {(support >= cutoff).sum()} of {len(support)} inner branches are in {cutoff}% of "
            line += f"{replicates(nodes)} or more"
        lines.append(f"{line}.")
    name = quoted(rows["name"][0])
    lines.append("\nSee the views alignments, sequence_identities and phylogeny_nodes. As files:")
    lines.append(f"  warehouse export phylogeny --name {name} -o tree.nwk")
    lines.append(f"  warehouse export alignment --name {name} -o aligned.fasta")
    return "\n".join(lines)


def methods(run: Run, tables: Tables) -> Methods:
    text, references = alignment_methods(run, tables("alignments")["aligner"][0])
    if not run.options["homologues"]:
        fate = "entered with ambiguity codes" if run.options["with_unphased"] else "were left out"
        text += f" Accessions with several heterozygous sites or an unknown call {fate}."
    joined, *likely = trees(tables)
    has_support = run.options["bootstraps"] > 0
    support = f", with {replicates(joined)} (Felsenstein 1985)" if has_support else ""
    text += (
        f" Among the {subject(tables)}, identity was counted in the columns where both of a pair had an "
        "unambiguous letter, and a tree was built by neighbour joining (Saitou and Nei 1987) on the "
        f"uncorrected distances{support}."
    )
    references += [SAITOU, FELSENSTEIN] if has_support else [SAITOU]
    for nodes in likely:
        cited, paper = ("Minh et al. 2020", MINH) if is_ultrafast(nodes) else ("Price et al. 2010", PRICE)
        support = f", with {replicates(nodes)}" if has_support else ""
        references.append(paper)
        if has_support and is_ultrafast(nodes):
            support += " (Hoang et al. 2018)"
            references.append(HOANG)
        text += f" A maximum-likelihood tree was inferred with {nodes['program'][0]} ({cited})"
        text += f" under {nodes['model'][0]}{support}."
    return f"{text} The seed was {run.options['seed']}.", references
