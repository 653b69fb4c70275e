"""A trait's values for prediction, and the same values computed again from a part of its plots."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.error_sources import ErrorSources, read_error_sources
from warehouse.analytics.selection.predict.options import Options
from warehouse.analytics.shared.trials import blup_fit
from warehouse.analytics.shared.trials.formula import parse_formula
from warehouse.analytics.shared.trials.plot_data import (
    VALUE,
    Inputs,
    read_plots,
    usable_plots,
    varying_treatments,
    year_label,
)
from warehouse.analytics.shared.trials.residual import parse_residual
from warehouse.analytics.shared.trials.retesting import with_retested
from warehouse.analytics.shared.trials.scale import transform_of
from warehouse.analytics.shared.trials.structured.data import transformed
from warehouse.analytics.shared.values import MIN_REPEATS, ValueOptions, read_values
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note
from warehouse.schema.analysis import Read, Reader, plots_behind
from warehouse.stats.mixed.gblup import indicators, variance_beyond_errors

FROM_BLUPS = ("deregressed", "blup")
MIN_WEIGHTED_RELIABILITY = 0.02  # below this, a few wild values would decide the predictive ability


@dataclass(frozen=True)
class LeftOut:
    """The records that a fold tests: those of some accessions, of a trial or of a year."""

    column: str
    names: tuple[str, ...]

    @property
    def is_kept(self) -> pl.Expr:
        return ~labels_of(self.column).is_in(self.names).fill_null(False)


def labels_of(column: str) -> pl.Expr:
    return year_label() if column == "year" else pl.col(column)


def group_codes(rows: pl.DataFrame) -> Indices:
    return np.unique(rows["trial_group"].to_numpy(), return_inverse=True)[1]


def within_groups(column: str) -> pl.Expr:
    return pl.col(column) - pl.mean(column).over("trial_group")


@dataclass(frozen=True)
class Phenotypes:
    trait: str
    options: ValueOptions  # its phenotype is never auto
    rows: pl.DataFrame  # as in `Values`
    views: dict[str, Any]  # all that the values were read from
    plots: Inputs | None  # with the formula of the BLUPs, if one model of plots gave the values
    weighted: bool  # whether to weight them by their precision
    transform: str | None  # log or sqrt, if the values are on that scale
    fitted_transform: str | None  # that of the model, which a formula may set
    error_sources: ErrorSources | None = None  # of deregressed BLUPs

    @property
    def kind(self) -> str:
        return self.options.phenotype

    def errors(self, rows: pl.DataFrame) -> Floats | None:
        """Return the error variances, or None if they are unknown or include differences between trials."""
        is_across = self.options.environment is None and self.views["plot_values"]["trial"].n_unique() > 1
        errors: Floats = rows["error_variance"].to_numpy()
        return errors if (errors > 0).all() and not (is_across and self.options.phenotype == "mean") else None

    def heritability(self, rows: pl.DataFrame, if_unknown: float) -> float:
        """Return the share of the variance of some of `rows` that is genetic, from their errors."""
        if self.options.phenotype == "blup" and "blups" in self.views:
            return float(self.views["blups"].join(rows, "accession", "semi")["reliability"].mean())
        y, errors = rows["value"].to_numpy(), self.errors(rows)
        if errors is None:
            return if_unknown
        if self.options.phenotype == "blup":
            return float(y.var() / (y.var() + errors.mean()))
        return _heritability(y, errors, group_codes(rows))

    def without(self, left_out: LeftOut) -> pl.DataFrame:
        """Return the values from the other records.

        Deregressed BLUPs and BLUEs borrow nothing from other accessions, so those need no new fit.
        """
        if left_out.column == "accession" and not (self.kind == "blup" and self.plots):
            return self.rows.filter(left_out.is_kept)
        assert self.plots
        others = dataclasses.replace(self.plots, plots=self.plots.plots.filter(left_out.is_kept))
        return self._from(others, self.views["plot_values"].filter(left_out.is_kept)).rows

    def of_left_out(self, left_out: LeftOut) -> tuple[pl.DataFrame, float | None]:
        """Return `accession`, `value` and `trial_group` from these plots alone, and any heritability."""
        assert self.plots
        alone = dataclasses.replace(self.plots, plots=self.plots.plots.filter(~left_out.is_kept))
        alone = _with_default_model(self.trait, alone)
        # Without a model, only the accessions of one trial can be compared.
        plots = alone.plots.with_columns(trial_group=pl.col("trial").rank("dense").cast(pl.Int64))
        means = plots.group_by("accession", "trial_group").agg(value=pl.mean(VALUE))
        means = means.sort("accession", "trial_group").unique("accession", keep="first")
        if len(plots) - len(means) < MIN_REPEATS:
            return means, None
        try:
            blups = _blups(self.trait, alone)
        except DataError:
            return means, None
        if (blups := blups.drop_nulls("deregressed")).is_empty():
            return means, 0.0
        y, errors = blups["deregressed"].to_numpy(), blups["error_variance"].to_numpy()
        values = blups.select("accession", "trial_group", value="deregressed")
        return values, _heritability(y, errors, group_codes(blups))

    def on_fitted_scale(self) -> "Phenotypes":
        """Return values that a model's predictions can be compared with."""
        if self.transform == self.fitted_transform:
            return self
        assert self.plots
        plots, values = self.plots.plots, self.views["plot_values"]
        if transform := self.fitted_transform:
            plots = transformed(self.trait, plots, transform, [])
            values = values.with_columns(
                pl.col("value").log() if transform == "log" else pl.col("value").sqrt()
            )
        found = self._from(dataclasses.replace(self.plots, plots=plots), values)
        return dataclasses.replace(found, transform=transform)

    def _from(self, plots: Inputs, plot_values: pl.DataFrame) -> "Phenotypes":
        """Compute the same kind of values from other plots. BLUEs come from the default model."""
        views = self.views | {"plot_values": plot_values}
        if "blups" in views:
            views["blups"] = _blups(self.trait, plots)
        elif "blues" in views and self.options.environment is None:
            from warehouse.analytics.shared.trials.blue_model import estimate

            found = estimate(with_retested(usable_plots(self.trait, plots, (), [])), None, plots.treatments)
            summary = pl.DataFrame({"mean_difference_variance": [found.mean_difference_variance]})
            fitted = {"blues": found.rows, "blue_summary": summary.fill_nan(None)}
            across = pl.lit(None, pl.String)
            views |= {view: rows.with_columns(environment=across) for view, rows in fitted.items()}
        rows = read_values(self.options, self.trait, lambda wanted: views[wanted.view], []).rows
        return dataclasses.replace(self, rows=rows, views=views, plots=plots)


def read_phenotypes(
    options: Options, trait: str, read: Reader, notes: list[Note], fitted: Inputs | None
) -> Phenotypes:
    """Read a trait's values, and its plots if values must be computed again. `fitted` is a fit of plots."""
    views: dict[str, Any] = {}
    if options.min_reliability is None:
        # A weighted fit can use any value, and the least reliable are those that the breeder discarded.
        is_weighted = options.weighted and options.phenotype != "blup"
        limit = MIN_WEIGHTED_RELIABILITY if is_weighted else ValueOptions.min_reliability
        options = dataclasses.replace(options, min_reliability=limit)
    values = read_values(options, trait, lambda wanted: views.setdefault(wanted.view, read(wanted)), notes)
    if "blups" in views:
        summary = read(Read("blup_summary", trait=trait, name=options.blup_name))
    elif options.blup_name != "default":
        raise DataError(f"{trait} is not predicted from stored BLUPs.", fix="Leave out --blup-name.")
    else:
        summary = views.get("blue_summary")
    transform = fitted_transform = None if summary is None else summary["transform"].first()
    if fitted:
        fitted_transform = transform_of(trait, fitted.formula)
    is_shrunk, plots = values.kind == "blup", None
    by_accession = (options.folds > 0 or options.leave_family_out) and not fitted
    if fitted_transform != transform:
        plots = blup_fit.read_inputs(trait, None, read)
    elif "blups" in views and (options.plot_schemes or (is_shrunk and by_accession)):
        plots = _plots_of_blups(trait, summary.row(0, named=True), options.blup_name, views["blups"], read)
    elif options.plot_schemes and values.kind not in (*FROM_BLUPS, "value"):
        of_blues = plots_behind("blue", trait, options.blue_name, read) if "blues" in views else read
        plots = read_plots(trait, None, of_blues)
        if transform:
            plots = dataclasses.replace(plots, plots=transformed(trait, plots.plots, transform, []))
    chosen = dataclasses.replace(options, phenotype=values.kind)  # type: ignore[arg-type]
    weighted = options.weighted and not is_shrunk  # BLUPs are shrunk by their precision already
    has_sources = "blups" in views and weighted and not fitted
    sources = read_error_sources(trait, options.blup_name, views["blups"], read) if has_sources else None
    return Phenotypes(
        trait, chosen, values.rows, views, plots, weighted, transform, fitted_transform, sources
    )


def _plots_of_blups(
    trait: str, summary: dict[str, Any], name: str, blups: pl.DataFrame, read: Reader
) -> Inputs:
    """Return the plots behind stored BLUPs, with their formula if it was given and fitted in one stage."""
    components = read(Read("variance_components", trait=trait, name=name))
    is_staged = components.filter(term="residual")["n_levels"].item() != summary["n_plots"]
    if summary.get("is_default") or is_staged or "trend(" in summary["formula"]:
        formula, errors = None, None
    else:
        formula, errors = parse_formula(summary["formula"]), parse_residual(summary["residual"])
    inputs = blup_fit.read_inputs(trait, formula, plots_behind("blup", trait, name, read), errors=errors)
    fitted = inputs.plots.join(blups, "accession", "semi", maintain_order="left")
    if not formula or "is_check" not in formula.names:  # --check may have overridden the marks
        checks = blups.filter("is_check")["accession"].implode()
        fitted = fitted.with_columns(is_check=pl.col("accession").is_in(checks))
    return dataclasses.replace(inputs, plots=fitted)


def _heritability(y: Floats, errors: Floats, groups: Indices | None) -> float:
    """Return the genetic variance divided by the observed variance within groups of trials."""
    fixed = indicators(groups, len(y))
    within = y - (fixed @ y / fixed.sum(axis=1)) @ fixed
    total = within @ within / (len(y) - len(fixed))
    return min(1.0, float(variance_beyond_errors(y, errors, groups) / total)) if total else 0.0


def _blups(trait: str, inputs: Inputs) -> pl.DataFrame:
    """Return the rows of `blups` from a new fit to these plots.

    Plots that cannot separate the terms of the formula get the default model.
    """
    inputs = dataclasses.replace(inputs, treatments=varying_treatments(inputs.plots, inputs.treatments))
    try:
        return blup_fit.fit_blups(trait, inputs)
    except DataError:
        if inputs.formula is None:
            raise
    return blup_fit.fit_blups(trait, _with_default_model(trait, inputs))


def _with_default_model(trait: str, inputs: Inputs) -> Inputs:
    """Drop the formula, but keep the values on its scale."""
    transform = transform_of(trait, inputs.formula)
    plots = transformed(trait, inputs.plots, transform, []) if transform else inputs.plots
    return dataclasses.replace(inputs, plots=plots, formula=None, errors=None, traits=None, sources=None)
