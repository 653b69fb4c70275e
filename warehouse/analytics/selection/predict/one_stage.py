"""Predicts from the plots in one stage: with --formula, --residual, --together or --by-location."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.inputs import Inputs
from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes
from warehouse.analytics.selection.predict.relatives import EngineEstimates, Relatives
from warehouse.analytics.selection.predict.training import PlotFit, Trained
from warehouse.analytics.shared.trials import blup_model, model, plot_data
from warehouse.analytics.shared.trials.formula import Formula, Random, Response, spell
from warehouse.analytics.shared.trials.residual import Errors
from warehouse.analytics.shared.trials.structured import blups, data
from warehouse.analytics.shared.trials.structured.fit import StructuredFit, fit_records
from warehouse.analytics.shared.trials.structured.results import mean_variances, variance_parameters
from warehouse.analytics.shared.trials.structured.terms import RESIDUAL, labelled_levels, places_in
from warehouse.errors import DataError, count
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info

LOCATION = model.term_of("location")
MIN_PLOTS_FOR_VARIANCE = 30  # in every trial, for each to have an error variance of its own


@dataclass(frozen=True)
class PlotModel:
    records: pl.DataFrame
    formula: Formula
    errors: Errors
    is_given: bool  # if not, terms that the records cannot separate are dropped


@dataclass(frozen=True)
class PlotModels(Relatives):
    plot_model: PlotModel | None = None  # of the present trait
    # A model of several traits is fitted once, and once for each fold, and then serves them all.
    fits: dict[LeftOut | None, tuple[StructuredFit, list[Note]]] = field(default_factory=dict)

    def for_trait(self, inputs: Inputs, notes: list[Note]) -> Self:
        chosen = super().for_trait(inputs, notes)
        found = _plot_model(inputs, notes)
        return replace(chosen, plot_model=found, fits=self.fits if found.formula.has_several_traits else {})

    def _fit(self, left_out: LeftOut | None) -> tuple[StructuredFit, list[Note]]:
        given = self.plot_model
        assert given
        records, notes = given.records, list[Note]()
        if left_out:
            texts = records.cast({"trial": pl.String, "accession": pl.String})
            records = plot_data.numbered(texts.filter(left_out.is_kept))
        fitted = fit_records(
            records, given.formula, given.errors, notes, self.related, is_given=given.is_given
        )
        return fitted, notes

    def train(
        self,
        phenotypes: Phenotypes,
        notes: list[Note],
        left_out: LeftOut | None = None,
        whole: tuple[float, float] | None = None,
    ) -> Trained:
        """The rows of the result have the values that predictions are compared with."""
        fitted, fit_notes = self.fits.get(left_out) or self._fit(left_out)
        if fitted.formula.has_several_traits:
            self.fits[left_out] = fitted, fit_notes
        trait, names, kind = phenotypes.trait, self.accessions["accession"], next(iter(self.related))
        terms, with_dominance = (blups.genetic_terms(fitted, trait, names, k) for k in ([kind], [kind, "D"]))
        if not terms.levels or not fitted.is_of(trait).any():
            problem = f"These plots cannot separate the breeding values of {trait} from other effects."
            raise DataError(problem, fix="Load more relatives, or use `warehouse run blup`.")
        notes += [*fit_notes, info("model", f"Model: {fitted.formula}; residual: {fitted.errors}")]
        gebv = _estimates(self.base_shares, terms)
        has_dominance = len(with_dominance.levels) > len(terms.levels)
        total = _estimates(self.base_shares, with_dominance) if has_dominance else None
        with_trait = fitted.rows.filter(fitted.is_of(trait))["accession"].unique().cast(pl.String).to_frame()
        rows = self.placed(phenotypes.rows.join(with_trait, "accession", "semi"))

        def mean() -> float:
            values = blups.predict_blups(fitted, trait, ()).values
            return float((values["adjusted_mean"] - values["blup"]).to_numpy().mean() + (total or gebv).base)

        def all_effects() -> Floats:
            levels = blups.genetic_terms(fitted, trait, pl.Series(self.additive.accessions), [kind])
            return fitted.fit.values(levels.functions())

        components = blups.variance_components(terms).filter(pl.col("term") != "accession")
        additive = sum(map(terms.scale, terms.levels))
        return Trained(
            rows=rows.with_columns(weight=pl.lit(None, pl.Float64)),
            is_weighted=False,
            genetic_variance=additive,
            residual_variance=mean_variances(fitted, trait)[RESIDUAL][0],
            dominance_variance=sum(map(terms.scale, with_dominance.levels)) - additive if total else None,
            mean=mean,
            gebv=gebv,
            total=total,
            coefficients=all_effects,
            plot_fit=PlotFit(
                formula=str(fitted.formula),
                residual=str(fitted.errors),
                seen=fitted.rows["accession"].unique().cast(pl.String),
                other_variance=float(components["variance"].sum()),
                tables=lambda: {
                    "prediction_parameters": variance_parameters(fitted),
                    "environment_breeding_values": pl.concat(
                        [*_by_environment(self.base_shares, terms)] or [pl.DataFrame()]
                    ),
                },
            ),
        )


def _estimates(
    base_shares: Floats, terms: blups.GeneticTerms, weights: dict[int, Floats] | None = None
) -> EngineEstimates:
    """`weights` replace some terms' means over their environments."""
    fit, parts = terms.fitted.fit, []
    for index, levels in terms.levels.items():
        row = (weights or {}).get(index, terms.fitted.mean_weights(index, terms.trait))
        parts.append((float(row @ fit.covariance(index) @ row), fit.model.random[index].kernel, levels))
    return EngineEstimates(base_shares, fit, terms.functions(weights), parts)


def _by_environment(base_shares: Floats, terms: blups.GeneticTerms) -> Iterator[pl.DataFrame]:
    """Yield the breeding values in each level of the factors that the terms have a structure over."""
    fitted, random = terms.fitted, terms.fitted.fit.model.random
    factors = {i: data.without_trait(fitted.formula.all_random[i].over) for i in terms.levels}
    factors = {i: factor for i, factor in factors.items() if factor and random[i].components is not None}
    records = np.flatnonzero(fitted.is_of(terms.trait))
    places = places_in(terms.accessions, fitted.rows["accession"][records])
    for factor in dict.fromkeys(factors.values()):
        environments, names = labelled_levels(fitted.rows[records], factor)
        for level, name in enumerate(names):
            is_there = environments == level
            record = records[is_there.argmax()]
            weights = {i: random[i].weights[:, record] for i in factors if factors[i] == factor}
            values = _estimates(base_shares, terms, weights).table().drop("prior")
            yield values.with_columns(
                accession=terms.accessions,
                factor=pl.lit(spell(factor)),
                environment=pl.lit(name),
                n_plots=np.bincount(places[is_there], minlength=len(values)),
            )


def _plot_model(inputs: Inputs, notes: list[Note]) -> PlotModel:
    """Use the plots of the accessions that are predicted."""
    plots = inputs.plots
    assert plots
    is_chosen = pl.col("accession").is_in(inputs.accessions)
    if n_left_out := plots.plots.filter(~is_chosen).height:
        text = f"Left out {count(n_left_out, 'plot')} of accessions that are not predicted."
        notes.append(info("plots_left_out", text))
    traits = plots.traits and {name: rows.filter(is_chosen) for name, rows in plots.traits.items()}
    plots = replace(plots, plots=plots.plots.filter(is_chosen), traits=traits)
    records = data.records(inputs.phenotypes.trait, plots, (), notes).with_columns(
        year=plot_data.year_label()
    )
    formula, errors, is_given = plots.formula, plots.errors, inputs.options.formula is not None
    if not (formula and is_given):
        formula = _default_formula(inputs, plots, records, notes)
    sizes = records["trial"].value_counts()["count"].to_numpy()
    if inputs.options.by_location and not errors and sizes.min() >= MIN_PLOTS_FOR_VARIANCE:
        errors = Errors(model.term_of("trial"))
    notes += plot_data.variable_remarks(records, plots.treatments, formula)
    return PlotModel(records, *data.for_each_trait(formula, errors), is_given)


def _default_formula(
    inputs: Inputs, plots: plot_data.Inputs, records: pl.DataFrame, notes: list[Note]
) -> Formula:
    """Return the terms of the design, and those of the relationships."""
    units = records.unique("plot_id", maintain_order=True)
    design = model.design_formula(units, plots.treatments, notes)
    random = [*design.random, *blup_model.accession_interactions(units)]
    if units["accession"].is_unique().all():
        random.remove(model.ACCESSION)
    genetic = [Random(model.ACCESSION, relationship=kind) for kind in inputs.kinds]
    if inputs.options.by_location:
        if (n_locations := records["location"].n_unique()) < 2:
            problem = f"{inputs.phenotypes.trait} was measured at only one location."
            raise DataError(problem, fix="Leave out --by-location.")
        rank = min(2, (n_locations - 1) // 2)  # more factors would have more parameters than covariances
        genetic[0] = replace(genetic[0], over=LOCATION, structure="fa" if rank else "us", rank=rank)
    responses = plots.formula.responses if plots.formula else (Response(),)
    return Formula(design.fixed, tuple(random), responses=responses, structured=tuple(genetic))
