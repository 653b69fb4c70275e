"""Plots and their measurements."""

from __future__ import annotations

import datetime
from typing import Annotated

from warehouse.schema.tables.loads import Loaded


class OfPlot(Loaded):
    plot_id: Annotated[int, "Identifies the plot; the same plot has the same number in every file."]


class Plot(OfPlot):
    """One row per load and plot. A table of one value per accession has a row per accession, and no trial."""

    trial_name: Annotated[str, "The trial's name in the file."]
    year: Annotated[int, "Year of the trial."]
    season: Annotated[str, "Season of the trial; also a year that is not a plain number, such as 2019/20."]
    location: Annotated[str, "Location of the trial."]
    rep: Annotated[str, "Replicate; a label that is meaningful only within its trial."]
    block: Annotated[str, "Block; a label that is meaningful only within its replicate."]
    row: Annotated[int, "Row of the plot in the field."]
    col: Annotated[int, "Column of the plot in the field."]
    plot: Annotated[str, "The plot's id in the file, if it has one."]
    accession: Annotated[str, "Name of the accession: a clone, line or variety."]
    is_check: Annotated[bool, "Whether the entry is a check; null if the file does not say."]


class PlotAttribute(OfPlot):
    """One row per load, plot and column that is neither design nor trait."""

    attribute: Annotated[str, "The column's name."]
    value: Annotated[str, "The cell, as text."]


class Trait(Loaded):
    """One row per load and trait."""

    trait: Annotated[str, "Name of the trait."]
    type: Annotated[str, "numeric, ordinal or categorical."]
    unit: Annotated[str, "Unit of measurement, if known."]
    ontology_id: Annotated[str, "The trait's id in a crop ontology, such as CO_334:0000012."]


class Observation(OfPlot):
    """One row per load and measurement."""

    trait: Annotated[str, "Name of the trait."]
    level: Annotated[str, "What was measured: plot, subplot, plant or accession; or derived."]
    unit: Annotated[str, "The plant or subplot within the plot."]
    date: Annotated[datetime.date, "Day of the measurement, if known."]
    value: Annotated[float, "The measurement; null for a categorical trait."]
    category: Annotated[str, "The class of a categorical trait."]
    line: Annotated[int, "Line of the file that held the measurement."]


class TraitDefinition(Trait):
    """One row per load of a trait dictionary and trait."""

    min_value: Annotated[float, "Lowest valid value."]
    max_value: Annotated[float, "Highest valid value."]
    better: Annotated[str, "Which values are better: higher or lower; null if neither, or unknown."]
    levels: Annotated[str, "The valid codes or classes, joined by semicolons; in order for an ordinal trait."]
    formula: Annotated[str, "The SQL expression that derives the trait from others of the same plot."]
    line: Annotated[int, "Line of the file that described the trait."]


class DerivedTrait(Loaded):
    """One row per trait that has a formula. `load_id` is its dictionary. Replaced when the data changes."""

    trait: Annotated[str, "Name of the trait."]
    formula: Annotated[str, "The SQL expression that derives the trait from others of the same plot."]
    parts: Annotated[list[str], "The traits that the formula names."]
    n_values: Annotated[int, "Number of plots for which the formula gives a value."]
    problem: Annotated[str, "Why the formula gives no values; null if it works."]
    load_ids: Annotated[list[int], "The loads of the attributes and categorical traits that it names."]


class DerivedObservation(OfPlot):
    """One row per derived trait and plot. `load_id` is its dictionary. Replaced when the data changes."""

    trait: Annotated[str, "Name of the trait."]
    value: Annotated[float, "The measurement; null for a categorical trait."]
    line: Annotated[int, "Line of the file that held the measurement."]


class TrialAttribute(Loaded):
    """One row per load, trial and attribute of the whole trial."""

    trial_name: Annotated[str, "The trial's name in the file."]
    year: Annotated[int, "Year of the trial."]
    season: Annotated[str, "Season of the trial."]
    location: Annotated[str, "Location of the trial."]
    attribute: Annotated[str, "design, planting_date, harvest_date, or another column's name."]
    value: Annotated[str, "The cell, as text."]


class Export(Loaded):
    """One row per load of a cumulative export, which holds all the data recorded so far."""

    origin: Annotated[str, "breedbase, field book database, field book table, or declared (by --cumulative)."]
    field: Annotated[str, "Field Book's name for the trial."]
    exported_at: Annotated[datetime.datetime, "When the file was made, according to its header or its name."]
    traits: Annotated[list[str], "The traits in the file, including those without values."]
    last_day: Annotated[datetime.date, "Day of the file's last measurement, if known."]


class PlotLink(Loaded):
    """One row per decision that a plot of one load is the same as another plot.

    `load_id` is the load that showed this. The link is removed when that load is undone or replaced.
    """

    link_id: Annotated[int, "Number of the decision; the highest one of a plot applies."]
    linked_load_id: Annotated[int, "The load that lists the plot."]
    file_plot_id: Annotated[int, "The plot's id as that load stored it."]
    plot_id: Annotated[int, "The id that the views use for the plot."]
    trial_name: Annotated[str, "The trial that the views put the plot in."]
    location: Annotated[str, "Location of the trial."]
    year: Annotated[int, "Year of the trial."]
    season: Annotated[str, "Season of the trial."]
    copy_rank: Annotated[int, "Above 0 if the same file also has the original, whose values are used."]


class PlotReview:
    """One row, once the plots and names stored by earlier releases have been checked for copies."""

    reviewed_at: Annotated[datetime.datetime, "When the check was made, in UTC."]


TABLES: dict[str, type] = {
    "plot_links": PlotLink,
    "plot_reviews": PlotReview,
    "plots": Plot,
    "plot_attributes": PlotAttribute,
    "traits": Trait,
    "observations": Observation,
    "trait_definitions": TraitDefinition,
    "derived_traits": DerivedTrait,
    "derived_observations": DerivedObservation,
    "trial_attributes": TrialAttribute,
    "exports": Export,
}
