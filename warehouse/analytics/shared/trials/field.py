"""Turns one trial's plots into a model with a field trend, and that into means."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials.layout import Layout, find_layout
from warehouse.analytics.shared.trials.model import WITHIN_TRIAL, level_codes, same_groups
from warehouse.analytics.shared.trials.plot_data import VALUE, few_repeats_warning
from warehouse.errors import count
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.mixed import dense_reml
from warehouse.stats.mixed.dense_reml import Model, indicators
from warehouse.stats.trials.spatial import SpatialFit, fit_spatial


@dataclass(frozen=True)
class Field:
    """One trial, fitted. Arrays by plot are in the order of `plots`."""

    plots: pl.DataFrame
    layout: Layout
    fit: SpatialFit
    formula: str
    notes: list[Note]  # they do not name the trial

    @property
    def design_effects(self) -> Floats:
        """The sum of each plot's replicate, block, row and column effects."""
        return sum(self.fit.prediction.parts[: len(self.fit.flat.ratios)], np.zeros(len(self.plots)))

    @property
    def corrected(self) -> Floats:
        return self.fit.model.y - self.fit.trend - self.design_effects


def fit_field(plots: pl.DataFrame, treatments: Sequence[str] = ()) -> Field:
    """Fit one trial's plots, as `read_plots` gives them. A DataError's message calls the trial "it"."""
    layout = find_layout(plots)
    notes = []
    if layout.split_by:
        unit = "block" if "block" in layout.split_by else "replicate"
        text = f"Rows and columns restart in each {unit}, so each has a separate trend."
        notes.append(info("trend_per_part", text))
    if unplaced := int((layout.part < 0).sum()):
        text = f"No trend for {count(unplaced, 'plot')} whose position is missing or shared."
        notes.append(warning("plots_without_position", text))
    model, terms = design_model(plots, treatments, layout)
    if not model.is_replicated:
        text = "No accession is repeated, so there is no heritability or standard error."
        notes.append(info("unreplicated", text))
    else:
        notes += few_repeats_warning(plots)
    fit = fit_spatial(model, layout.row, layout.col, layout.part)
    by = f", by = {':'.join(layout.split_by)}" if layout.split_by else ""
    return Field(plots, layout, fit, "y ~ " + " + ".join([*terms, f"trend(row, col{by})"]), notes)


def field_means(field: Field) -> tuple[pl.DataFrame, dense_reml.Means | None]:
    """Return accession, blue, se, weight and n_plots, and the means with their covariance if it is known.

    Accessions are fixed, at the variances of the fit in which they are random. Without replication the
    means are the corrected values, and `se` and `weight` are null.
    """
    model = field.fit.model
    if not model.is_replicated:
        unknown = pl.lit(None, pl.Float64)
        values = dense_reml.group_means(field.corrected, model.accession)
        return _accessions(field).with_columns(blue=values, se=unknown, weight=unknown), None
    means = dense_reml.fixed_means(model, field.fit.variances)
    rows = _accessions(field).with_columns(blue=means.values, se=means.se, weight=means.weights)
    return rows, means


def _accessions(field: Field) -> pl.DataFrame:
    counted = field.plots.group_by("accession").agg(n_plots=pl.len())
    return counted.sort("accession").cast({"accession": pl.String})


def design_model(
    plots: pl.DataFrame, treatments: Sequence[str], layout: Layout | None
) -> tuple[Model, list[str]]:
    """Return one trial's model without a trend, and the names of its terms. Inseparable terms are dropped."""
    accession = level_codes(plots, ["accession"])
    fixed, term_names = np.ones((len(plots), 1)), []
    for name in treatments:
        levels = indicators(level_codes(plots, [name]))
        width = fixed.shape[1]
        for contrast in (levels[:, 1:] - levels[:, :1]).T:  # so the mean weighs all levels alike
            if np.linalg.matrix_rank(wider := np.column_stack([fixed, contrast])) > fixed.shape[1]:
                fixed = wider
        if fixed.shape[1] > width:
            term_names.append(name)
    groupings = [np.zeros(len(plots), np.int64), np.arange(len(plots)), accession]
    terms = []
    for name in (name for name in WITHIN_TRIAL if plots[name].count()):
        names = {"rep": [], "block": ["rep"]}.get(name, layout.split_by if layout else [])
        names = [*(outer for outer in names if plots[outer].n_unique() > 1), name]
        has_level = plots[name].is_not_null().to_numpy()
        if layout and name in ("row", "col"):
            has_level = has_level & (layout.part >= 0)
        levels_used = np.unique(level_codes(plots, names)[has_level], return_inverse=True)[1]
        if len(levels_used) and not any(
            same_groups(levels_used, other[has_level] + 1) for other in groupings
        ):
            codes = np.full(len(plots), -1)
            codes[has_level] = levels_used
            dense_reml.check_width(int(levels_used.max()))
            groupings.append(codes)
            terms.append(indicators(codes))
            term_names.append(f"(1|{':'.join(names)})")
    model = Model(plots[VALUE].to_numpy(), fixed, accession, terms)
    n_fixed = len(term_names) - len(terms)
    return model, [
        *term_names[:n_fixed],
        *(["(1|accession)"] if model.is_replicated else []),
        *term_names[n_fixed:],
    ]
