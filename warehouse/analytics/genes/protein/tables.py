"""The tables of `protein`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.columns import Caveat
from warehouse.schema.tables.runs import OfJointRun

# The figures are those of coefficients.json, which a test checks.
PREDICTED_DDG = Caveat(
    "Predicted change in stability, in kcal/mol; negative destabilises. In cross-validation, r is 0.40 for "
    "the built-in model and 0.53 for the default ESM-2, with errors of 1.6 and 1.5 kcal/mol. Membrane "
    "proteins were not in training."
)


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
    """One row per result and change of the protein that a variant makes, is asked for or has a ddg."""

    protein_change: Annotated[str, "Such as A12T, W20* or K31fs, for the variant taken by itself."]
    variant: Annotated[str, "The variant; null if no chosen accession carries one that makes the change."]
    frequency: Annotated[float, "Allele frequency in the chosen accessions; null with several ALT alleles."]
    profile_score: Annotated[float, "log2 of the new residue's frequency in homologues over the old one's."]
    predicted_ddg: Annotated[float, PREDICTED_DDG]
    ddg_model: Annotated[str, "What predicted it: built-in, built-in with profile, or the name of an ESM-2."]
    esm_score: Annotated[float, "log2 of ESM-2's probability of the new residue over that of the old one."]
    is_requested: Annotated[bool, "Whether --mutation names it."]
    ddg: Annotated[float, "The loaded change in stability, in kcal/mol, with its file's sign."]
    sift: Annotated[float, "The loaded SIFT score."]


class ProteinModel(OfJointRun):
    """One row per result that has substitutions, with the models that scored them."""

    protein: Annotated[str, "The transcript, or the loaded protein."]
    ddg_model: Annotated[str, "The model of predicted_ddg: built-in, or the name of an ESM-2."]
    r: Annotated[float, "Its correlation with measured ΔΔG of soluble proteins, in cross-validation."]
    rmse: Annotated[float, "Its root mean squared error there, in kcal/mol."]
    coefficients_sha256: Annotated[str, "Digest of the file of fitted coefficients."]
    esm_source: Annotated[str, "The name or folder of the ESM-2 that ran; null if none did."]
    esm_sha256: Annotated[str, "Digest of its file of weights."]
    esm_libraries: Annotated[str, "The versions of torch and transformers that ran it."]


TABLES: dict[str, type] = {
    "protein_residues": ProteinResidue,
    "protein_helices": ProteinHelix,
    "protein_mutations": ProteinMutation,
    "protein_models": ProteinModel,
}
