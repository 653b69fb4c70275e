"""The tables of `phylogeny`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OfLeaf(OfJointRun):
    label: Annotated[str, "Protein, accession, or haplotype as ACCESSION|H2; null for inner nodes."]
    group_name: Annotated[str, "The protein's set, or the accession's group under --by or --variant."]


class PhylogenyNode(OfLeaf):
    """One row per result, method and node of its unrooted tree."""

    method: Annotated[str, "nj (neighbour joining) or ml (maximum likelihood)."]
    node: Annotated[int, "Number from 1: first the sequences, then inner nodes, each before its parent."]
    parent: Annotated[int, "Its parent node; null for the last node, which is not a true root."]
    branch_length: Annotated[float, "Changes per site on the branch to its parent; can be negative for nj."]
    support: Annotated[float, "Percent of replicates with the branch; null for a tip or a zero length."]
    program: Annotated[str, "What built the tree, with the version of an outside program."]
    model: Annotated[str, "The distance, or the model of substitution."]
    n_replicates: Annotated[int, "Bootstrap replicates; those of IQ-TREE are ultrafast ones."]


class AlignedSequence(OfLeaf):
    """One row per result and sequence of its alignment."""

    accession: Annotated[str, "The accession, for an allele."]
    same_as: Annotated[str, "The first label with an identical sequence, which sequence_identities uses."]
    molecule: Annotated[str, "cds or protein."]
    aligner: Annotated[str, "What made the alignment, with its version."]
    aligned: Annotated[str, "The sequence, with - for gaps."]


class SequenceIdentity(OfJointRun):
    """One row per result and pair of distinct sequences."""

    label_1: Annotated[str, "The one whose label sorts first, as same_as in `alignments`."]
    label_2: Annotated[str, "The other."]
    n_compared: Annotated[int, "Columns in which neither has a gap or an ambiguous letter."]
    percent_identity: Annotated[float, "Percent of those in which they are alike."]


TABLES: dict[str, type] = {
    "phylogeny_nodes": PhylogenyNode,
    "alignments": AlignedSequence,
    "sequence_identities": SequenceIdentity,
}
