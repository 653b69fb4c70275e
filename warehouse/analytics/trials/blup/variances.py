"""The tables of variances of a model whose random terms are independent."""

import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.blup_fit import Fitted
from warehouse.analytics.shared.trials.formula import spell
from warehouse.analytics.shared.trials.plot_data import FIELD
from warehouse.analytics.shared.trials.structured.results import plain_parameters
from warehouse.analytics.shared.trials.structured.terms import TREND


def variance_components(fit: Fitted) -> pl.DataFrame:
    levels = {spell(term): int(model.random_codes(fit.rows, term).max()) + 1 for term in fit.terms}
    if FIELD in fit.rows.columns:
        levels[TREND] = int((fit.rows[FIELD] >= 0).sum())
    columns = {
        "term": [*levels, "residual"],
        "variance": fit.variances,
        "se": fit.variance_se,
        "n_levels": [*levels.values(), len(fit.rows)],
        "at_zero": fit.variances == 0,
    }
    return pl.DataFrame(columns)


def variance_parameters(fit: Fitted, components: pl.DataFrame) -> pl.DataFrame:
    """Add the correlations of a field trend, and each trial's error variance and weight."""
    parts = [plain_parameters(components)]
    for found in fit.solved[1].fit.estimates if fit.solved else ():
        if found.kind.endswith("correlation"):
            numbers = {"estimate": found.value, "se": found.se, "at_bound": found.at_bound}
            parts.append(pl.DataFrame([{"term": TREND, "parameter": found.kind, **numbers}]))
    if fit.errors and fit.errors.trials is not None:
        rows = fit.errors.trials.unpivot(index="trial", variable_name="parameter", value_name="estimate")
        parts.append(rows.rename({"trial": "level_1"}).with_columns(term=pl.lit("residual"), at_bound=False))
    return pl.concat(parts, how="diagonal_relaxed").fill_nan(None)
