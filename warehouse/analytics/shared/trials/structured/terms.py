"""Builds the engine's random terms and residual from those that the user wrote."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import Random, Term, spell
from warehouse.analytics.shared.trials.layout import LAYOUT_FIX, find_layout
from warehouse.analytics.shared.trials.residual import AXES, Errors
from warehouse.analytics.shared.trials.structured.data import BY_TRAIT, shared_by_traits
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Codes, Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.mixed.engine.covariances import structures
from warehouse.stats.mixed.engine.forms.choice import MAX_PARAMETERS
from warehouse.stats.mixed.engine.model import RandomTerm, Residual, field_term

if TYPE_CHECKING:
    from warehouse.analytics.shared.relationships import Related

Relationships = Mapping[str, "Related"]  # by kind
TREND, RESIDUAL, INTERCEPT = "field trend", "residual", "(Intercept)"


def places_in(names: Iterable[str], accessions: pl.Series) -> Codes:
    """Return each accession's place among the names, or −1."""
    places = {name: place for place, name in enumerate(names)}
    return np.array([places.get(name, -1) for name in accessions], np.int64)


def labelled_levels(rows: pl.DataFrame, factor: Term) -> tuple[Codes, list[str]]:
    """Return each row's level of a factor, and the name of each level."""
    names = [variable.name for variable in factor]
    codes = model.level_codes(rows, names)
    first = rows.select(names)[np.unique(codes, return_index=True)[1]]
    texts = [pl.col(name).cast(pl.String).fill_null("none") for name in names]
    return codes, first.select(pl.concat_str(texts, separator=":")).to_series().to_list()


def random_term(
    rows: pl.DataFrame, term: Random, related: Relationships, *, has_several_traits: bool = False
) -> RandomTerm:
    if term.relationship:
        known = related[term.relationship]
        levels = places_in(known.accessions, rows["accession"])
        built = RandomTerm(levels, relationship=known.relationship, name=term.label)
    else:
        built = RandomTerm(model.random_codes(rows, term.group), name=term.label)
    if not term.over:
        return built
    slopes = [v.name for v in term.over if rows[v.name].dtype.is_float() and not v.as_factor]
    if len(slopes) == len(term.over) and not term.structure:
        names = [INTERCEPT, *slopes] if term.has_intercept else slopes
        values = np.column_stack([np.ones(len(rows)), rows.select(slopes).to_numpy()])[:, -len(names) :]
        if has_several_traits:
            trait, traits = labelled_levels(rows, BY_TRAIT)
            values = np.hstack([values * (trait == index)[:, np.newaxis] for index in range(len(traits))])
            names = [f"{first}:{second}" for first in traits for second in names]
        structure = _structure(term, len(names))
        return dataclasses.replace(built, structure=structure, covariates=values, component_names=names)
    if slopes and term.structure:
        fix = f"Write factor({slopes[0]}) for its levels, or ({slopes[0]}|{spell(term.group)}) for a slope."
        raise DataError(f"In {term}, {slopes[0]} is a number and not a factor.", fix=fix)
    if len(term.over) > 1 and not term.structure:
        fix = "Give the factor its own term, or write lin(x) to take a column of whole numbers as a slope."
        raise DataError(f"{term} has a factor beside other effects.", fix=fix)
    if has_several_traits and BY_TRAIT[0] not in term.over:
        raise shared_by_traits(term)
    components, names = labelled_levels(rows, term.over)
    structure = _structure(term, len(names))
    return dataclasses.replace(built, structure=structure, components=components, component_names=names)


def _structure(term: Random, size: int) -> structures.Structure:
    structure: structures.Structure
    if size == 1 or term.structure == "diag" or not term.is_correlated:
        structure = structures.Diagonal(size)
    elif term.structure == "cs":
        structure = structures.Compound(size)
    elif term.structure == "fa":
        structure = structures.FactorAnalytic(size, min(term.rank, size))
    else:
        structure = structures.Unstructured(size)
    if structure.n_parameters > MAX_PARAMETERS:
        raise DataError(
            f"{term} has {structure.n_parameters:,} parameters for {size:,} levels of {spell(term.over)}, "
            f"and the limit is {MAX_PARAMETERS:,}.",
            fix="Put the factor with few levels before the bar, or use fa() with one or two factors.",
        )
    return structure


def residual_of(rows: pl.DataFrame, errors: Errors) -> Residual:
    """Return the errors that are independent between plots."""
    is_estimated = errors.has_nugget if errors.axes else errors.is_estimated
    if errors.correlates_traits:
        traits, names = labelled_levels(rows, BY_TRAIT)
        structure = structures.Unstructured(len(names)) if is_estimated else None
        return Residual(structure, traits, model.level_codes(rows, ["plot_id"]), component_names=names)
    known = _known_variances(rows, errors.known) if errors.known else None
    if not is_estimated:
        return Residual(None, known=known)
    if not errors.by or errors.is_nugget_shared:
        return Residual(known=known)
    levels, names = labelled_levels(rows, errors.by)
    return Residual(structures.Diagonal(len(names)), levels, known=known, component_names=names)


def _known_variances(rows: pl.DataFrame, name: str) -> Floats:
    texts = rows[name] if rows[name].dtype.is_float() else rows[name].cast(pl.String)
    variances = texts.cast(pl.Float64, strict=False).fill_null(np.nan).to_numpy()
    if len(invalid := rows.filter(~(np.isfinite(variances) & (variances > 0)))):
        accession, trial, value = invalid.select("accession", "trial", value=name).row(0)
        raise DataError(
            f"known({name}) needs variances above zero, which {count(len(invalid), 'plot')} did not have. "
            f"The first is {accession} in {trial}, with {value!r}.",
            fix="Give each value's squared standard error, or exclude those plots.",
        )
    return variances


def field_parts(rows: pl.DataFrame, errors: Errors, notes: list[Note]) -> Codes:
    """Return the part of its trial's field that each plot is in, or −1 if it has no position of its own."""
    if lacking := [axis for axis in errors.axes if not rows[axis].count()]:
        raise DataError(f"No plot has a {lacking[0]}, which {errors} needs.", fix=LAYOUT_FIX)
    if errors.correlates_traits:  # a plot has a row for each trait
        _, first, plot = np.unique(rows["plot_id"].to_numpy(), return_index=True, return_inverse=True)
        return field_parts(rows[first], dataclasses.replace(errors, correlates_traits=False), notes)[plot]
    parts, split, problem = np.full(len(rows), -1), [], ""
    trial = model.level_codes(rows, ["trial"])
    for indices in np.split(np.argsort(trial, kind="stable"), np.cumsum(np.bincount(trial))[:-1]):
        plots = rows.select("trial", *model.WITHIN_TRIAL)[indices]
        try:
            layout = find_layout(plots)
        except DataError as error:
            problem = f"{plots['trial'][0]} cannot have a field trend. {error.message}"
            continue
        parts[indices] = layout.part
        split += [plots["trial"][0]] if layout.split_by else []
    if parts.max() < 0:
        raise DataError(problem, fix=LAYOUT_FIX)
    if split:
        text = f"Rows and columns restart within {listing(split, 3)}, so each part is a separate field."
        notes.append(info("trend_per_part", text))
    if len(unplaced := rows["trial"].filter(parts < 0)):
        text = (
            f"The errors of {count(len(unplaced), 'plot')} in {listing(unplaced.unique().sort(), 3)} are "
            "taken as independent, because their positions are missing or shared."
        )
        notes.append(warning("plots_without_position", text))
    return parts


def trend_term(rows: pl.DataFrame, errors: Errors, parts: Codes) -> RandomTerm:
    """Each part of each trial is a grid. A plot without a position is a grid by itself."""
    is_placed = parts >= 0
    groups, names = labelled_levels(rows, errors.by) if errors.by else (np.zeros(len(rows), np.int64), [])
    across = [axis for axis in AXES if axis not in errors.axes]  # with one axis, each line is a grid
    plot = model.level_codes(rows, ["plot_id"]) if errors.correlates_traits else np.arange(len(rows))
    keys = {"`part`": np.where(is_placed, parts, -1 - plot), "`group`": groups}
    grids = model.level_codes(rows.select("trial", *across).with_columns(**keys), ["trial", *across, *keys])
    if errors.by and errors.has_nugget and not errors.is_nugget_shared:
        # Where no plot has a position, the level's nugget is all of its error.
        has_trend = np.bincount(groups, is_placed) > 0
        grids[~has_trend[groups]] = -1
        groups = (np.cumsum(has_trend) - 1).clip(min=0)[groups]
        names = [name for name, is_kept in zip(names, has_trend, strict=True) if is_kept]
    row, col = (rows[axis].fill_null(1).cast(pl.Int64).to_numpy() * (axis in errors.axes) for axis in AXES)
    trend = field_term(row, col, grids, groups, name=TREND)
    if errors.correlates_traits:
        traits, names = labelled_levels(rows, BY_TRAIT)
        trend = dataclasses.replace(trend, structure=structures.Unstructured(len(names)), components=traits)
    return dataclasses.replace(trend, component_names=names)
