"""What is known of genes and variants from elsewhere."""

from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class MapPosition(Loaded):
    """One row per genetic map and marker."""

    map: Annotated[str, "Name of the genetic map."]
    variant: Annotated[str, "The marker's name."]
    linkage_group: Annotated[str, "Linkage group or chromosome, as the file spells it."]
    cm: Annotated[float, "Genetic position, in centimorgans."]
    pos: Annotated[int, "Physical position, if the file has one."]


class VariantPrediction(Loaded):
    """One row per variant or substitution, transcript and method: a prediction made elsewhere."""

    method: Annotated[str, "snpeff, sift or ddg."]
    chrom: Annotated[str, "Chromosome or scaffold, as the file spells it; null for a bare substitution."]
    pos: Annotated[int, "Position, from 1."]
    ref: Annotated[str, "REF allele."]
    alt: Annotated[str, "The ALT allele that is judged."]
    gene: Annotated[str, "Name of the gene."]
    transcript: Annotated[str, "Name of the transcript or protein."]
    protein_change: Annotated[str, "The substitution in one-letter code, such as A123T."]
    prediction: Annotated[str, "The method's verdict, such as missense_variant or deleterious."]
    score: Annotated[float, "SIFT's score, or the change in stability in kcal/mol, with the file's sign."]


TABLES: dict[str, type] = {
    "genetic_maps": MapPosition,
    "variant_predictions": VariantPrediction,
}
