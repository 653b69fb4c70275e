"""Reads the plots of one or several traits, and turns them into the records of a model."""

import dataclasses
from collections.abc import Collection, Sequence

import polars as pl

from warehouse.analytics.shared.traits import chosen_traits
from warehouse.analytics.shared.trials.formula import (
    TRAIT,
    Formula,
    Random,
    Term,
    Variable,
    distinct,
    parse_formula,
    spell,
)
from warehouse.analytics.shared.trials.plot_data import VALUE, Inputs, numbered, read_plots, usable_plots
from warehouse.analytics.shared.trials.residual import Errors
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.notes import Note, scope
from warehouse.schema.analysis import Reader

BY_TRAIT: Term = (Variable(TRAIT),)


def traits_to_fit(text: str | None, named: Sequence[str], read: Reader) -> list[str]:
    """Return the traits that get a result: those of --trait, or else those that the formula names."""
    formula = None if text is None else parse_formula(text)
    if formula and formula.has_several_traits:
        return chosen_traits(named, (), read) if named else _traits_of(formula, read)
    if formula and not named and (name := formula.responses[0].name).casefold() != "y":
        named = [name]
    return chosen_traits(named, (), read)


def _traits_of(formula: Formula, read: Reader) -> list[str]:
    traits = chosen_traits([response.name for response in formula.responses], (), read)
    if len(traits) < len(formula.responses):
        raise UsageError("The formula has the same trait twice before the ~.", fix="Name each trait once.")
    return traits


def read_traits(
    trait: str,
    formula: Formula,
    errors: Errors | None,
    read: Reader,
    derived: Collection[str],
) -> Inputs:
    """Read the plots of all the traits of a formula that has several."""
    if trait not in (traits := _traits_of(formula, read)):
        fix = "Leave out --trait: each trait of the formula gets a result."
        raise DataError(f"The formula is of {listing(traits)}, and not of {trait}.", fix=fix)
    found = {name: read_plots(name, formula, read, [*derived, TRAIT], errors) for name in traits}
    plots = {name: inputs.plots.with_columns(pl.lit(name).alias(TRAIT)) for name, inputs in found.items()}
    responses = tuple(old._replace(name=name) for old, name in zip(formula.responses, traits, strict=True))
    treatments = list(dict.fromkeys(name for inputs in found.values() for name in inputs.treatments))
    formula = dataclasses.replace(formula, responses=responses)
    return dataclasses.replace(
        found[trait], plots=plots[trait], formula=formula, treatments=treatments, traits=plots
    )


def records(trait: str, inputs: Inputs, accessions: tuple[str, ...], notes: list[Note]) -> pl.DataFrame:
    """Return a row for each usable plot and trait, with the values transformed as the formula says."""
    transforms = [response.transform for response in inputs.formula.responses] if inputs.formula else [""]
    parts = []
    for (name, plots), transform in zip(
        (inputs.traits or {trait: inputs.plots}).items(), transforms, strict=True
    ):
        part_notes: list[Note] = []
        plots = usable_plots(name, dataclasses.replace(inputs, plots=plots), accessions, part_notes)
        notes += [note for note in part_notes if note not in notes]
        parts.append(transformed(name, plots, transform, notes) if transform else plots)
    if len(parts) == 1:
        return parts[0]
    parts = [plots.cast({"trial": pl.String, "accession": pl.String}) for plots in parts]
    return numbered(pl.concat(parts, how="diagonal_relaxed"))


def transformed(trait: str, plots: pl.DataFrame, transform: str, notes: list[Note]) -> pl.DataFrame:
    values, is_log = plots[VALUE], transform == "log"
    if len(invalid := plots.filter(values <= 0 if is_log else values < 0)):
        trials = listing(invalid["trial"].unique().sort(), 3)
        raise DataError(
            f"{transform}({trait}) is not defined for {count(len(invalid), 'plot')} with values "
            f"{'of zero or less' if is_log else 'below zero'}, in {trials}.",
            fix="Use sqrt(y), which allows zeros."
            if values.ge(0).all()
            else "Fit the trait as it is, or exclude those plots.",
        )
    notes.append(scope("transformed", f"All estimates of {trait} are on the scale of {transform}({trait})."))
    return plots.with_columns(values.log() if is_log else values.sqrt())


def check_one_trait(formula: Formula | None, errors: Errors | None) -> None:
    """Refuse a structure over traits where there is only one, and known variances on another scale."""
    if errors and errors.known and formula and (transform := formula.responses[0].transform):
        problem = f"The variances in {errors.known} cannot be converted to the scale of {transform}(y)."
        raise UsageError(problem, fix="Load the transformed values and their variances, and fit those as y.")
    parts = [term for term in formula.structured if BY_TRAIT[0] in term.over] if formula else []
    if found := str(errors) if errors and errors.correlates_traits else parts and str(parts[0]):
        raise UsageError(f"{found} needs several traits.", fix='Start --formula as in "yield + dm ~".')


def without_trait(term: Term) -> Term:
    return tuple(variable for variable in term if variable.name != TRAIT)


def for_each_trait(formula: Formula, errors: Errors | None) -> tuple[Formula, Errors]:
    """Give each of several traits its own effects and variances, since their units may differ."""
    if not formula.has_several_traits:
        return formula, errors or Errors()
    errors = errors or Errors(correlates_traits=True)
    if errors.known:
        raise UsageError(
            f"known({errors.known}) would give all the traits the same error variances.",
            fix="Fit one trait at a time.",
        )
    if errors.axes and errors.by:
        raise UsageError(
            f"With several traits, the field trend cannot have parameters for each {spell(errors.by)}.",
            fix=f'Write "{Errors((), errors.axes, errors.has_nugget)}", or fit one trait at a time.',
        )
    if errors.axes:
        errors = dataclasses.replace(errors, correlates_traits=True)
    elif not errors.correlates_traits:
        errors = Errors(BY_TRAIT + without_trait(errors.by))
    fixed = distinct([BY_TRAIT, *(BY_TRAIT + without_trait(term) for term in formula.fixed)])
    structured = tuple(dict.fromkeys(map(_by_trait, formula.all_random)))
    return Formula(fixed, (), False, formula.responses, structured), errors


def shared_by_traits(term: Random) -> UsageError:
    fix = f"Put {TRAIT} before the bar, as in us({TRAIT}|accession) or diag({TRAIT}:location|accession)."
    return UsageError(f"{term} would give all the traits the same effects.", fix=fix)


def _by_trait(term: Random) -> Random:
    is_slope = term.over and not term.structure  # `terms.random_term` gives each trait its own
    if BY_TRAIT[0] in term.over or is_slope:
        return term
    group = without_trait(term.group)
    if term.over or not group:
        raise shared_by_traits(term)
    is_correlated = group == term.group and any(variable.name == "accession" for variable in group)
    return Random(group, BY_TRAIT, "us" if is_correlated else "diag", relationship=term.relationship)
