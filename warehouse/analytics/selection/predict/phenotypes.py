"""A trait's values for prediction, and the same values computed again from a part of its plots."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import blup_fit
from warehouse.analytics.shared.trials.formula import parse_formula
from warehouse.analytics.shared.trials.plot_data import (
    VALUE,
    Inputs,
    read_plots,
    usable_plots,
    varying_treatments,
)
from warehouse.analytics.shared.trials.residual import parse_residual
from warehouse.analytics.shared.trials.scale import transform_of
from warehouse.analytics.shared.trials.structured.data import transformed
from warehouse.analytics.shared.values import MIN_REPEATS, ValueOptions, read_values
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.mixed.gblup import indicators, variance_beyond_errors

FROM_BLUPS = ("deregressed", "blup")


@dataclass(frozen=True)
class LeftOut:
    """The records that a fold tests: those of some accessions, or of one trial."""

    accessions: Sequence[str] = ()
    trial: str | None = None

    @property
    def is_kept(self) -> pl.Expr:
        return (
            ~pl.col("accession").is_in(self.accessions)
            if self.trial is None
            else pl.col("trial") != self.trial
        )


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

    def errors(self, rows: pl.DataFrame) -> Floats | None:
        """Return the error variances, or None if they are unknown or include differences between trials."""
        is_across = self.options.environment is None and self.views["plot_values"]["trial"].n_unique() > 1
        errors: Floats = rows["error_variance"].to_numpy()
        return errors if (errors > 0).all() and not (is_across and self.options.phenotype == "mean") else None

    def heritability(self, rows: pl.DataFrame) -> float | None:
        """Return the share of the variance of some of `rows` that is genetic, if their errors are known."""
        if self.options.phenotype == "blup" and "blups" in self.views:
            return float(self.views["blups"].join(rows, "accession", "semi")["reliability"].mean())
        y, errors = rows["value"].to_numpy(), self.errors(rows)
        if errors is None:
            return None
        if self.options.phenotype == "blup":
            return float(y.var() / (y.var() + errors.mean()))
        return _heritability(y, errors, group_codes(rows))

    def without(self, left_out: LeftOut) -> pl.DataFrame:
        """Return the values from the other records.

        Without a trial, BLUEs are refitted by the default model. Without some accessions they need no
        refit, because accessions are fixed.
        """
        is_kept, views = left_out.is_kept, self.views
        if "blues" in views and left_out.trial is not None:
            from warehouse.analytics.shared.trials.blue_model import estimate

            assert self.plots
            others = dataclasses.replace(self.plots, plots=self.plots.plots.filter(is_kept))
            found = estimate(usable_plots(self.trait, others, (), []), None, others.treatments)
            summary = pl.DataFrame({"mean_difference_variance": [found.mean_difference_variance]})
            fitted = {"blues": found.rows, "blue_summary": summary.fill_nan(None)}
            across = pl.lit(None, pl.String)
            views = views | {view: rows.with_columns(environment=across) for view, rows in fitted.items()}
        return self._values_of(is_kept, views)

    def of_trial(self, trial: str) -> tuple[pl.DataFrame, float | None]:
        """Return `accession` and `value` from one trial alone, and their heritability, if known."""
        assert self.plots
        alone = dataclasses.replace(self.plots, plots=self.plots.plots.filter(trial=trial))
        alone = _with_default_model(self.trait, alone)
        plots = alone.plots
        means = plots.group_by("accession").agg(value=pl.mean(VALUE))
        if len(plots) - len(means) < MIN_REPEATS:
            return means, None
        try:
            blups = _blups(self.trait, alone)
        except DataError:
            return means, None
        if not blups["reliability"].to_numpy().all():
            return means, 0.0
        heritability = _heritability(
            blups["deregressed"].to_numpy(), blups["error_variance"].to_numpy(), None
        )
        return blups.select("accession", value="deregressed"), heritability

    def _values_of(self, is_kept: pl.Expr, views: dict[str, Any]) -> pl.DataFrame:
        def read(wanted: Read) -> Any:
            if wanted.view == "blups":
                assert self.plots
                kept = self.plots.plots.filter(is_kept)
                return _blups(self.trait, dataclasses.replace(self.plots, plots=kept))
            rows = views[wanted.view]
            return rows.filter(is_kept) if is_kept.meta.root_names()[0] in rows.columns else rows

        return read_values(self.options, self.trait, read, []).rows


def read_phenotypes(
    options: ValueOptions,
    trait: str,
    read: Reader,
    notes: list[Note],
    *,
    weighted: bool,
    by_accession: bool,
    by_trial: bool,
) -> Phenotypes:
    """Read a trait's values, and also its plots if the folds (`by_accession`, `by_trial`) need them."""
    views: dict[str, Any] = {}
    values = read_values(options, trait, lambda wanted: views.setdefault(wanted.view, read(wanted)), notes)
    options = dataclasses.replace(options, phenotype=values.kind)  # type: ignore[arg-type]
    plots = None
    transform = transform_of(trait, views["blue_summary"]["formula"]) if "blue_summary" in views else None
    if "blups" in views:
        summary = read(Read("blup_summary", trait=trait, name=options.blup_name)).row(0, named=True)
        transform = transform_of(trait, [summary["formula"]])
        if by_accession or by_trial:
            plots = _plots_of_blups(trait, summary, views["blups"], read)
    elif options.blup_name != "default":
        raise DataError(f"{trait} is not predicted from stored BLUPs.", fix="Leave out --blup-name.")
    elif by_trial and values.kind not in (*FROM_BLUPS, "value"):
        plots = read_plots(trait, None, read)
        if transform:
            plots = dataclasses.replace(plots, plots=transformed(trait, plots.plots, transform, []))
    # BLUPs are shrunk by their precision already.
    return Phenotypes(
        trait, options, values.rows, views, plots, weighted and values.kind != "blup", transform
    )


def _plots_of_blups(trait: str, summary: dict[str, Any], blups: pl.DataFrame, read: Reader) -> Inputs:
    """Return the plots behind stored BLUPs, with their formula unless the fit was two-stage or spatial."""
    components = read(Read("variance_components", trait=trait, name=summary["name"]))
    is_staged = components.filter(term="residual")["n_levels"].item() != summary["n_plots"]
    formula = None if is_staged or "trend(" in summary["formula"] else parse_formula(summary["formula"])
    inputs = blup_fit.read_inputs(trait, formula, read, errors=parse_residual(summary["residual"]))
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
    transform = transform_of(trait, [str(inputs.formula)]) if inputs.formula else None
    plots = transformed(trait, inputs.plots, transform, []) if transform else inputs.plots
    return dataclasses.replace(inputs, plots=plots, formula=None, errors=None, traits=None, sources=None)
