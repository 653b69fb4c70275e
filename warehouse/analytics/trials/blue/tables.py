"""The tables of `blue`."""

from __future__ import annotations

from typing import Annotated

from warehouse.analytics.shared.tables import OfFieldResidual, OfParameter, OfWaldTest
from warehouse.schema.tables.runs import OfRun


class Blue(OfRun):
    """One row per result, environment and accession: its least-squares mean."""

    environment: Annotated[str, "The environment; null for the mean across all."]
    accession: Annotated[str, "Name of the accession."]
    blue: Annotated[float, "Best linear unbiased estimate, in trait units; null if there is a problem."]
    se: Annotated[float, "Its standard error; null if the plots give no estimate of error."]
    weight: Annotated[float, "Its weight in a second stage, in 1 / squared trait units, or null."]
    n_plots: Annotated[int, "Number of plots of the accession in the environment, or in all."]
    year: Annotated[int, "Year of the environment; null if it has several or none."]
    location: Annotated[str, "Location of the environment; null if it has several or none."]
    problem: Annotated[str, "Why blue is null."]
    tukey_group: Annotated[str, "Letters of the 100 highest means; two that share none differ (Tukey, 5%)."]


class BlueSummary(OfRun):
    """One row per result of `blue` and environment: its model and precision."""

    environment: Annotated[str, "The environment; null for the means across all."]
    formula: Annotated[str, "The model that was fitted; null if none could be."]
    transform: Annotated[str, "log or sqrt, if the formula puts the estimates on that scale."]
    n_plots: Annotated[int, "Number of plots."]
    n_accessions: Annotated[int, "Number of accessions."]
    n_trials: Annotated[int, "Number of trials."]
    n_estimated: Annotated[int, "Number of accessions that have a BLUE."]
    mean_difference_variance: Annotated[float, "Mean variance of a difference of two BLUEs."]
    notes: Annotated[str, "Terms left out, and why a BLUE or standard error is missing."]
    tukey_difference: Annotated[float, "Tukey's smallest significant difference, averaged over pairs."]
    residual: Annotated[
        str, "The structure of the errors; null for one variance, unless the model has structures."
    ]
    is_default: Annotated[bool, "Whether no option chose the model."]
    reml_criterion: Annotated[
        float, "-2 times the restricted log-likelihood; null if the plots were first weighted or adjusted."
    ]
    n_parameters: Annotated[int, "Number of variance parameters."]
    aic: Annotated[float, "reml_criterion + 2 n_parameters. Compare it only with `warehouse run compare`."]
    data_digest: Annotated[str, "Digest of the plots and values, for the model across all environments."]


class BlueVariance(OfRun):
    """One row per result of `blue`, environment and random term."""

    environment: Annotated[str, "The environment; null for the model across all."]
    term: Annotated[str, "The term as written in the formula, or `residual`."]
    variance: Annotated[float, "REML estimate, in squared trait units; in stage two, `residual` is a mean."]
    se: Annotated[float, "Standard error; null if the variance is zero or was not estimated."]


class BlueParameter(OfParameter):
    """One row per result of `blue` and parameter of the overall model."""


class BlueWaldTest(OfWaldTest):
    """One row per result of `blue` and fixed term of the overall model."""


class BlueFieldResidual(OfFieldResidual):
    """One row per result of `blue` and plot with a position, if --residual has ar1()."""


TABLES: dict[str, type] = {
    "blues": Blue,
    "blue_summary": BlueSummary,
    "blue_variances": BlueVariance,
    "blue_parameters": BlueParameter,
    "blue_wald_tests": BlueWaldTest,
    "blue_field_residuals": BlueFieldResidual,
}
