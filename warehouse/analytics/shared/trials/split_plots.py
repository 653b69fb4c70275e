"""Finds the whole plots of split-plot and strip-plot trials.

A factor that is applied to whole plots has their error: its interaction with the replicates. That error is
valid in any randomized block design, and only costs degrees of freedom where it is not needed. So a factor
is taken to be on whole plots unless the layout shows that it was randomized plot by plot.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import polars as pl

from warehouse.analytics.shared.trials.formula import Term, Variable

# Neighbouring plots differ in a factor's level as often as chance predicts (a ratio of 1) if it was
# randomized plot by plot, and at most half as often if it was applied to whole plots.
MIN_SCATTER = 0.75
LEVEL, REPLICATE = "`level`", "`replicate`"  # no variable can have these names


def whole_plot_terms(plots: pl.DataFrame, treatments: Sequence[str]) -> list[Term]:
    """Return the error terms of whole plots, such as trial:rep:treatment, the coarsest first.

    `treatments` are those that differ within a trial. A term is left out if the replicates or blocks
    already are its whole plots.
    """
    if not treatments:
        return []
    design = [name for name in ("rep", "block") if plots[name].count()]
    treated = _treated_trials(plots, treatments)
    if not design or treated.is_empty():
        return []
    unit = ["trial", design[0]]
    if len(design) == 2 and treated.filter(pl.col("rep").is_null())["block"].count():
        unit.append("block")  # some trials call their replicates blocks
    factors = [name for name in (*treatments, "accession") if _may_be_on_whole_plots(treated, name, unit)]
    groupings = [unit, ["trial", *design]]
    terms = []
    for size in range(1, len(factors) + 1):
        for names in combinations(factors, size):
            columns = [*unit, *names]
            is_new = not any(_same_grouping(treated, columns, other) for other in groupings)
            if is_new and _has_subplots(treated, columns):
                groupings.append(columns)
                terms.append(tuple(factor_named(plots, name, treatments) for name in columns))
    return terms


def unreplicated_treatments(plots: pl.DataFrame, treatments: Sequence[str]) -> list[str]:
    """Return the treatments that are on whole plots in a trial with neither replicates nor blocks.

    Nothing measures the error of those whole plots. Without a layout, a trial that repeats its
    combinations of accession and treatment is taken to be completely randomized.
    """
    if not treatments:
        return []
    has_units = (pl.col("rep").n_unique() > 1) | (pl.col("block").n_unique() > 1)
    trials = _treated_trials(plots, treatments).filter(~has_units.over("trial")).partition_by("trial")

    def is_on_whole_plots(trial: pl.DataFrame, name: str) -> bool:
        if trial[name].n_unique() < 2:
            return False
        if (scatter := _scatter(trial, name, ["trial"])) is None:
            return not _has_subplots(trial, ["accession", *treatments])
        return scatter < MIN_SCATTER

    return [name for name in treatments if any(is_on_whole_plots(trial, name) for trial in trials)]


def factor_named(plots: pl.DataFrame, name: str, treatments: Sequence[str]) -> Variable:
    """Return a formula's variable for a column. A treatment is a factor even if its levels are numbers."""
    return Variable(name, name in treatments and plots[name].dtype != pl.String)


def _treated_trials(plots: pl.DataFrame, treatments: Sequence[str]) -> pl.DataFrame:
    return plots.filter(pl.any_horizontal(pl.col(name).n_unique().over("trial") > 1 for name in treatments))


def _has_subplots(plots: pl.DataFrame, columns: list[str]) -> bool:
    """Return whether many groups of some trial have several plots. A few repeated checks do not count."""
    sizes = plots.group_by(dict.fromkeys(["trial", *columns]).keys()).agg(pl.len().alias(LEVEL))
    return bool((sizes.group_by("trial").agg((pl.col(LEVEL) > 1).mean())[LEVEL] >= 0.5).any())


def _same_grouping(plots: pl.DataFrame, first: list[str], second: list[str]) -> bool:
    return plots.n_unique(first) == plots.n_unique(second) == plots.n_unique(list({*first, *second}))


def _may_be_on_whole_plots(plots: pl.DataFrame, factor: str, unit: list[str]) -> bool:
    for trial in plots.partition_by("trial"):
        if trial[factor].n_unique() > 1 and _has_subplots(trial, [*unit, factor]):
            scatter = _scatter(trial, factor, unit)
            if scatter is None or scatter < MIN_SCATTER:
                return True
    return False


def _scatter(trial: pl.DataFrame, factor: str, unit: list[str]) -> float | None:
    """Return how often neighbours in a replicate differ in the factor, relative to chance.

    Use the direction in which they differ least. Return None if the layout is unknown.
    """
    layout = trial.select(
        pl.col("row", "col", "plot").cast(pl.String).cast(pl.Float64, strict=False),
        pl.col(factor).rank("dense").fill_null(0).alias(LEVEL),
        pl.struct(unit).rank("dense").alias(REPLICATE),
    )
    size = pl.len().cast(pl.Float64)
    chance = (size.over(REPLICATE) - size.over(REPLICATE, LEVEL)) / (size.over(REPLICATE) - 1)
    layout = layout.with_columns(chance=chance.fill_nan(0))
    ratios = []
    for line, position in _directions(layout):
        ordered = layout.with_columns(line=line, position=position).sort(REPLICATE, "line", "position", LEVEL)
        differs = (pl.col(LEVEL) != pl.col(LEVEL).shift()).over(REPLICATE, "line")
        pairs = ordered.select("chance", differs=differs).drop_nulls()
        if expected := pairs["chance"].sum():
            ratios.append(float(pairs["differs"].sum()) / float(expected))
    return min(ratios, default=None)


def _directions(layout: pl.DataFrame) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    """Yield each way to walk through a replicate, as a plot's line and its position on that line."""
    if not layout["row"].has_nulls() and not layout["col"].has_nulls():
        yield pl.col("row"), pl.col("col")
        yield pl.col("col"), pl.col("row")
    elif not layout["plot"].has_nulls():
        # Plot numbers may run across the factor's strips, in one direction or back and forth. A list that
        # was sorted by another factor and then numbered looks the same, and shows no randomization either.
        position = pl.col("plot") - pl.col("plot").min().over(REPLICATE)
        width = pl.col(LEVEL).n_unique().over(REPLICATE)
        strip = position % width
        yield pl.lit(0), position
        yield strip, position
        yield pl.when(position // width % 2 == 0).then(strip).otherwise(width - 1 - strip), position
