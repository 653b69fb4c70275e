"""Fits additive main effects and multiplicative interaction (AMMI) to the BLUEs of each environment.

An incomplete table is reduced to a nearly complete core, and the remaining cells are imputed.
"""

import numpy as np
import polars as pl
from scipy import special

from warehouse.analytics.environments.ammi.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import environment_table
from warehouse.analytics.shared.trials.complete_table import CoreOptions, choose_core
from warehouse.analytics.shared.trials.environment_table import gather
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info
from warehouse.schema.analysis import Result
from warehouse.stats.trials import two_way

SCORED_AXES = 3
LISTED_AXES = 5


def compute(options: CoreOptions, trait: str, inputs: environment_table.Inputs) -> Result:
    notes: list[Note] = []
    core = choose_core(options, trait, environment_table.chosen_cells(options, trait, inputs, notes), notes)
    filled = two_way.impute(core.values, options.impute_axes)
    axes = two_way.decompose(two_way.interaction(filled), float(filled.std()))
    first, second = axes.singular[:2] ** 2
    if not first or not np.ptp(filled):
        problem = f"{trait} shows no interaction: the accessions differ equally in all environments."
        raise DataError(problem, fix="Check that the same values were not loaded for each trial.")
    accessions, environments = (
        {f"ipc{k + 1}": np.where(axes.singular[k] > 0, scores[:, k], np.nan) for k in range(SCORED_AXES)}
        for scores in axes.scores(0.5)
    )
    if not second:
        text = "One axis holds all the interaction, so there is no stability value or AMMI2 biplot."
        notes.append(info("single_axis", text))
    ratio = first / (second or np.nan)
    accessions["stability_value"] = np.hypot(ratio * accessions["ipc1"], accessions["ipc2"])
    cells = environment_table.with_errors(core.cells, notes)
    pooled = cells.select(pl.mean("error").fill_null(np.nan), environment_table.pooled_df())
    error, error_df = pooled.row(0)
    summary = core.summary(inputs) | {"ipc1_share": axes.shares[0], "ipc2_share": axes.shares[1]}
    tables = {
        "ammi_scores": core.scores(filled, accessions, environments),
        "ammi_anova": _anova(options.impute_axes, core.values, filled, axes.singular**2, error, error_df),
        "ammi_summary": pl.DataFrame([summary]),
    }
    return Result(tables, notes)


def _anova(
    impute_axes: int, values: Floats, filled: Floats, squares: Floats, error: float, error_df: float | None
) -> pl.DataFrame:
    """Return the table of `ammi_anova`. Each imputed cell costs the interaction a degree of freedom."""
    (g, e), n_missing = filled.shape, int(np.isnan(values).sum())
    gollob, interaction_df = two_way.gollob_df(g, e), (g - 1) * (e - 1) - n_missing
    n_axes = min(LISTED_AXES, int(np.sum(gollob.cumsum() <= interaction_df - (n_missing > 0))))
    parts = [("interaction", interaction_df, squares.sum())]
    parts += [(f"IPC{k + 1}", int(gollob[k]), squares[k]) for k in range(n_axes)]
    if rest := interaction_df - int(gollob[:n_axes].sum()):
        parts.append(("residual", rest, squares[n_axes:].sum()))
    axis_tests = {f"IPC{k + 1}": two_way.axis_statistic(values, k, impute_axes) for k in range(n_axes)}
    rows = [
        {"source": source, "df": df, "sum_of_squares": filled.size * filled.mean(axis).var()}
        for source, df, axis in (("environment", e - 1, 0), ("accession", g - 1, 1))
    ]
    for source, df, total in parts:
        mean_square, test_df = axis_tests.get(source, (total / df, df))
        p_value = special.fdtrc(test_df, error_df or np.nan, mean_square / error)
        tested = {"share": total / squares.sum(), "f_value": total / df / error, "p_value": p_value}
        rows.append({"source": source, "df": df, "sum_of_squares": total} | tested)
    if error_df:
        rows.append({"source": "error", "df": round(error_df), "sum_of_squares": error * round(error_df)})
    anova = pl.DataFrame(rows).with_row_index("position", 1)
    return anova.with_columns(mean_square=pl.col("sum_of_squares") / pl.col("df"))


REASON = "each axis is tested against the largest axis of noise"
ANALYSIS = common.trait_analysis(CoreOptions, gather, compute, TABLES, revision=2, reason=REASON)
