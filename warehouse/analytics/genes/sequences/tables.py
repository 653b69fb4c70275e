"""The tables of `sequences`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class OfTranscript(OfJointRun):
    gene: Annotated[str, "Name of the gene."]
    transcript: Annotated[str, "The transcript that was used."]
    dataset: Annotated[str, "Genotype dataset."]
    haplotype_group: Annotated[
        str, "The known haplotypes, as H1/H2; U1, U2... for equal calls of unknown phase; null if incomplete."
    ]


class GeneSequence(OfTranscript):
    """One row per result, accession and known haplotype; one per accession whose haplotypes are unknown."""

    accession: Annotated[str, "Name of the accession."]
    status: Annotated[
        str, "known; unphased (heterozygous sites of unknown phase); or incomplete (an unknown call)."
    ]
    haplotype: Annotated[str, "H1, H2..., from the commonest known one; null unless known."]
    n_copies: Annotated[int, "The accession's copies of the haplotype; null unless known."]
    n_heterozygous: Annotated[int, "The accession's heterozygous coding sites."]
    n_unknown: Annotated[int, "Its coding sites with a missing call, or with one of several ALT alleles."]
    variants: Annotated[str, "Variants that differ from the genome; (1/2) is 1 unphased copy of 2."]
    protein_changes: Annotated[str, "Such as A12T, W20* or K31fs. A12? and K31fs? are possible changes."]
    cds: Annotated[str, "Coding sequence from 5' to 3'. IUPAC codes are unphased sites, and N is unknown."]
    protein: Annotated[str, "Its translation up to the first stop. X is a residue that is not known."]


class HaplotypeGroup(OfTranscript):
    """One row per result, group of accessions with the same coding genotype, and trait."""

    is_phased: Annotated[bool, "Whether the group's haplotypes are known."]
    n_accessions: Annotated[int, "Accessions in the group."]
    protein_changes: Annotated[str, "The protein changes of each haplotype, separated by /."]
    trait: Annotated[str, "The trait that is averaged; null without --trait."]
    phenotype: Annotated[str, "The kind of value averaged. BLUPs are in trait units if trials are connected."]
    n_values: Annotated[int, "Accessions of the group that have a value."]
    mean: Annotated[float, "Their plain mean, not corrected for kinship or structure."]
    std_error: Annotated[float, "Standard error of the mean; null for one value."]


TABLES: dict[str, type] = {"gene_sequences": GeneSequence, "haplotype_groups": HaplotypeGroup}
