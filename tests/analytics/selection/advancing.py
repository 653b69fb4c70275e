"""Runs `advance` on frames, without a warehouse, and scores it against a planted truth."""

import dataclasses

import polars as pl

from tests.analytics.programmes import as_inputs
from warehouse.analytics.selection.advance.analysis import ANALYSIS, compute
from warehouse.analytics.shared.trials import blup_fit
from warehouse.analytics.trials.blup import analysis as blup

FLAGS = {"plot_id": pl.UInt32, "accession": pl.String, "trial": pl.String, "value": float, "expected": float}


class Frames:
    """A reader of plots that have a column for each trait. It fits each trait's BLUPs once."""

    def __init__(self, plots, better, formulas=None, ordinal=(), tables=()):
        self.tables = tables  # the traits that have one value per accession, that of its first plot
        self.better, self.formulas, self.ordinal, self.fits = better, formulas or {}, ordinal, {}
        self.plots = as_inputs(plots.with_columns(y=0)).plots.drop("").with_row_index("plot_id")

    def __call__(self, wanted):
        if wanted.view == "traits":
            kinds = {trait: "ordinal" if trait in self.ordinal else "numeric" for trait in self.better}
            rows = pl.DataFrame(
                {"trait": kinds.keys(), "type": kinds.values(), "better": self.better.values()}
            )
            rows = rows.with_columns(unit=None, ontology_id=pl.lit(None, pl.String))
            return rows.filter(trait=wanted.trait) if wanted.trait else rows
        if wanted.view == "plot_choice":
            return wanted.plots
        if wanted.view in ("attributes", "passport_columns"):
            return pl.DataFrame(schema={"attribute": pl.String})
        if wanted.view == "outliers":
            return pl.DataFrame(schema=FLAGS)
        if wanted.view == "plots":
            return self.plots
        values = self.plots.with_columns(value=pl.col(wanted.trait).cast(float)).drop_nulls("value")
        if wanted.view == "plot_values" and wanted.trait in self.tables:
            return values.unique("accession", keep="first").with_columns(trial=pl.lit(None, pl.String))
        if wanted.view == "plot_values":
            return values
        if wanted.trait not in self.fits:
            plots = values.drop(*self.better).rename({"value": "y"})
            inputs = as_inputs(plots, self.formulas.get(wanted.trait))
            inputs = dataclasses.replace(inputs, better=self.better[wanted.trait])
            self.fits[wanted.trait] = blup.compute(blup_fit.BlupOptions(), wanted.trait, inputs).tables
        return (
            self.fits[wanted.trait]
            .get(wanted.view, pl.DataFrame(schema={"accession": str, "covariances": pl.List(float)}))
            .cast({pl.UInt32: pl.Int64})
        )  # as the store does

    def advance(self, **options):
        """Return the tables and, by code, the texts of the notes."""
        given = ANALYSIS.options(**options)
        result = compute(given, "", ANALYSIS.gather(given, "", self))
        return result.tables, {note.code: note.text for note in result.notes}


def calibration(rows):
    """Return the mean stated probability `p`, and the share of `outcome`s that came true, in each fifth."""
    fifth = (5 * pl.col("p")).floor().clip(upper_bound=4).alias("fifth")
    return rows.group_by(fifth).agg(pl.len(), stated=pl.mean("p"), true=pl.mean("outcome")).sort("fifth")


def on_trial_means(plots, weights):
    """Return each accession's weighted `mean` in the latest year, as a deviation from its trials' means."""
    index = pl.sum_horizontal(pl.col(trait) * weight for trait, weight in weights.items())
    latest = plots.filter(year=pl.max("year")).with_columns(mean=index - index.mean().over("trial"))
    return latest.group_by("accession").agg(pl.mean("mean"))
