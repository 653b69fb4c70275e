"""External annotation of genes and variants."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class MapPosition(Loaded):
    """One row per genetic map and marker."""

    map: Annotated[str, "Name of the genetic map."]
    variant: Annotated[str, "The marker's name."]
    linkage_group: Annotated[str, "Linkage group or chromosome, as named in the file."]
    cm: Annotated[float, "Genetic position, in centimorgans."]
    pos: Annotated[int, "Physical position, if the file has one."]


class VariantPrediction(Loaded):
    """One row per variant or substitution, transcript and method: a prediction by another program."""

    method: Annotated[str, "snpeff, sift or ddg."]
    chrom: Annotated[str, "Chromosome or scaffold, as named in the file; null for a substitution alone."]
    pos: Annotated[int, "Position, from 1."]
    ref: Annotated[str, "REF allele."]
    alt: Annotated[str, "The ALT allele that the prediction is for."]
    gene: Annotated[str, "Name of the gene."]
    transcript: Annotated[str, "Name of the transcript or protein."]
    protein_change: Annotated[str, "The substitution in one-letter code, such as A123T."]
    prediction: Annotated[str, "The predicted class, such as missense_variant or deleterious."]
    score: Annotated[float, "SIFT's score, or the change in stability in kcal/mol, with the file's sign."]


class GeneFunction(Loaded):
    """One row per load and gene. Several terms of one kind are joined by commas."""

    gene: Annotated[str, "Name of the gene."]
    symbol: Annotated[str, "The short name of the gene, or of its best hit."]
    description: Annotated[str, "The function of the gene, or of its best hit."]
    best_hit: Annotated[str, "The most similar gene of a model species."]
    pfam: Annotated[str, "Pfam domains."]
    panther: Annotated[str, "PANTHER families."]
    interpro: Annotated[str, "InterPro entries."]
    kog: Annotated[str, "KOG groups."]
    ec: Annotated[str, "Enzyme Commission numbers."]
    ko: Annotated[str, "KEGG orthologues."]
    go: Annotated[str, "Gene Ontology terms."]


class OfExpressionSet(Loaded):
    expression_set: Annotated[str, "Name of the expression matrix."]


class ExpressionSample(OfExpressionSet):
    """One row per expression matrix and sample."""

    sample_number: Annotated[int, "The sample's index in each gene's list of values, from 1."]
    sample: Annotated[str, "Name of the sample."]
    tissue: Annotated[str, "Its tissue or condition."]
    expression_unit: Annotated[str, "counts, tpm, fpkm, rpkm, cpm, normalized or log."]
    size_factor: Annotated[float, "The divisor of its counts; 1 for other units."]


class ExpressionProfile(OfExpressionSet):
    """One row per expression matrix and gene."""

    gene: Annotated[str, "Name of the gene."]
    sample_values: Annotated[list[float], "The file's values, in the order of sample_number."]


TABLES: dict[str, type] = {
    "genetic_maps": MapPosition,
    "variant_predictions": VariantPrediction,
    "gene_functions": GeneFunction,
    "expression_samples": ExpressionSample,
    "expression_profiles": ExpressionProfile,
}
