"""The tables of `candidates`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class OfGene(OfRun):
    gene: Annotated[str, "Name of the gene."]


class CandidateGene(OfGene):
    """One row per result, hit and gene in its interval. An interval without genes has its nearest one."""

    lead: Annotated[str, "The hit's lead SNP: `variant` in `loci`."]
    chrom: Annotated[str, "Chromosome or scaffold, with the dataset's name for it."]
    lead_pos: Annotated[int, "Position of the lead."]
    lead_neg_log10_p: Annotated[float, "The lead's -log10 p in the scan."]
    interval_start: Annotated[int, "First position of the interval that was searched."]
    interval_end: Annotated[int, "Its last position."]
    is_in_interval: Annotated[bool, "False for the nearest gene of an interval that has none."]
    start_pos: Annotated[int, "First position of the gene."]
    end_pos: Annotated[int, "Its last position."]
    strand: Annotated[str, "+ or -; null if not known."]
    distance: Annotated[int, "Bases from the lead to the gene's nearer end; 0 if the lead is inside it."]
    distance_rank: Annotated[int, "1 for the gene nearest to the lead."]
    symbol: Annotated[str, "Short name, from `gene_functions` or else the gene model."]
    description: Annotated[str, "Function, from `gene_functions` or else the gene model."]
    best_hit: Annotated[str, "The most similar gene of a model species."]
    pfam: Annotated[str, "Pfam domains."]
    go: Annotated[str, "Gene Ontology terms."]
    n_snps: Annotated[int, "Number of SNPs inside the gene that the scan tested."]
    best_variant: Annotated[str, "The SNP inside the gene with the lowest p-value."]
    best_neg_log10_p: Annotated[float, "Its -log10 p."]
    consequence: Annotated[str, "The most severe consequence that `effects` finds in the gene."]
    n_protein_changing: Annotated[int, "Its alleles that change the protein; null if no effects are known."]
    n_deleterious: Annotated[int, "Its alleles that SIFT calls deleterious; null if SIFT scored none."]
    top_tissue: Annotated[str, "Tissue or condition of highest mean expression; null if all are zero."]
    top_expression: Annotated[float, "That mean."]
    tissue_f: Annotated[float, "F of the one-way ANOVA of log2 expression among tissues."]
    tissue_p: Annotated[float, "Its p-value."]
    tissue_fdr: Annotated[float, "Benjamini-Hochberg adjusted p-value, among the result's genes."]
    untested_reason: Annotated[str, "Why expression has no p-value; otherwise null."]
    credible_set: Annotated[
        int, "The set of `locus_sets` that it is listed for; null for the lead's interval."
    ]
    set_distance: Annotated[int, "Bases from that set's most probable SNP to the gene's nearer end."]
    pip: Annotated[float, "Sum of the inclusion probabilities of its SNPs, at most 1; null if it has none."]


class CandidateVariant(OfGene):
    """One row per result, candidate gene and allele in it that `effects` or a loaded prediction covers."""

    variant: Annotated[str, "The variant, as in `variants`; null if it is not genotyped."]
    chrom: Annotated[str, "Chromosome or scaffold, with the dataset's name for it."]
    pos: Annotated[int, "Position."]
    ref: Annotated[str, "The genome's allele."]
    alt: Annotated[str, "The allele whose effect is given."]
    neg_log10_p: Annotated[float, "The variant's -log10 p in the scan; null if it was not tested."]
    consequence: Annotated[str, "From `effects`: the most severe among the gene's transcripts."]
    impact: Annotated[str, "Its impact: high, moderate, low or modifier."]
    protein_change: Annotated[str, "From `effects` or else a loaded prediction, such as A123T."]
    is_protein_changing: Annotated[bool, "From `effects`, SnpEff or the substitution; null if unknown."]
    snpeff: Annotated[str, "SnpEff's terms for all of the gene's transcripts, joined by &."]
    sift_score: Annotated[float, "The lowest SIFT score among the gene's transcripts."]
    sift: Annotated[str, "SIFT's verdict at that score."]
    ddg: Annotated[float, "Loaded change in stability, with the file's sign; the largest if several."]
    other_predictions: Annotated[str, "Predictions of other methods, as METHOD=SCORE or METHOD=VERDICT."]


class CandidateExon(OfGene):
    """One row per result, gene nearest to a hit, and exon or coding stretch of its primary transcript."""

    transcript: Annotated[str, "Name of the transcript."]
    feature: Annotated[str, "exon or cds."]
    start_pos: Annotated[int, "First position."]
    end_pos: Annotated[int, "Last position."]


class CandidateExpression(OfGene):
    """One row per result, candidate gene and tissue or condition."""

    expression_set: Annotated[str, "Name of the expression matrix."]
    expression_unit: Annotated[str, "Its unit. Counts are divided by their sample's size factor."]
    tissue: Annotated[str, "The tissue or condition."]
    n_samples: Annotated[int, "Number of its samples with a value."]
    mean_value: Annotated[float, "Their mean."]
    sd: Annotated[float, "Their standard deviation; null for one sample."]


class CandidateContrast(OfGene):
    """One row per result, candidate gene and pair of tissues that can be tested."""

    tissue_1: Annotated[str, "A tissue or condition."]
    tissue_2: Annotated[str, "The other."]
    log2_ratio: Annotated[float, "tissue_1 minus tissue_2, in mean log2(value + 1) or in the loaded logs."]
    p_value: Annotated[float, "t-test on the variance pooled over all tissues."]
    holm_p: Annotated[float, "Holm's adjusted p-value, among the gene's pairs."]


TABLES: dict[str, type] = {
    "candidate_genes": CandidateGene,
    "candidate_variants": CandidateVariant,
    "candidate_exons": CandidateExon,
    "candidate_expression": CandidateExpression,
    "candidate_contrasts": CandidateContrast,
}
