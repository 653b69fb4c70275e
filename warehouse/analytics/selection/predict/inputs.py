"""The data that `predict` reads for a trait."""

from dataclasses import dataclass

import polars as pl

from warehouse.analytics.selection.predict.options import Options, check_options
from warehouse.analytics.selection.predict.phenotypes import Phenotypes, read_phenotypes
from warehouse.analytics.selection.predict.track_record import Earlier, read_earlier
from warehouse.analytics.selection.predict.training import check_trainable
from warehouse.analytics.shared import common, relationships
from warehouse.analytics.shared.genotypes.panel import genotyped
from warehouse.analytics.shared.pedigrees import read_pedigrees
from warehouse.analytics.shared.relationships import KINDS, Sources
from warehouse.analytics.shared.traits import one_per_accession, read_variable
from warehouse.analytics.shared.trials import plot_data
from warehouse.analytics.shared.trials.formula import Formula, Response, parse_formula
from warehouse.analytics.shared.trials.residual import parse_residual
from warehouse.analytics.shared.trials.structured import data
from warehouse.errors import DataError, UsageError
from warehouse.notes import Note
from warehouse.schema.analysis import Read, Reader

TABLE = "table of values"  # the trial of values that were loaded without one


@dataclass(frozen=True)
class Inputs:
    options: Options
    relationship: str  # as in --relationship
    kinds: tuple[str, ...]  # of all the model's relationships, the additive one first
    sources: Sources
    accessions: list[str]  # to predict
    phenotypes: Phenotypes
    recorded: list[str]  # the accessions with phenotypes, which may be used for training
    plots: plot_data.Inputs | None  # for a fit in one stage
    families: pl.DataFrame | None  # accession and family, if families are to be left out
    earlier: Earlier
    notes: list[Note]

    @property
    def kind(self) -> str:
        return self.kinds[0]


def traits_of(options: Options, read: Reader) -> list[str]:
    check_options(options)
    return data.traits_to_fit(_formula_text(options), options.trait, read)


def _formula_text(options: Options) -> str | None:
    """--together is a formula that has only its left side yet."""
    if not options.together:
        return options.formula
    return str(Formula((), (), responses=tuple(map(Response, options.together))))


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    check_options(options)
    notes: list[Note] = []
    formula = plot_data.given_formula(_formula_text(options), trait, allows_structures=True)
    relationship = _relationship_of(formula, options) if formula and options.formula else options.relationship
    further = formula.relationships if formula and options.formula else ["D"] if options.dominance else []
    if relationship:
        sources = relationships.read_sources([KINDS[relationship], *further], options, read)
    else:
        sources = relationships.read_loaded(options, read, needs_genotypes=options.dominance)
    plots = _read_plots(options, trait, formula, read) if options.is_one_stage else None
    phenotypes = read_phenotypes(options, trait, read, notes, plots)
    values = phenotypes.rows
    of_traits = [rows["accession"] for rows in plots.traits.values()] if plots and plots.traits else []
    recorded = pl.concat([phenotypes.views["plot_values"]["accession"], *of_traits]).unique().sort()
    relationship = relationship or sources.best_relationship(recorded.to_list(), options.accessions, notes)
    kind = KINDS[relationship]
    names = sources.accessions(kind)
    if relationship != "markers":  # an accession that nothing relates still has its records
        relationships.check_names_match(kind, values["accession"].to_list(), names)
        names = sorted(set(names).union(recorded if plots else values["accession"]))
    chosen = pl.DataFrame({"accession": names}, {"accession": pl.String})
    chosen = common.chosen_accessions(chosen, options.accessions, notes)
    if options.accessions:
        values = values.filter(pl.col("accession").is_in(options.accessions))
    if relationship == "markers":
        assert sources.genotypes
        values = genotyped(values, sources.genotypes, trait, notes)
    check_trainable(trait, values)
    return Inputs(
        options=options,
        relationship=relationship,
        kinds=tuple(dict.fromkeys([kind, *further])),
        sources=sources,
        accessions=chosen["accession"].to_list(),
        phenotypes=phenotypes,
        recorded=recorded.filter(recorded.is_in(chosen["accession"].implode())).to_list(),
        plots=plots,
        families=_read_families(read) if options.leave_family_out else None,
        earlier=read_earlier(trait, options.name, read),
        notes=notes,
    )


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

    def read_tables_as_plots(wanted: Read) -> pl.DataFrame:
        rows: pl.DataFrame = read(wanted)
        if wanted.view != "plot_values" or wanted.trait is None or rows["trial"].count():
            return rows
        plot_id = pl.col("accession").hash().reinterpret(signed=True)
        return one_per_accession(rows).with_columns(trial=pl.lit(TABLE), plot_id=plot_id)

    errors = parse_residual(options.residual)
    if formula and formula.has_several_traits:
        reader = read_tables_as_plots if options.together else read
        return data.read_traits(trait, formula, errors, reader, ())
    data.check_one_trait(formula, errors)
    if options.by_location:  # plots without a location are then left out, with a warning
        formula = parse_formula("y ~ location")
    return plot_data.read_plots(trait, formula, read, errors=errors)


def _read_families(read: Reader) -> pl.DataFrame:
    """A family is the offspring of the same recorded parents or, without a pedigree, a value of `family`."""
    if parents := read_pedigrees(read).parents:
        names = [" × ".join(sorted(pair)) + (" × ?" if len(pair) == 1 else "") for pair in parents.values()]
        return pl.DataFrame({"accession": list(parents), "family": names})
    try:
        rows = read_variable("family", read)[1]
    except DataError:
        fix = "Load a pedigree, or a column named family."
        raise DataError("No families are recorded, so none can be left out.", fix=fix) from None
    return rows.drop_nulls("value").group_by("accession").agg(family=pl.col("value").cast(pl.String).min())
