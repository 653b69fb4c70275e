"""The tables of `predict`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfParameter, OfVariant
from warehouse.schema.tables.runs import OfRun


class BreedingValue(OfRun):
    """One row per result and accession. Values are in trait units, or on the scale of a `transform`."""

    accession: Annotated[str, "Name of the accession."]
    gebv: Annotated[float, "Breeding value, as a deviation from `mean` of `prediction_summary`."]
    predicted: Annotated[float, "Adjusted mean: `mean` of `prediction_summary` plus gebv or, if any, total."]
    pev: Annotated[float, "Prediction error variance of gebv, including the uncertainty of the mean."]
    reliability: Annotated[float, "1 - pev / (the variance that the true value has without any records)."]
    observed: Annotated[float, "The accession's value, as in --phenotype; null if only relatives predict it."]
    weight: Annotated[float, "Weight of the observed value; 1 in an unweighted run, and null in one stage."]
    source: Annotated[str, "What relates the accession to others: markers, pedigree, both or none."]
    n_records: Annotated[int, "Number of the accession's plots or table rows with a value of the trait."]
    total: Annotated[float, "Total genetic value, which is gebv plus dominance; null in an additive model."]
    total_pev: Annotated[float, "Prediction error variance of total."]


class EnvironmentBreedingValue(OfRun):
    """One row per result, accession and location, or other level that a formula has a structure over."""

    accession: Annotated[str, "Name of the accession."]
    factor: Annotated[str, "The factor, such as location."]
    environment: Annotated[str, "Its level."]
    gebv: Annotated[float, "Breeding value there, as a deviation from the mean there."]
    pev: Annotated[float, "Prediction error variance of gebv."]
    reliability: Annotated[float, "1 - pev / (the variance that the true value has without any records)."]
    n_plots: Annotated[int, "Number of plots of the accession there."]


class PredictionParameter(OfParameter):
    """One row per result of `predict` and variance parameter, if the plots were fitted in one stage."""


class MarkerEffect(OfVariant):
    """One row per result and SNP. The markers' part of gebv is the sum of effect * (dosage - mean_dosage)."""

    chrom: Annotated[str, "Chromosome or scaffold."]
    pos: Annotated[int, "Position; null if the SNP has none."]
    effect_allele: Annotated[str, "The allele that the effect refers to: always ALT."]
    other_allele: Annotated[str, "The other allele: always REF."]
    effect: Annotated[float, "Change of gebv per copy of the effect allele, shrunk with all SNPs fitted."]
    mean_dosage: Annotated[float, "Mean dosage among the genotyped accessions, which a missing call takes."]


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
    mean: Annotated[float, "Expected value of an accession whose gebv is zero."]
    genetic_variance: Annotated[float, "REML estimate of the variance that multiplies the kinship."]
    residual_variance: Annotated[float, "REML estimate of the residual variance, at a weight of 1."]
    genetic_sd: Annotated[float, "Square root of genetic_variance times the kinship's mean diagonal."]
    marker_h2: Annotated[float, "Share of the training values' variance that the relationships explain."]
    relationship: Annotated[str, "markers, pedigree or both, as in --relationship."]
    ploidy: Annotated[int, "The ploidy that the pedigree was followed with; null with markers alone."]
    formula: Annotated[str, "The model of the plots; null unless they were fitted in one stage."]
    residual: Annotated[str, "The structure of that model's errors."]
    transform: Annotated[str, "log or sqrt, if the values trained on, and so all results, are on that scale."]
    marker_weight: Annotated[float, "The markers' share in the relationships of genotyped accessions."]
    dominance_variance: Annotated[float, "REML estimate of the variance that multiplies D, if it is fitted."]


class OfScheme(OfRun):
    scheme: Annotated[
        str, "What was left out of training: `accessions` (k-fold), `family`, `trial` or `year`."
    ]


class PredictionAccuracy(OfScheme):
    """One row per result, cross-validation scheme, fold and group of tested accessions."""

    fold: Annotated[str, "The fold's number, family, trial or year; null for all folds together."]
    tested: Annotated[
        str, "`all` accessions; of a trial or year also those `seen` in training, and the `new`."
    ]
    n_tested: Annotated[int, "Number of predictions compared with observed values."]
    predictive_ability: Annotated[float, "Correlation of predicted and observed; of all folds, their mean."]
    se: Annotated[float, "Standard error of that mean, from the spread of the folds."]
    heritability: Annotated[float, "Share of the variance of the observed values that is genetic."]
    accuracy: Annotated[
        float, "Correlation with genetic values: (predictive_ability - shared_ability) / sqrt(heritability)."
    ]
    shared_ability: Annotated[
        float, "The part of predictive_ability that comes from errors shared with training; null if unknown."
    ]
    problem: Annotated[str, "Why predictive_ability or accuracy is null."]


class HeldOutPrediction(OfScheme):
    """One row per result, cross-validation scheme, fold and tested accession."""

    fold: Annotated[str, "The fold's number, family, trial or year."]
    accession: Annotated[str, "Name of the accession."]
    is_seen: Annotated[bool, "Whether the accession was in training, through its plots in other trials."]
    gebv: Annotated[float, "Breeding value from a model that never saw the fold."]
    observed: Annotated[float, "The accession's value or, if a trial or year was left out, its value there."]
    total: Annotated[float, "gebv plus dominance, which is then what is scored; null in an additive model."]


class OfEarlierRun(OfRun):
    predicted_by: Annotated[
        int, "The last run that predicted these accessions without records, as in `runs`."
    ]


class PredictionTrackRecord(OfEarlierRun):
    """One row per result and earlier run whose untested accessions have had records since."""

    n_tested: Annotated[int, "Number of those accessions."]
    claimed_reliability: Annotated[float, "Their mean reliability in the earlier run, among all accessions."]
    realised_reliability: Annotated[float, "The square of accuracy, kept within 0 and 1: among these alone."]
    predictive_ability: Annotated[float, "Correlation of the earlier gebv with the values observed since."]
    ability_low: Annotated[float, "Lower end of its 95% interval."]
    ability_high: Annotated[float, "Upper end of its 95% interval."]
    expected_ability: Annotated[float, "The ability if the differences in gebv had come true on average."]
    heritability: Annotated[float, "Share of the variance of the observed values that is genetic."]
    accuracy: Annotated[float, "predictive_ability / sqrt(heritability): correlation with genetic values."]
    falls_short: Annotated[
        bool, "Whether the interval is under expected_ability, or has 0 but not the claim."
    ]
    problem: Annotated[str, "Why predictive_ability or accuracy is null."]


class JudgedPrediction(OfEarlierRun):
    """One row per result and accession that was predicted before it had records."""

    accession: Annotated[str, "Name of the accession."]
    gebv: Annotated[float, "Its breeding value in that run."]
    reliability: Annotated[float, "The reliability that it had in that run."]
    transform: Annotated[str, "log or sqrt, if that run was on such a scale."]
    observed: Annotated[
        float, "Its present value, as in --phenotype; null if its records were removed again."
    ]


TABLES: dict[str, type] = {
    "breeding_values": BreedingValue,
    "marker_effects": MarkerEffect,
    "prediction_summary": PredictionSummary,
    "prediction_accuracy": PredictionAccuracy,
    "held_out_predictions": HeldOutPrediction,
    "prediction_track_record": PredictionTrackRecord,
    "judged_predictions": JudgedPrediction,
    "environment_breeding_values": EnvironmentBreedingValue,
    "prediction_parameters": PredictionParameter,
}
