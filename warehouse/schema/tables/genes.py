"""The reference: a genome's bases, its gene models, and proteins."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class OfAssembly(Loaded):
    assembly: Annotated[str, "Genome assembly that the positions refer to, if known."]
    chrom: Annotated[str, "Chromosome or scaffold, as named in the file."]


class GenomeSequence(OfAssembly):
    """One row per sequence of a genome."""

    length: Annotated[int, "Number of bases."]
    description: Annotated[str, "The text after the name in the FASTA header."]


class GenomeChunk(Loaded):
    """One row per chunk of a sequence."""

    chrom: Annotated[str, "Chromosome or scaffold, as named in the file."]
    start_pos: Annotated[int, "Position of the first base, from 1."]
    bases: Annotated[str, "The bases, in capitals."]


class GeneFeature(OfAssembly):
    """One row per gene, transcript, exon and coding segment. A shared feature has a row per transcript."""

    feature: Annotated[str, "gene, transcript, exon or cds."]
    gene: Annotated[str, "Name of the gene."]
    transcript: Annotated[str, "Name of the transcript; null for a gene."]
    start_pos: Annotated[int, "First position, from 1."]
    end_pos: Annotated[int, "Last position, inclusive."]
    strand: Annotated[str, "+ or -; null if the file does not say."]
    phase: Annotated[int, "Bases of a coding segment before its first whole codon."]
    biotype: Annotated[str, "The kind of gene or transcript, such as protein_coding."]
    is_primary: Annotated[bool, "Whether this is the marked, or else the longest, transcript of its gene."]
    symbol: Annotated[str, "The gene's short name, if the file has one."]
    description: Annotated[str, "The gene's function, as given in the file."]


class Protein(Loaded):
    """One row per sequence of a protein FASTA."""

    protein_set: Annotated[str, "Name of the file's set of proteins."]
    protein: Annotated[str, "Name of the protein."]
    description: Annotated[str, "The text after the name in the FASTA header."]
    sequence: Annotated[str, "The amino acids, in capitals, without gaps or a final stop."]


TABLES: dict[str, type] = {
    "genome_sequences": GenomeSequence,
    "genome_chunks": GenomeChunk,
    "gene_features": GeneFeature,
    "proteins": Protein,
}
