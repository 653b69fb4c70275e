"""Predicts from the plots in one stage, with the model of --formula and --residual."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes
from warehouse.analytics.selection.predict.relatives import Deviations, centred_diagonal
from warehouse.analytics.selection.predict.training import Predictor, Trained
from warehouse.analytics.shared.relationships import Related, Sources, build_relationship
from warehouse.analytics.shared.trials import blup_model, model, plot_data
from warehouse.analytics.shared.trials.formula import Formula, Random
from warehouse.analytics.shared.trials.residual import Errors
from warehouse.analytics.shared.trials.structured import blups, data
from warehouse.analytics.shared.trials.structured.fit import StructuredFit, fit_records
from warehouse.analytics.shared.trials.structured.results import mean_variances
from warehouse.analytics.shared.trials.structured.terms import RESIDUAL
from warehouse.errors import count
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note, info


@dataclass(frozen=True)
class PlotModel(Predictor):
    """`accessions` are the first levels of every relationship."""

    kind: str  # of the relationship whose terms are the breeding value
    related: Mapping[str, Related]
    records: pl.DataFrame
    formula: Formula
    errors: Errors
    is_given: bool  # if not, terms that the records cannot separate are dropped

    def train(
        self, phenotypes: Phenotypes, notes: list[Note], left_out: LeftOut | None = None
    ) -> "TrainedOnPlots":
        records = self.records
        if left_out:
            records = plot_data.numbered(
                records.cast({"trial": pl.String, "accession": pl.String}).filter(left_out.is_kept)
            )
        fitted = fit_records(records, self.formula, self.errors, notes, self.related, is_given=self.is_given)
        trait = phenotypes.trait
        terms = blups.genetic_terms(fitted, trait, self.accessions["accession"], [self.kind])
        with_trait = records.filter(fitted.is_of(trait))["accession"].unique().cast(pl.String).to_frame()
        rows = self.placed(phenotypes.rows.join(with_trait, "accession", "semi"))
        return TrainedOnPlots(
            rows=rows.with_columns(weight=pl.lit(None, pl.Float64)),
            is_weighted=False,
            genetic_variance=sum(map(terms.scale, terms.levels)),
            residual_variance=mean_variances(fitted, trait)[RESIDUAL][0],
            fitted=fitted,
            terms=terms,
            deviations=Deviations(fitted.fit, terms.functions()),
            related=self.related[self.kind],
        )


@dataclass(frozen=True)
class TrainedOnPlots(Trained):
    """`rows` has the values that predictions are compared with. The model was fitted to the plots."""

    fitted: StructuredFit
    terms: blups.GeneticTerms
    deviations: Deviations
    related: Related

    @property
    def seen(self) -> pl.Series:
        return self.fitted.rows["accession"].unique().cast(pl.String)

    @property
    def mean(self) -> float:
        values = blups.predict_blups(self.fitted, self.terms.trait, ()).values
        return float((values["adjusted_mean"] - values["blup"]).to_numpy().mean() + self.deviations.mean)

    @property
    def other_variance(self) -> float:
        components = blups.variance_components(self.terms)
        return float(components.filter(pl.col("term") != "accession")["variance"].sum())

    @property
    def model(self) -> tuple[str, str]:
        return str(self.fitted.formula), str(self.fitted.errors)

    def gebv(self, places: Indices) -> Floats:
        return self.deviations.values[places]

    def predictions(self) -> tuple[Floats, Floats, Floats]:
        prior = self.genetic_variance * centred_diagonal(
            self.related.relationship, len(self.terms.accessions)
        )
        return self.deviations.values, np.minimum(self.deviations.pev, prior), prior


def plot_model(
    trait: str,
    plots: plot_data.Inputs,
    kind: str,
    sources: Sources,
    accessions: pl.DataFrame,
    notes: list[Note],
) -> PlotModel:
    """Use the plots of `accessions`. Without a formula, take the design's terms and add the relationship."""
    names = accessions["accession"].to_list()
    is_chosen = pl.col("accession").is_in(names)
    if n_left_out := plots.plots.filter(~is_chosen).height:
        text = f"Left out {count(n_left_out, 'plot')} of accessions that are not predicted."
        notes.append(info("plots_left_out", text))
    traits = plots.traits and {name: rows.filter(is_chosen) for name, rows in plots.traits.items()}
    plots = dataclasses.replace(plots, plots=plots.plots.filter(is_chosen), traits=traits)
    records, formula = data.records(trait, plots, (), notes), plots.formula
    if formula is None:
        records = records.with_columns(year=plot_data.year_label())
        design = model.default_formula(records, plots.treatments, notes)
        additive = Random(model.ACCESSION, relationship=kind)
        formula = Formula(
            design.fixed,
            (*design.random, *blup_model.accession_interactions(records)),
            structured=(additive,),
        )
    notes += plot_data.variable_remarks(records, plots.treatments, formula)
    related = {each: build_relationship(each, sources, names, notes) for each in formula.relationships}
    formula, errors = data.for_each_trait(formula, plots.errors)
    return PlotModel(accessions, kind, related, records, formula, errors, bool(plots.formula))
