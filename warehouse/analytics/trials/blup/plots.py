"""The accessions' BLUPs with their intervals, the variance components, and the charts of structures."""

import textwrap
from collections.abc import Iterator

import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style, trials
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.rankings import better_of, with_checks_marked
from warehouse.analytics.shared.text.trials import has_structures
from warehouse.analytics.trials.blup.text import rankings


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    variances, h2 = tables("variance_components"), tables("blup_summary")["h2_cullis"][0]
    transform = tables("blup_summary")["transform"][0]
    better = better_of(tables, run.trait)
    label = f"{transform}({run.trait})" if transform else run.trait
    for index, (group, blups) in enumerate(rankings(with_checks_marked(tables("blups"), tables))):
        if (blups["blup"] != 0).any():  # without genetic variance there is no ranking
            yield f"ranking-{index + 1}" if index else "ranking", _ranking(label, group, blups, better)
    if variances["variance"].sum():
        rows = variances.with_columns(share=pl.col("variance") / pl.sum("variance"), p_value=None)
        figure = trials.variance_components(textwrap.fill(label, 70), rows)
        heritability = "" if h2 is None else f". Heritability (Cullis): {h2:.2f}"
        figure.axes[0].set_title(f"Share of the total{heritability}", size=7, color=style.GREY)
        yield "variances", figure
    if has_structures(tables("blup_summary").row(0, named=True)):
        yield from _of_structures(label, tables, better)


def _of_structures(trait: str, tables: Tables, better: str | None) -> Iterator[tuple[str, Figure]]:
    from warehouse.analytics.shared.plots import models

    yield from models.model_figures(trait, tables("blup_parameters"), tables("field_residuals"))
    stability = with_checks_marked(tables("factor_stability"), tables)
    for index, rows in enumerate(stability.partition_by("term", maintain_order=True)):
        if rows["rmsd"].gt(0).any():  # one factor says nothing about stability
            figure = models.performance_and_stability(trait, rows, is_lower_better=better == "lower")
            yield models.numbered("stability", index), figure


def _ranking(trait: str, group: str, blups: pl.DataFrame, better: str | None) -> Figure:
    figure = trials.means(trait + group, blups, better, "adjusted_mean", "BLUPs")
    for axes in figure.axes:
        axes.set_xlabel(f"Adjusted mean of {trait} (dotted: the average)")
    return figure
