"""The table of `effects`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun

# Most severe first. The classes are those of Ensembl's VEP.
TERMS = {
    "high": ["splice_acceptor", "splice_donor", "stop_gained", "frameshift", "stop_lost", "start_lost"],
    "moderate": ["inframe_insertion", "inframe_deletion", "missense"],
    "low": ["splice_region", "start_retained", "stop_retained", "synonymous"],
    "modifier": ["coding_sequence", "5_prime_utr", "3_prime_utr", "non_coding", "intron"],
}
TERMS["modifier"] += ["upstream", "downstream", "intergenic"]
IMPACTS = {term: impact for impact, terms in TERMS.items() for term in terms}
RANKS = {term: rank for rank, term in enumerate(IMPACTS)}


class VariantEffect(OfJointRun):
    """One row per result, allele and overlapping (or else nearby) transcript; one row if there is none."""

    dataset: Annotated[str, "The genotype dataset."]
    variant_id: Annotated[int, "The variant, as in `variants`."]
    variant: Annotated[str, "Its name."]
    chrom: Annotated[str, "Its chromosome."]
    pos: Annotated[int, "Its position."]
    ref: Annotated[str, "The genome's allele, on the forward strand."]
    alt: Annotated[str, "The allele whose effect is given, on the forward strand."]
    allele: Annotated[int, "That allele in the dataset: 1 for the first ALT, 0 for REF; null if unknown."]
    gene: Annotated[str, "The gene that it touches, or that it is upstream or downstream of."]
    transcript: Annotated[str, "The transcript."]
    is_primary: Annotated[bool, "Whether it is the gene's primary transcript; null without a transcript."]
    consequence: Annotated[str, "The most severe consequence, as bcftools csq names it, such as missense."]
    consequences: Annotated[str, "All consequences, most severe first, joined by &."]
    impact: Annotated[str, "high, moderate, low or modifier; null if the consequence is unknown."]
    is_most_severe: Annotated[bool, "True on one row of each variant: that of its most severe consequence."]
    cds_pos: Annotated[int, "First changed base of the coding sequence, from 1."]
    protein_pos: Annotated[int, "First changed amino acid, from 1."]
    protein_change: Annotated[str, "In one-letter code, such as A123T, A123A, W45*, K7del or L9fs."]
    codon_change: Annotated[str, "The codons before and after a substitution, such as GCT>ACT."]
    distance: Annotated[int, "Bases to the transcript, for a variant upstream or downstream of it."]
    reason: Annotated[str, "Why the consequence is unknown, or what is wrong with the gene model."]


TABLES: dict[str, type] = {"variant_effects": VariantEffect}
