"""The tables of `assay`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class AssayedMarker(OfJointRun):
    """One row per result of `assay` and returned marker."""

    dataset: Annotated[str, "The dataset of returned calls."]
    variant_id: Annotated[int, "The marker's number, as in `variants`."]
    variant: Annotated[str, "The marker's name, as in `variants`."]
    ref: Annotated[str, "Its REF allele."]
    alt: Annotated[str, "Its ALT allele, which dosages and effects count."]
    n_accessions: Annotated[int, "Number of accessions assayed."]
    call_rate: Annotated[float, "Share of them with a call."]
    alt_frequency: Annotated[float, "Frequency of ALT among the calls."]
    compared_dataset: Annotated[str, "The dataset that the calls were compared with."]
    compared_variant: Annotated[str, "The matching variant of compared_dataset."]
    is_swapped: Annotated[bool, "Whether the ALT of compared_variant is the marker's REF."]
    n_compared: Annotated[int, "Number of accessions with a call in both."]
    concordance: Annotated[float, "Share of those with the same genotype."]
    problem: Annotated[str, "Why there is no concordance; otherwise null."]


class OfMarkerAndTrait(OfJointRun):
    trait: Annotated[str, "Name of the trait."]
    variant: Annotated[str, "The marker, as in `assay_markers`; null for all markers together."]
    n_accessions: Annotated[int, "Number of accessions with a call and a value."]


class MarkerPrediction(OfMarkerAndTrait):
    """One row per result of `assay`, trait and marker: a regression on dosage, without kinship."""

    effect: Annotated[float, "Trait units per copy of the marker's ALT."]
    se: Annotated[float, "Standard error of the effect."]
    p_value: Annotated[float, "F test of the regression."]
    r2: Annotated[float, "Share of the variance that the fit explains."]
    predicted_r2: Annotated[float, "The same under leave-one-out cross-validation; can be negative."]
    problem: Annotated[str, "Why there is no fit; otherwise null."]


class MarkerClass(OfMarkerAndTrait):
    """One row per result of `assay`, trait, marker and genotype."""

    dosage: Annotated[int, "Copies of the marker's ALT."]
    genotype: Annotated[str, "Its alleles, such as A/G."]
    mean_value: Annotated[float, "Mean value of the accessions."]
    sd: Annotated[float, "Standard deviation of their values."]


TABLES: dict[str, type] = {
    "assay_markers": AssayedMarker,
    "assay_predictions": MarkerPrediction,
    "assay_class_means": MarkerClass,
}
