"""The tables of `predict`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfVariant
from warehouse.schema.tables.runs import OfRun


class BreedingValue(OfRun):
    """One row per result and accession of the genotypes or the pedigree, phenotyped or not."""

    accession: Annotated[str, "Name of the accession."]
    gebv: Annotated[float, "Breeding value, in trait units, from the mean of the predicted accessions."]
    predicted: Annotated[float, "Adjusted mean in trait units: gebv plus `mean` of `prediction_summary`."]
    pev: Annotated[float, "Prediction error variance of gebv, including the uncertainty of the mean."]
    reliability: Annotated[float, "1 - pev / (the variance that the true value has without any records)."]
    observed: Annotated[float, "The accession's value, as in --phenotype; null if only relatives predict it."]
    weight: Annotated[float, "Weight of the observed value; 1 in an unweighted run, and null in one stage."]
    source: Annotated[str, "What relates the accession to others: markers, pedigree, both or none."]


class MarkerEffect(OfVariant):
    """One row per result from markers alone and SNP. A gebv is the sum of effect * (dosage - mean_dosage)."""

    chrom: Annotated[str, "Chromosome or scaffold."]
    pos: Annotated[int, "Position; null if the SNP has none."]
    effect_allele: Annotated[str, "The allele that the effect refers to: always ALT."]
    other_allele: Annotated[str, "The other allele: always REF."]
    effect: Annotated[float, "Trait units per copy of the effect allele, shrunk with all SNPs fitted."]
    mean_dosage: Annotated[float, "Mean dosage among the predicted accessions, which a missing call takes."]


class PredictionSummary(OfRun):
    """One row per result of `predict`: the model that was fitted."""

    dataset: Annotated[str, "Name of the genotype dataset; null with the pedigree alone."]
    phenotype: Annotated[str, "The kind of value that the model was trained on, as in --phenotype."]
    dosages: Annotated[str, "DS if imputed dosages were used, else GT."]
    is_weighted: Annotated[bool, "Whether the values' known errors set their weights and bound the residual."]
    n_trial_groups: Annotated[
        int, "Number of groups of trials that share no accession. Each has its own mean."
    ]
    n_training: Annotated[int, "Number of accessions whose values were trained on."]
    n_accessions: Annotated[int, "Number of accessions predicted, those in training included."]
    n_snps: Annotated[int, "Number of SNPs in the kinship."]
    mean: Annotated[float, "Expected value of an accession whose gebv is zero, in trait units."]
    genetic_variance: Annotated[float, "REML estimate of the variance that multiplies the kinship."]
    residual_variance: Annotated[float, "REML estimate of the residual variance, at a weight of 1."]
    genetic_sd: Annotated[float, "Square root of genetic_variance times the kinship's mean diagonal."]
    marker_h2: Annotated[float, "Share of the training values' variance that the relationships explain."]
    relationship: Annotated[str, "markers, pedigree or both, as in --relationship."]
    ploidy: Annotated[int, "The ploidy that the pedigree was followed with; null with markers alone."]
    formula: Annotated[str, "The model of the plots; null unless they were fitted in one stage."]
    residual: Annotated[str, "The structure of that model's errors."]
    transform: Annotated[str, "log or sqrt, if the values trained on, and so all results, are on that scale."]


class OfScheme(OfRun):
    scheme: Annotated[str, "What was left out of training: `accessions` (k-fold), or a `trial`."]


class PredictionAccuracy(OfScheme):
    """One row per result, cross-validation scheme, fold and group of tested accessions."""

    fold: Annotated[str, "The fold's number or the trial's name; null for all folds together."]
    tested: Annotated[str, "`all` accessions; of a trial also those `seen` in training, and the `new` ones."]
    n_tested: Annotated[int, "Number of predictions compared with observed values."]
    predictive_ability: Annotated[float, "Correlation of predicted and observed; of all folds, their mean."]
    se: Annotated[float, "Standard error of that mean, from the spread of the folds."]
    heritability: Annotated[float, "Share of the variance of the observed values that is genetic."]
    accuracy: Annotated[float, "predictive_ability / sqrt(heritability): correlation with genetic values."]
    problem: Annotated[str, "Why predictive_ability or accuracy is null."]


class HeldOutPrediction(OfScheme):
    """One row per result, cross-validation scheme, fold and tested accession."""

    fold: Annotated[str, "The fold's number or the trial's name."]
    accession: Annotated[str, "Name of the accession."]
    is_seen: Annotated[bool, "Whether the accession was in training, through its plots in other trials."]
    gebv: Annotated[float, "Breeding value from a model that never saw the fold."]
    observed: Annotated[float, "The accession's value or, if a trial was left out, its value in that trial."]


TABLES: dict[str, type] = {
    "breeding_values": BreedingValue,
    "marker_effects": MarkerEffect,
    "prediction_summary": PredictionSummary,
    "prediction_accuracy": PredictionAccuracy,
    "held_out_predictions": HeldOutPrediction,
}
