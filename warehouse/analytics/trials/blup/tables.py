"""The tables of `blup`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfFieldResidual, OfParameter, OfWaldTest
from warehouse.schema.tables.runs import OfRun


class Blup(OfRun):
    """One row per result and accession: its predicted genetic value."""

    accession: Annotated[str, "Name of the accession."]
    blup: Annotated[float, "Predicted genetic value with its cohort's mean, as a deviation in trait units."]
    pev: Annotated[
        float, "Prediction error variance of blup, with the uncertainty of cohorts and fixed effects."
    ]
    reliability: Annotated[
        float, "Reliability within the cohort. Without cohorts or checks, 1 - pev / genetic variance."
    ]
    deregressed: Annotated[
        float, "blup without shrinkage or borrowing; null if the accession's own plots say nothing."
    ]
    n_plots: Annotated[int, "Number of plots of the accession in the model."]
    n_trials: Annotated[int, "Number of trials of the accession in the model."]
    adjusted_mean: Annotated[float, "The model's mean of the accession in an average trial of its group."]
    se: Annotated[float, "Standard error of adjusted_mean, including the uncertainty of the average trial."]
    rank: Annotated[
        int, "Rank of adjusted_mean within trial_group. 1 is the highest, or the lowest if lower is `better`."
    ]
    trial_group: Annotated[
        int, "Group of trials connected by shared accessions; 1 is the largest. Groups cannot be compared."
    ]
    is_check: Annotated[bool, "Whether the accession is a check, by --check or by a mark in any trial."]
    error_variance: Annotated[float, "Variance of the error of deregressed; its inverse is the weight."]
    cohort_mean: Annotated[
        float, "The part of blup that is its cohort's or the checks' mean; 0 without those."
    ]


class VarianceComponent(OfRun):
    """One row per result and random term. A term with a structure has its mean variance here."""

    term: Annotated[str, "The term as written in the formula, or `residual`."]
    variance: Annotated[float, "REML estimate, in squared trait units."]
    se: Annotated[float, "Standard error, from the average information; null if the variance is zero."]
    n_levels: Annotated[int, "Number of levels of the term; for the residual, of plots."]
    at_zero: Annotated[bool, "Whether the estimate is on the boundary, at zero."]


class BlupSummary(OfRun):
    """One row per result of `blup`: the model and its heritabilities."""

    formula: Annotated[str, "The model that was fitted."]
    transform: Annotated[str, "log or sqrt, if the formula puts the estimates on that scale."]
    n_plots: Annotated[int, "Number of plots in the model."]
    n_accessions: Annotated[int, "Number of accessions in the model."]
    n_trials: Annotated[int, "Number of trials in the model."]
    mean: Annotated[float, "Mean of the plot values."]
    reml_criterion: Annotated[float, "-2 times the restricted log-likelihood, as lme4 prints it."]
    h2_holland: Annotated[
        float, "Broad-sense heritability of an accession's mean (Holland); null with structures."
    ]
    h2_cullis: Annotated[float, "Generalized heritability, from the variance of BLUP differences (Cullis)."]
    residual: Annotated[
        str, "The structure of the errors; null for one variance, unless the model has structures."
    ]
    is_default: Annotated[bool, "Whether no option chose the model."]
    log_likelihood: Annotated[float, "The restricted log-likelihood, which is -reml_criterion / 2."]
    n_parameters: Annotated[int, "Number of variance parameters; null if data_digest is."]
    aic: Annotated[float, "reml_criterion + 2 n_parameters. Compare it only with `warehouse run compare`."]
    data_digest: Annotated[
        str, "Digest of the fitted plots and values; null if they were first weighted or adjusted."
    ]


class BlupParameter(OfParameter):
    """One row per result of `blup` and parameter. With several traits, each trait's result has them all."""


class WaldTest(OfWaldTest):
    """One row per result of `blup` and fixed term."""


class FieldResidual(OfFieldResidual):
    """One row per result of `blup` and plot with a position, if --residual has ar1()."""


class EnvironmentValue(OfRun):
    """One row per result, accession and level of a factor that the accessions have a structure over."""

    accession: Annotated[str, "Name of the accession."]
    factor: Annotated[str, "The factor, such as location in fa(location|accession, 2)."]
    environment: Annotated[str, "Its level."]
    value: Annotated[
        float, "Predicted genetic value there, as a deviation. Its mean over levels is the BLUP."
    ]
    se: Annotated[float, "Standard error of that prediction."]
    n_plots: Annotated[int, "Number of plots of the accession there; 0 if the value is only predicted."]


class FactorStability(OfRun):
    """One row per result, factor-analytic term and accession (Smith and Cullis 2018)."""

    term: Annotated[str, "The term as in the formula."]
    accession: Annotated[str, "Name of the accession."]
    performance: Annotated[
        float, "Overall performance: its score on the first factor times the mean loading."
    ]
    rmsd: Annotated[float, "Root mean square of its effects from the other factors; lower is more stable."]


class CheckCovariance(OfRun):
    """One row per result of `blup` and check: those in --check, or the 20 marked ones grown most recently."""

    accession: Annotated[str, "Name of the check."]
    covariances: Annotated[
        list[float], "Error covariance of its adjusted mean with each accession's, in the order of names."
    ]


class CohortError(OfRun):
    """One row per result of `blup` and independent source of error in the means of cohorts and checks."""

    source: Annotated[int, "Number of the source; 1 is the largest."]
    errors: Annotated[
        list[float], "What one standard error of it adds to each accession's BLUP, in the order of names."
    ]


TABLES: dict[str, type] = {
    "blups": Blup,
    "variance_components": VarianceComponent,
    "blup_summary": BlupSummary,
    "blup_parameters": BlupParameter,
    "wald_tests": WaldTest,
    "environment_values": EnvironmentValue,
    "factor_stability": FactorStability,
    "field_residuals": FieldResidual,
    "check_covariances": CheckCovariance,
    "cohort_errors": CohortError,
}
