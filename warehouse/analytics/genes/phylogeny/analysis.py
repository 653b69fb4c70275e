"""Aligns sequences, and builds neighbour-joining and maximum-likelihood trees with bootstrap support.

--gene alone takes the accessions' alleles. --homologues takes whole sets of proteins or, with --gene or
--protein, the proteins of those sets that are similar to it.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.genes.phylogeny import leaves, likelihood
from warehouse.analytics.genes.phylogeny.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances.trees import node_rows
from warehouse.analytics.shared.groups import GroupOptions, read_groups
from warehouse.analytics.shared.proteins.alignment import align
from warehouse.analytics.shared.proteins.coding import check_reading_frame, coding_calls
from warehouse.analytics.shared.proteins.homologues import HomologueOptions, Proteins, read_proteins
from warehouse.errors import DataError, UsageError, count
from warehouse.genetics.arrays import Letters
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.genes import alignments
from warehouse.stats.trees import phylogenies

Inputs = tuple[Proteins, pl.DataFrame | None]
MAX_DISTINCT = 1000
NOT_NEEDED = "none, as no allele has an indel"


@dataclass(frozen=True, kw_only=True)
class Options(GroupOptions, HomologueOptions):
    molecule: Annotated[Literal["cds", "protein"] | None, "What is aligned. Default: cds for alleles."] = None
    variant: Annotated[str | None, "Colour the accessions by their call at this variant."] = None
    with_unphased: Annotated[bool, "Include accessions of unknown phase, with ambiguity codes."] = False
    ml: Annotated[
        Literal["auto", "iqtree", "fasttree", "none"],
        "Program for the maximum-likelihood tree. auto: the first that is installed.",
    ] = "auto"
    bootstraps: Annotated[
        int, "Bootstrap replicates; IQ-TREE makes at least 1,000 ultrafast ones.", Between(0, 10_000)
    ] = 100
    seed: Annotated[int, "Seed of the bootstrap and of the search for trees.", Between(0, 2**31 - 1)] = 1

    @property
    def subject(self) -> str | None:
        name = super().subject
        return f"{name}-homologues" if name and self.homologues else name or "+".join(self.homologues)


def gather(options: Options, _: str, read: Reader) -> Inputs:
    if not options.gene and not options.homologues:
        raise UsageError("Nothing to align.", fix="Give --gene NAME for alleles, or --homologues SET.")
    is_about_alleles = options.by or options.variant or options.accessions or options.molecule == "cds"
    if options.homologues and is_about_alleles:
        fix = "Leave out --by, --variant, --accessions and --molecule."
        raise UsageError("Homologues are proteins, and belong to no accession.", fix=fix)
    if options.by and options.variant:
        raise UsageError("--by and --variant both choose the colours.", fix="Leave one out.")
    return read_proteins(options, read), read_groups(options.by, read) if options.by else None


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    program = likelihood.choose_program(options.ml, notes)
    molecule = "protein" if options.homologues else options.molecule or "cds"
    is_protein = molecule == "protein"
    rows, has_indels = _leaves(options, inputs, molecule, notes)
    distinct = _distinct(rows)
    aligned, aligner = distinct["sequence"].to_list(), NOT_NEEDED
    if has_indels:
        aligned, aligner = align(aligned, notes, is_protein=is_protein)
    else:  # an early stop leaves a protein short
        width = max(map(len, aligned))
        aligned = [sequence.ljust(width, "-") for sequence in aligned]
    codes = alignments.encode(aligned, alignments.AMINO_ACIDS if is_protein else alignments.BASES)
    identities = _identities(distinct["label"], codes)
    origins = distinct.select("sequence", same_as="label", aligned=pl.Series(aligned))
    rows = rows.join(origins.with_row_index("origin"), "sequence", maintain_order="left")
    joined = phylogenies.joined_tree(codes, options.bootstraps, options.seed)
    trees = {"nj": likelihood.Fitted(joined, "warehouse", "p-distance", options.bootstraps)}
    if program and len(distinct) < likelihood.MIN_SEQUENCES:
        notes.append(info("one_tree", "Three sequences have only one unrooted tree, so no search was made."))
    elif program:
        trees["ml"] = likelihood.likelihood_tree(
            program, aligned, options.bootstraps, options.seed, is_protein=is_protein
        )
        if not trees["ml"].has_converged:
            text = "IQ-TREE's bootstrap did not converge, so the support values are approximate."
            notes.append(warning("not_converged", text))
    rows = rows.with_columns(molecule=pl.lit(molecule), aligner=pl.lit(aligner))
    nodes = pl.concat(_nodes(method, fitted, rows) for method, fitted in trees.items())
    tables = {"phylogeny_nodes": nodes, "alignments": rows.drop("sequence", "origin")}
    return Result(tables | {"sequence_identities": identities}, notes)


def _leaves(options: Options, inputs: Inputs, molecule: str, notes: list[Note]) -> tuple[pl.DataFrame, bool]:
    proteins, groups = inputs
    if gene := proteins.gene:
        check_reading_frame(gene, notes)
    if proteins.candidates is not None:
        rows = leaves.homologue_leaves(proteins.query, proteins.candidates, options, notes)
        return rows.sort("label"), True
    assert gene
    calls = coding_calls(gene, options, notes)
    if options.variant:
        groups = leaves.genotype_groups(gene.genotypes, options.variant)
    rows = leaves.allele_leaves(gene, calls, molecule, groups, notes, with_unphased=options.with_unphased)
    return rows, any(site.is_indel for site in calls.sites)


def _distinct(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct sequences, sorted so that their names cannot affect the alignment or ties."""
    distinct = rows.unique("sequence", keep="first", maintain_order=True).sort("sequence")
    found = f"There {'is' if len(distinct) == 1 else 'are'} {count(len(distinct), 'distinct sequence')}"
    if len(distinct) < 3:
        raise DataError(f"{found}; a tree needs 3.", fix="Choose more, or for alleles try --with-unphased.")
    if len(distinct) > MAX_DISTINCT:
        fix = "Choose some with --accessions, or the homologues of one with --gene or --protein."
        raise DataError(f"{found}; the limit is {MAX_DISTINCT:,}.", fix=fix)
    return distinct


def _identities(names: pl.Series, codes: Letters) -> pl.DataFrame:
    alike, compared = alignments.pair_counts(codes)
    first, second = np.triu_indices(len(names), 1)
    pairs = pl.DataFrame({"label_1": names.gather(first), "label_2": names.gather(second)})
    pairs = pairs.with_columns(n_compared=compared[first, second].astype(np.int64))
    if len(apart := pairs.filter(n_compared=0)):
        problem = f"{apart['label_1'][0]} and {apart['label_2'][0]} share no column of the alignment."
        raise DataError(problem, fix="Leave out fragments and unrelated sequences.")
    both = pl.col("label_1", "label_2")
    return pairs.select(
        "n_compared",
        label_1=pl.min_horizontal(both),
        label_2=pl.max_horizontal(both),
        percent_identity=100 * alike[first, second] / compared[first, second],
    )


def _nodes(method: str, fitted: likelihood.Fitted, rows: pl.DataFrame) -> pl.DataFrame:
    tree = phylogenies.with_copies(fitted.tree, rows["origin"].to_list())
    return node_rows(tree.parents, rows.select("label", "group_name")).with_columns(
        method=pl.lit(method),
        program=pl.lit(fitted.program),
        model=pl.lit(fitted.model),
        n_replicates=fitted.replicates,
        branch_length=pl.Series([*tree.lengths[:-1], None], dtype=pl.Float64),
        support=pl.Series(tree.support, nan_to_null=True),
    )


ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3)
