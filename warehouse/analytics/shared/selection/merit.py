"""Each accession's merit: the weighted sum of its traits, predicted together through their correlations."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from warehouse.analytics.shared.selection.values import Trait, Values
from warehouse.errors import DataError, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info
from warehouse.stats.trials import selection_index
from warehouse.stats.trials.selection_index import Predictions


def with_merit(
    names: pl.DataFrame, traits: list[Trait], notes: list[Note]
) -> tuple[pl.DataFrame, list[Trait]]:
    """Add `merit`, `merit_se`, `reliability`, `share_measured`, and each trait's value as "0", "1"...

    A value is null where the accession lacks the trait. The merit then has the mean of the others, moved by
    what the accession's other traits say; `index_values` has all that the merit sums, by weighted trait.
    The returned traits have the weights that desired gains imply, and their loadings. Checks count towards
    neither the mean nor the weights: they may lie far from the rest.
    """
    rows = names.hstack([_column(names, t.values, "value").alias(str(i)) for i, t in enumerate(traits)])
    places = [i for i, trait in enumerate(traits) if trait.weight]
    counted = [traits[i] for i in places]
    sd, separate = np.array([t.genetic_sd for t in counted]), _predictions(names, [t.values for t in counted])
    genetic, errors = _correlations(counted, notes)
    effects, covariances = selection_index.joint_predictions(separate, genetic, errors)
    given = rows.select(map(str, places))
    is_measured = ~np.isnan(given.to_numpy())
    is_entry = ~names["accession"].is_in([name for trait in traits for name in trait.checks])
    values = given.select(pl.all().fill_null(pl.all().filter(is_entry).mean())).fill_null(0).to_numpy()
    if not any(trait.values.is_of_several_traits for trait in counted):
        values = values + (effects - separate.effects) * sd
        slopes = selection_index.average_slopes(separate, genetic, errors) * sd / sd[:, None]
        loadings = {
            trait.name: dict(zip((other.name for other in counted), column, strict=True))
            for trait, column in zip(counted, slopes.T.tolist(), strict=True)
        }
        traits = [replace(trait, loadings=loadings.get(trait.name)) for trait in traits]
        counted = [traits[i] for i in places]
    if counted[0].goal.gain is not None:
        derived = _with_derived_weights(counted, values[is_measured.all(axis=1) & is_entry.to_numpy()] / sd)
        traits = [derived.get(trait.name, trait) for trait in traits]
    weights = np.array([traits[i].coefficient for i in places]) * sd
    error = (covariances @ weights @ weights).clip(min=0)
    known = np.where(is_measured, values, np.nan)
    return rows.with_columns(
        *(pl.Series(str(i), column, nan_to_null=True) for i, column in zip(places, known.T, strict=True)),
        index_values=pl.DataFrame(values, [trait.name for trait in counted], orient="row").to_struct(),
        merit=values @ (weights / sd),
        merit_se=np.sqrt(error),
        reliability=(1 - error / (weights @ genetic @ weights)).clip(0, 1),
        share_measured=(is_measured @ np.abs(weights) / np.abs(weights).sum()).round(9),
    ), traits


def best_first(rows: pl.DataFrame) -> pl.DataFrame:
    merit = pl.col("merit").round_sig_figs(10)  # so that rounding errors do not break ties
    return rows.sort(merit, "accession", descending=[True, False], nulls_last=True)


def _column(names: pl.DataFrame, values: Values, column: str) -> pl.Series:
    return names.select("accession").join(values.rows, "accession", "left", maintain_order="left")[column]


def _predictions(names: pl.DataFrame, by_trait: list[Values]) -> Predictions:
    effects, reliabilities, n_plots = (
        np.column_stack([_column(names, values, column).cast(float).fill_null(0) for values in by_trait])
        for column in ("effect", "reliability", "n_plots")
    )
    return Predictions(effects / [values.genetic_sd for values in by_trait], reliabilities, n_plots)


def _correlations(traits: list[Trait], notes: list[Note]) -> tuple[Floats, Floats]:
    """Return the correlations of the genetic values and of the errors, from all accessions with BLUPs."""
    genetic, errors = np.eye(len(traits)), np.eye(len(traits))
    blups = {i: trait.blups for i, trait in enumerate(traits) if trait.blups}
    if len(traits) > 1 and (lacking := [trait.name for trait in traits if not trait.blups]):
        text = f"The index takes {listing(lacking)} as uncorrelated, for want of replicated plots."
        notes.append(info("no_genetic_correlations", text))
    if len(blups) < 2:
        return genetic, errors
    cells = np.ix_(list(blups), list(blups))
    residuals = pl.concat([_residuals(traits[i]).rename({"residual": str(i)}) for i in blups], how="align")
    errors[cells] = selection_index.error_correlations(residuals.drop("plot_id").to_numpy())
    names = pl.concat(values.rows.select("accession") for values in blups.values()).unique().sort("accession")
    genetic[cells] = selection_index.genetic_correlations(
        _predictions(names, [*blups.values()]), errors[cells]
    )
    pairs = sorted(combinations(blups, 2), key=lambda pair: -abs(genetic[pair]))
    texts = (f"{traits[i].name} and {traits[j].name} {genetic[i, j]:z.2f}" for i, j in pairs)
    notes.append(
        info("genetic_correlations", f"The index allows for genetic correlations: {listing(texts)}.")
    )
    return genetic, errors


def _residuals(trait: Trait) -> pl.DataFrame:
    value, transform = pl.col("value"), trait.blups and trait.blups.transform
    value = value.log() if transform == "log" else value.sqrt() if transform == "sqrt" else value
    plots = trait.plots.drop_nulls("trial").with_columns(value).filter(pl.col("value").is_finite())
    accession, block = (
        plots.select(pl.struct(columns).rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
        for columns in (["accession"], ["trial", "rep", "block"])
    )
    found = selection_index.plot_residuals(plots["value"].to_numpy(), accession, block)
    return plots.select("plot_id", residual=found)


def _with_derived_weights(traits: list[Trait], values: Floats) -> dict[str, Trait]:
    """`values` are in genetic standard deviations."""
    gains = np.array([(trait.goal.gain or 0) / trait.genetic_sd for trait in traits])
    if (weights := selection_index.desired_gain_weights(values, gains)) is None:
        raise DataError(
            f"The {len(values):,} accessions that have all of {listing(t.name for t in traits)} do not vary "
            "in each of these traits separately, so no index gives the desired gains.",
            fix="Leave out a trait that follows from the others, choose more candidates, or give weights.",
        )
    return {
        trait.name: replace(trait, weight=weight * trait.divisor / trait.genetic_sd)
        for trait, weight in zip(traits, weights.tolist(), strict=True)
    }
