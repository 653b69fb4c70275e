"""The tables of `protein`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OfProtein(OfJointRun):
    protein: Annotated[str, "The transcript, or the loaded protein."]
    helix: Annotated[int, "Number of the predicted membrane helix, from 1; null outside them."]


class AtResidue(OfProtein):
    position: Annotated[int, "Number of the residue, from 1."]
    conservation: Annotated[float, "From the column's entropy: 1 if invariant, null below 3 homologues."]


class ProteinResidue(AtResidue):
    """One row per result and residue of the reference protein."""

    residue: Annotated[str, "The amino acid, in one-letter code."]
    tendency: Annotated[float, "Mean transmembrane tendency of the 19 residues around it; null near an end."]
    n_homologues: Annotated[int, "Distinct homologues that have a residue in its column."]
    aligner: Annotated[str, "What aligned the homologues, with its version."]


class ProteinHelix(OfProtein):
    """One row per result and membrane helix that a hydrophobicity window predicts."""

    first_residue: Annotated[int, "Where the window begins. A real helix may be several residues off."]
    last_residue: Annotated[int, "Where it ends, included."]
    tendency: Annotated[float, "Its mean on Zhao and London's scale of transmembrane tendency."]
    is_strong: Annotated[bool, "Whether that is at least 0.75, the threshold for an isolated helix."]


class ProteinMutation(AtResidue):
    """One row per result and change of the protein that a variant makes, or that has a stability value."""

    protein_change: Annotated[str, "Such as A12T, W20* or K31fs, for the variant taken by itself."]
    variant: Annotated[str, "The variant; null if no chosen accession carries one that makes the change."]
    frequency: Annotated[float, "Allele frequency in the chosen accessions; null with several ALT alleles."]
    profile_score: Annotated[float, "log2 of the new residue's frequency in homologues over the old one's."]
    ddg: Annotated[float, "The loaded change in stability, in kcal/mol, with its file's sign."]
    sift: Annotated[float, "The loaded SIFT score."]


TABLES: dict[str, type] = {
    "protein_residues": ProteinResidue,
    "protein_helices": ProteinHelix,
    "protein_mutations": ProteinMutation,
}
