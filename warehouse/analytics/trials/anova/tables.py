"""The tables of `anova`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class AnovaTerm(OfRun):
    """One row per result and term of the combined analysis of variance, in which every term is fixed."""

    position: Annotated[int, "Place of the row in the table, from 1."]
    term: Annotated[str, "The term as written in the formula, or `residual`."]
    df: Annotated[int, "Degrees of freedom: the rank that the term adds."]
    sum_of_squares: Annotated[float, "Sum of squares, of the type in anova_summary, in squared trait units."]
    mean_square: Annotated[float, "sum_of_squares / df; null without degrees of freedom."]
    f: Annotated[float, "mean_square / the denominator's mean square; null if the term has no test."]
    denominator: Annotated[str, "The term that this one is tested against."]
    denominator_df: Annotated[int, "Its degrees of freedom."]
    p_value: Annotated[float, "Upper tail of the F distribution; 0 if under 1e-308."]
    problem: Annotated[str, "Why a term has no test."]


class AnovaVariance(OfRun):
    """One row per result and random term of the mixed model: its variance and likelihood-ratio test."""

    term: Annotated[str, "The term as written in the formula, or `residual`."]
    variance: Annotated[float, "REML estimate, in squared trait units."]
    se: Annotated[float, "Standard error, from the average information; null if the variance is zero."]
    share: Annotated[float, "The variance over the sum of all the model's variances."]
    lrt: Annotated[float, "Increase in the REML criterion when the term is left out."]
    p_value: Annotated[float, "From chi-squared with 1 degree of freedom, as in lmerTest; conservative."]
    p_boundary: Annotated[float, "Corrected for the boundary at zero: half p_value, or 1 if lrt is 0."]
    note: Annotated[str, "Says if the variance is zero, or why it has no test."]


class AnovaTrial(OfRun):
    """One row per result and trial: its precision and heritability, from a separate fit."""

    trial: Annotated[str, "Name of the trial."]
    formula: Annotated[str, "The model that was fitted; accession is made fixed for f, lsd and cv."]
    n_plots: Annotated[int, "Number of plots with a value."]
    n_accessions: Annotated[int, "Number of accessions with a value."]
    n_reps: Annotated[float, "Harmonic mean of the accessions' numbers of plots."]
    mean: Annotated[float, "Mean of the plot values."]
    genetic_variance: Annotated[float, "REML estimate, in squared trait units."]
    residual_variance: Annotated[float, "REML estimate with accessions random, in squared trait units."]
    f: Annotated[float, "F for differences between accessions: Kenward-Roger's, unless `note` differs."]
    df: Annotated[int, "Its numerator degrees of freedom."]
    error_df: Annotated[float, "Its denominator degrees of freedom."]
    p_value: Annotated[float, "Upper tail of the F distribution."]
    h2_standard: Annotated[float, "genetic_variance / (genetic_variance + residual_variance / n_reps)."]
    h2_piepho: Annotated[float, "genetic_variance / (genetic_variance + sed² / 2) (Piepho and Möhring)."]
    h2_cullis: Annotated[float, "Generalized heritability, from the variance of BLUP differences (Cullis)."]
    cv: Annotated[float, "Residual standard deviation with accessions fixed, in percent of the mean."]
    sed: Annotated[float, "Root of the mean variance of a difference of two BLUEs, in trait units."]
    sed_df: Annotated[float, "Its degrees of freedom (Satterthwaite)."]
    lsd: Annotated[float, "Least significant difference at the level --alpha, in trait units."]
    note: Annotated[str, "Why a value is null, or that the genetic variance is zero."]


class AnovaSummary(OfRun):
    """One row per result of `anova`: its models, and heritability across trials."""

    formula: Annotated[str, "The mixed model; null if it could not be fitted."]
    sum_of_squares_type: Annotated[str, "II: each term after all that do not contain it. I: sequential."]
    n_plots: Annotated[int, "Number of plots in the model."]
    n_accessions: Annotated[int, "Number of accessions in the model."]
    n_trials: Annotated[int, "Number of trials in the model."]
    mean: Annotated[float, "Mean of the plot values."]
    reml_criterion: Annotated[float, "-2 times the restricted log-likelihood, as lme4 prints it."]
    h2_standard: Annotated[float, "σ²g / (σ²g + σ²ge / environments + σ²e / plots), with harmonic means."]
    h2_holland: Annotated[float, "The same, with the variance of replicates counted as error (Holland)."]
    h2_cullis: Annotated[float, "Generalized heritability, from the variance of BLUP differences (Cullis)."]


TABLES: dict[str, type] = {
    "anova_terms": AnovaTerm,
    "anova_variances": AnovaVariance,
    "anova_trials": AnovaTrial,
    "anova_summary": AnovaSummary,
}
