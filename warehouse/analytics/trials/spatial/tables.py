"""The tables of `spatial`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfRun


class SpatialPlot(OfRun):
    """One row per result and plot of a fitted trial: its value, with and without the field's effects."""

    trial: Annotated[str, "The trial, as in `trials`."]
    plot: Annotated[str, "The plot's id in the file, if it has one."]
    plot_id: Annotated[int, "The plot, as in `plots`."]
    accession: Annotated[str, "Name of the accession."]
    part: Annotated[int, "Part of the field with its own rows and columns, from 1; null if not placed."]
    row: Annotated[int, "Row of the plot in the field."]
    col: Annotated[int, "Column of the plot in the field."]
    value: Annotated[float, "The plot's value, as in `plot_values`."]
    trend: Annotated[float, "The smooth surface at the plot, in trait units; 0 if it is not placed."]
    design_effect: Annotated[float, "Sum of the effects of its replicate, block, row and column."]
    corrected: Annotated[float, "value - trend - design_effect."]
    residual: Annotated[float, "Residual of the full model, which includes the accession's BLUP."]


class SpatialTrial(OfRun):
    """One row per result and trial: its fit with and without the smooth trend."""

    trial: Annotated[str, "The trial, as in `trials`."]
    n_plots: Annotated[int, "Number of plots with a value."]
    formula: Annotated[str, "The model that was fitted."]
    h2: Annotated[float, "Generalized heritability (Cullis); null without replication."]
    h2_no_trend: Annotated[float, "The same with replicates, blocks, rows and columns, but no smooth trend."]
    residual_variance: Annotated[float, "REML estimate. Without replication it includes genetic variance."]
    residual_variance_no_trend: Annotated[float, "The same without the smooth trend."]
    trend_df: Annotated[float, "Effective degrees of freedom of the trend; 0 for a flat field."]
    likelihood_ratio: Annotated[float, "Twice the restricted log-likelihood that the trend adds."]
    reason: Annotated[str, "Why the trial was not fitted; null if it was."]


TABLES: dict[str, type] = {"spatial_plots": SpatialPlot, "spatial_trials": SpatialTrial}
