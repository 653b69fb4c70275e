"""The tables that describe a fitted model: its parameters, tests and residuals."""

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials.formula import Formula, spell
from warehouse.analytics.shared.trials.structured.fit import StructuredFit
from warehouse.analytics.shared.trials.structured.terms import RESIDUAL
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info
from warehouse.stats.mixed.engine.covariances.structures import FactorAnalytic
from warehouse.stats.mixed.engine.fit import Fit
from warehouse.stats.mixed.engine.functions import record_effects
from warehouse.stats.mixed.engine.wald import sequential_tests

MAX_EFFECTS_TESTED = 1_500  # Wald tests need the whole covariance matrix of the fixed effects
TEXTS = dict.fromkeys(("term", "parameter", "level_1", "level_2"), pl.String)
PARAMETERS = pl.Schema({**TEXTS, "estimate": pl.Float64, "se": pl.Float64, "at_bound": pl.Boolean})
TESTS = pl.Schema(
    {"term": pl.String, "df": pl.Int64, **dict.fromkeys(("denominator_df", "f_value", "p_value"), pl.Float64)}
)


def variance_parameters(fitted: StructuredFit) -> pl.DataFrame:
    fit = fitted.fit
    rows: list[tuple[object, ...]] = []
    for index, term in enumerate(fitted.all_terms):
        name, labels = fitted.term_name(index), dict(enumerate(term.component_names))
        for found in (estimate for estimate in fit.estimates if estimate.term == index):
            first, second = (None if i is None else labels.get(i) for i in (found.first, found.second))
            if found.kind == "loading":
                second = f"factor {(found.second or 0) + 1}"
            rows.append((name, found.kind, first, second, found.value, found.se, found.at_bound))
        if term.structure and isinstance(structure := fit.parameters.structures[index], FactorAnalytic):
            total = structure.matrix.variances
            common = total - structure.specific
            shares = np.divide(common, total, out=np.full(len(total), np.nan), where=total > 0)
            overall = common.sum() / total.sum() if total.any() else np.nan
            for level, share in [*zip(labels.values(), shares, strict=True), (None, overall)]:
                rows.append((name, "share_explained", level, None, share, None, False))
    return pl.DataFrame(rows, PARAMETERS, orient="row").fill_nan(None)


def plain_parameters(variances: pl.DataFrame) -> pl.DataFrame:
    """Return the same table from the columns `term`, `variance` and `se` of a model without structures."""
    rows = [
        (term, "variance", None, None, variance, se, variance == 0)
        for term, variance, se in variances.select("term", "variance", "se").rows()
    ]
    return pl.DataFrame(rows, PARAMETERS, orient="row").fill_nan(None)


def can_be_tested(fit: Fit, notes: list[Note]) -> bool:
    if is_too_large := fit.model.design.rank > MAX_EFFECTS_TESTED:
        notes.append(info("no_wald_tests", f"No Wald tests with over {MAX_EFFECTS_TESTED:,} fixed effects."))
    return not is_too_large


def wald_tests(formula: Formula, fit: Fit, notes: list[Note]) -> pl.DataFrame:
    """Test each fixed term after those before it."""
    if not (formula.fixed and can_be_tested(fit, notes)):
        return pl.DataFrame()
    tests = sequential_tests(fit)[int(formula.has_intercept) :]
    rows = [
        (spell(term), test.df, test.denominator_df, test.f_value, test.p_value)
        for term, test in zip(formula.fixed, tests, strict=True)
    ]
    return pl.DataFrame(rows, TESTS, orient="row").fill_nan(None).with_row_index("position", 1)


def field_residuals(fitted: StructuredFit, trait: str = "") -> pl.DataFrame:
    """Return the errors of the plots that have a position, if the model has a field trend."""
    if fitted.parts is None:
        return pl.DataFrame()
    fit = fitted.fit
    trend = fit.values(record_effects(fit.model, len(fit.model.random) - 1))
    rows = fitted.rows.select(pl.col("trial", "accession").cast(pl.String), "plot_id", "row", "col")
    rows = rows.with_columns(part=fitted.parts + 1, trend=trend, residual=trend + fit.residuals)
    return rows.filter(fitted.is_of(trait) & (fitted.parts >= 0))


def record_variances(fitted: StructuredFit, index: int) -> Floats:
    """Return each record's variance from a random term or, with the index after the last, the residual."""
    engine, covariance = fitted.fit.model, fitted.fit.covariance(index)
    if index == len(engine.random):
        components = engine.residual.components
        return covariance.diagonal()[np.zeros(len(engine.y), np.int64) if components is None else components]
    term = engine.random[index]
    if term.components is None:
        variances = (term.weights * (covariance @ term.weights)).sum(axis=0)
    else:
        variances = covariance.diagonal()[term.components] * (term.levels >= 0)
    return np.asarray(variances * term.kernel.diagonal[term.levels])


def mean_variances(fitted: StructuredFit, trait: str) -> dict[str, tuple[float, float]]:
    """Return each term's variance, averaged over a trait's plots.

    The residual includes any field trend and known variances. A single parameter has a standard error.
    """
    fit, is_chosen, found = fitted.fit, fitted.is_of(trait), dict[str, tuple[float, float]]()
    for index, term in enumerate(fitted.all_terms):
        if term.structure is None:
            continue
        is_in = is_chosen & (
            fit.model.random[index].levels >= 0 if index < len(fitted.formula.all_random) else True
        )
        variance = float(record_variances(fitted, index)[is_in].mean()) if is_in.any() else 0.0
        levels = (
            range(term.structure.size) if term.components is None else np.unique(term.components[is_chosen])
        )
        used = [e for e in fit.estimates if (e.term, e.kind) == (index, "variance") and e.first in levels]
        se = used[0].se * variance / used[0].value if len(used) == 1 and variance else np.nan
        name = fitted.term_name(index) if index < len(fitted.formula.all_random) else RESIDUAL
        found[name] = (found[name][0] + variance, np.nan) if name in found else (variance, se)
    if (known := fit.model.residual.known) is not None:
        estimated, se = found.get(RESIDUAL, (0.0, np.nan))
        found[RESIDUAL] = estimated + float(known.mean()), se
    return found
