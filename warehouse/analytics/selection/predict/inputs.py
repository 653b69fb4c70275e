"""The options of `predict`, and the data that it reads."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.phenotypes import Phenotypes, read_phenotypes
from warehouse.analytics.selection.predict.training import check_trainable
from warehouse.analytics.shared import common, relationships
from warehouse.analytics.shared.genotypes.panel import genotyped
from warehouse.analytics.shared.relationships import KINDS, Sources
from warehouse.analytics.shared.trials import plot_data
from warehouse.analytics.shared.trials.formula import Formula
from warehouse.analytics.shared.trials.residual import ResidualOption, parse_residual
from warehouse.analytics.shared.trials.structured import data
from warehouse.analytics.shared.values import ValueOptions
from warehouse.errors import DataError, UsageError
from warehouse.notes import Note
from warehouse.schema.analysis import Between, Reader


@dataclass(frozen=True, kw_only=True)
class Options(relationships.ChoiceOptions, ValueOptions, common.CommonOptions):
    formula: Annotated[
        str | None,
        'Fit the plots in one stage with this model, such as "y ~ trial + fa(location|G(accession), 2)".',
    ] = None
    residual: ResidualOption = None
    weighted: Annotated[
        bool, "Weight values by their precision, and keep the residual above their error, where it is known."
    ] = True
    folds: Annotated[int, "Folds of the cross-validation over accessions; 0 for none.", Between(0, 100)] = 5
    leave_trial_out: Annotated[bool, "Also predict each trial from all the others."] = False
    seed: Annotated[int, "Random seed for assigning accessions to folds.", Between(0)] = 1

    @property
    def is_one_stage(self) -> bool:
        return self.formula is not None or self.residual is not None


@dataclass(frozen=True)
class Inputs:
    relationship: str  # as in --relationship
    sources: Sources
    accessions: list[str]  # to predict
    phenotypes: Phenotypes
    recorded: list[str]  # the accessions with phenotypes, which may be used for training
    plots: plot_data.Inputs | None  # for a fit in one stage
    notes: list[Note]

    @property
    def kind(self) -> str:
        return KINDS[self.relationship]


def with_places(names: list[str]) -> pl.DataFrame:
    return pl.DataFrame({"accession": names, "place": np.arange(len(names))})


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    _check_options(options)
    notes: list[Note] = []
    formula = plot_data.given_formula(options.formula, trait, allows_structures=True)
    relationship, sources = _read_relationships(options, formula, read)
    plots = _read_plots(options, trait, formula, read) if options.is_one_stage else None
    phenotypes = read_phenotypes(
        options,
        trait,
        read,
        notes,
        weighted=options.weighted,
        by_accession=options.folds > 0 and not plots,
        by_trial=options.leave_trial_out,
    )
    if plots and phenotypes.transform:
        raise DataError(
            f"The stored estimates of {trait} are on the {phenotypes.transform} scale, so they cannot "
            "validate a fit to the untransformed plots.",
            fix="Leave out --formula and --residual, or name untransformed BLUPs with --blup-name.",
        )
    values, names = phenotypes.rows, sources.accessions(KINDS[relationship])
    if relationship != "markers":  # an accession that nothing relates still has its records
        relationships.check_names_match(KINDS[relationship], values["accession"].to_list(), names)
        tables = [values, *((plots.traits or {trait: plots.plots}).values() if plots else ())]
        names = sorted(set(names).union(*(rows["accession"] for rows in tables)))
    chosen = pl.DataFrame({"accession": names}, {"accession": pl.String})
    chosen = common.chosen_accessions(chosen, options.accessions, notes)
    if options.accessions:
        values = values.filter(pl.col("accession").is_in(options.accessions))
    if relationship == "markers":
        assert sources.genotypes
        values = genotyped(values, sources.genotypes, trait, notes)
    check_trainable(trait, values)
    recorded = chosen.join(phenotypes.views["plot_values"], "accession", "semi")["accession"].to_list()
    return Inputs(relationship, sources, chosen["accession"].to_list(), phenotypes, recorded, plots, notes)


def _check_options(options: Options) -> None:
    if options.folds == 1:
        raise UsageError("One fold leaves nothing to train on.", fix="Give --folds 2 or more, or 0 for none.")
    if options.leave_trial_out and options.environment is not None:
        raise UsageError("--leave-trial-out needs all trials.", fix="Leave out --environment.")
    if options.is_one_stage and (options.environment is not None or not options.weighted):
        problem = "--formula and --residual fit all the plots, with the errors that they describe."
        raise UsageError(problem, fix="Leave out --environment and --no-weighted.")


def _read_relationships(options: Options, formula: Formula | None, read: Reader) -> tuple[str, Sources]:
    """Try the markers first, so that a prediction from markers depends on no other dataset or pedigree."""
    if formula:
        return _relationship_of(formula, options), relationships.read_sources(
            formula.relationships, options, read
        )
    relationship = options.relationship or "markers"
    try:
        return relationship, relationships.read_sources([KINDS[relationship]], options, read)
    except DataError:
        if options.relationship or not relationships.has_only_pedigree(options, read):
            raise
    return "pedigree", relationships.read_sources(["A"], options, read)


def _relationship_of(formula: Formula, options: Options) -> str:
    found = [name for name, kind in KINDS.items() if kind in formula.relationships]
    if len(found) != 1:
        raise UsageError(
            "The formula needs one kind of additive relationship, whose terms are the breeding value.",
            fix="Use A(accession), G(accession) or H(accession), as in y ~ trial + (1|A(accession)).",
        )
    if options.relationship not in (None, found[0]):
        problem = (
            f"The formula has {KINDS[found[0]]}(accession), but --relationship is {options.relationship}."
        )
        raise UsageError(problem, fix="Leave out --relationship.")
    return found[0]


def _read_plots(options: Options, trait: str, formula: Formula | None, read: Reader) -> plot_data.Inputs:
    """The variables of cohorts are not offered: they would take the genetic gain out of the values."""
    errors = parse_residual(options.residual)
    if formula and any(response.transform for response in formula.responses):
        problem = "predict gives values in the trait's units, so it cannot transform the trait."
        raise UsageError(problem, fix="`warehouse run blup` fits this formula.")
    if formula and formula.has_several_traits:
        return data.read_traits(trait, formula, errors, read, (), ())
    data.check_one_trait(formula, errors)
    return plot_data.read_plots(trait, formula, read, errors=errors)
