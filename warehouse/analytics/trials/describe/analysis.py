"""Describes a trait's values, overall and by trial, and flags the plots that do not fit their trial.

The statistics describe the values that models use. The flags also cover single suspect values,
so they list every plot to look up in the field book.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.traits import find_trait
from warehouse.analytics.shared.trials.plot_data import VALUE, read_plots
from warehouse.analytics.trials.describe import classes as describe_classes
from warehouse.analytics.trials.describe.tables import TABLES
from warehouse.errors import DataError, count
from warehouse.notes import Note, info
from warehouse.schema.analysis import Between, Read, Reader, Result
from warehouse.schema.plot_choice import PlotOptions
from warehouse.schema.suspects import WHOLE_TRIAL_KINDS


@dataclass(frozen=True, kw_only=True)
class Options(PlotOptions, common.ResultOptions):
    trait: Annotated[tuple[str, ...], "Trait to describe; repeat for several. Default: all of any type."] = ()
    alpha: Annotated[float, "Chance of any false flag in a trial.", Between(1e-12, 0.5)] = 0.05


@dataclass(frozen=True)
class Inputs:
    type: str
    unit: str | None
    values: pl.DataFrame  # a row per plot, with VALUE unless the trait is categorical
    classes: pl.DataFrame | None  # a row per measurement, unless the trait is numeric
    treatments: list[str]
    tested: pl.DataFrame  # `values`, and the plots whose only values are suspect


def traits(options: Options, read: Reader) -> list[str]:
    if options.trait:
        return list(dict.fromkeys(find_trait(name, read) for name in options.trait))
    if (known := read(Read("traits"))).is_empty():
        raise DataError("There is no trait to describe.", fix="Load some: warehouse load FILE.csv")
    return list(known["trait"])


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    about = read(Read("traits", trait=trait))
    if about.is_empty():
        raise DataError(f"There is no trait {trait!r}.", fix="Load it again, or drop this result.")
    kind, unit = about.select("type", "unit").row(0)
    classes = None if kind == "numeric" else read(Read("observations", trait=trait))
    if classes is not None and kind == "categorical":
        plots = classes.unique("plot_id", maintain_order=True)
        return Inputs(kind, unit, plots, classes, [], plots)
    suspects = read(Read("suspect_values", trait=trait))
    if classes is not None:
        classes = classes.join(suspects, ["plot_id", "unit", "date", "value"], "anti", nulls_equal=True)
    values, _ = _values(trait, read)

    def with_suspects(wanted: Read) -> Any:
        rows = read(wanted)
        if wanted != Read("plot_values", trait=trait):
            return rows
        single = suspects.filter(~pl.col("kind").is_in(WHOLE_TRIAL_KINDS)).join(rows, "plot_id", "anti")
        if single.is_empty():
            return rows
        means = single.group_by("plot_id").agg(pl.mean("value"))
        design = read(Read("observations", trait=trait)).unique("plot_id", keep="first", maintain_order=True)
        plots = design.drop("value").join(means, "plot_id", maintain_order="left")
        plots = plots.select(pl.selectors.by_name(rows.columns, require_all=False))
        return pl.concat([rows, plots], how="diagonal_relaxed")

    tested, treatments = _values(trait, with_suspects)
    return Inputs(kind, unit, values, classes, treatments, tested)


def _values(trait: str, read: Reader) -> tuple[pl.DataFrame, list[str]]:
    """Return the values of plots and those given per accession, and the treatments that vary."""
    inputs = read_plots(trait, None, read)
    given = read(Read("plot_values", trait=trait)).filter(pl.col("trial").is_null()).rename({"value": VALUE})
    return pl.concat([inputs.plots, given], how="diagonal"), inputs.treatments


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    if inputs.values.is_empty():
        raise DataError(f"{trait} has no values.", fix="Load some, or restore or accept those left out.")
    notes: list[Note] = []
    plots = common.chosen_accessions(inputs.values, options.accessions, notes)
    if 0 < (n_given := plots["trial"].null_count()) < len(plots):
        text = f"Left out {count(n_given, 'value')} given for an accession, not a plot."
        notes.append(info("accession_values_left_out", text))
        plots = plots.drop_nulls("trial")
    if inputs.classes is None:
        tables = {"frequencies": describe_classes.histogram(plots[VALUE])}
    else:
        tables = {"frequencies": describe_classes.frequencies(inputs.classes.join(plots, "plot_id", "semi"))}
    if inputs.type == "categorical":
        plots = plots.with_columns(pl.lit(None, pl.Float64).alias(VALUE))
        table = _statistics(plots).with_columns(n_flagged=None, reason=pl.lit("The trait is categorical."))
    else:
        from warehouse.analytics.trials.describe.outliers import flag_outliers

        recorded = common.chosen_accessions(inputs.tested, options.accessions, [])
        if plots["trial"].count():
            recorded = recorded.drop_nulls("trial")
        tables["outliers"], tested = flag_outliers(recorded, inputs.treatments, options.alpha, notes)
        table = _statistics(plots).join(tested, "trial", "left", nulls_equal=True, maintain_order="left")
    table = table.with_columns(type=pl.lit(inputs.type), unit=pl.lit(inputs.unit, pl.String))
    return Result({"descriptives": table} | tables, notes)


def _statistics(plots: pl.DataFrame) -> pl.DataFrame:
    y = pl.col("y")
    varies = y.max() > y.min()
    columns = {
        "n_plots": pl.len(),
        "n_accessions": pl.n_unique("accession"),
        "mean": y.mean(),
        "sd": y.std(),
        "se": y.std() / pl.len().sqrt(),
        "cv": pl.when((y.min() >= 0) & (y.max() > 0)).then(100 * y.std() / y.mean()),
        "min": y.min(),
        "q1": y.quantile(0.25, "linear"),
        "median": y.median(),
        "q3": y.quantile(0.75, "linear"),
        "max": y.max(),
        "skewness": pl.when(varies & (pl.len() > 2)).then(y.skew(bias=False)),
        "kurtosis": pl.when(varies & (pl.len() > 3)).then(y.kurtosis(bias=False)),
    }
    rows = describe_classes.with_overall(plots.select("trial", "accession", y=VALUE))
    return rows.group_by("trial").agg(**columns).sort("trial")


REASON = "its figures leave out suspect values"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=2, reason=REASON, traits=traits, in_processes=True
)
