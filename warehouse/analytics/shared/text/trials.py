"""Text that the analyses of trials share."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from warehouse.analytics.shared.text import Methods, Run

SMITH = "Smith A, Cullis B, Gilmour A (2001) Australian & New Zealand Journal of Statistics 43:129-145."
SPLINES = "Rodríguez-Álvarez MX, Boer MP, van Eeuwijk FA, Eilers PHC (2018) Spatial Statistics 23:52-71."


def has_structures(summary: Mapping[str, Any]) -> bool:
    """Return whether the user wrote covariance structures or --residual, from a row of a model's summary."""
    return bool(summary["residual"]) and not summary["is_default"]


def default_errors(summary: Mapping[str, Any]) -> str:
    """Say how the default model treated the errors, if it gave them more than one variance."""
    residual, text = (summary["is_default"] and summary["residual"]) or "", ""
    if "ar1" in residual:
        text = "Field trends were fitted as first-order autoregressive between rows and between columns. "
    if "neighbours" in residual:
        text = (
            "Field trends were first removed by regression on the residuals of each plot's neighbours, row, "
            "column and block (Papadakis's method). "
        )
    if "by(trial" in residual:
        text += (
            "Plots were weighted by their trial's error variance, which was estimated from the residuals of "
            "a first fit and shrunk towards that of the other trials. "
        )
    return text


def stages(run: Run, n_trials: int, formula: str) -> Methods:
    """Say how --two-stage and --spatial were applied, if they were."""
    text, cited = "", []
    if run.options["spatial"] and (n_trials > 1 or "trend(" in formula):
        text = (
            "Where a trial's plots had rows and columns, its field trend was fitted as a smooth surface of "
            "penalized splines (Rodríguez-Álvarez et al. 2018). "
        )
        cited.append(SPLINES)
    if (run.options["spatial"] or run.options["two_stage"]) and n_trials > 1:
        text += (
            "The analysis had two stages: each trial was fitted by its own model with accessions fixed, and "
            "the model across trials was fitted to those means, weighted by the diagonal of the inverse of "
            "their covariance matrix (Smith et al. 2001). A trial with too little replication took the "
            "pooled residual variance. "
        )
        cited.append(SMITH)
    return text, cited


def format_p_values(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Format columns of p-values, showing one that underflows as <1e-300 instead of 0."""
    for name in columns or ["p_value"]:
        texts = [None if p is None else f"{p:.3g}" if p > 1e-300 else "<1e-300" for p in rows[name]]
        rows = rows.with_columns(pl.Series(name, texts, pl.String))
    return rows
