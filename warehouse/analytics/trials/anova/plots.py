"""Variance components, and each trial's heritability and CV."""

import textwrap

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.analytics.shared.plots.rows import row_chart
from warehouse.analytics.shared.plots.trials import variance_components
from warehouse.analytics.shared.text import Run, Tables
from warehouse.errors import count

MAX_NAMED_TRIALS = 50
H2, CV = "Heritability", "Coefficient of variation (%)"


def figures(run: Run, tables: Tables) -> style.Figures:
    trait, trials = textwrap.fill(run.trait, 70), tables("anova_trials")
    if len(variances := tables("anova_variances")):
        yield "variances", variance_components(trait, variances)
    if trials["h2_cullis"].count():
        yield "trials", (named_trials if len(trials) <= MAX_NAMED_TRIALS else many_trials)(trait, trials)


def named_trials(trait: str, trials: pl.DataFrame) -> Figure:
    trials = trials.sort("h2_cullis", "trial", descending=[True, False], nulls_last=True)
    figure, (left, right) = row_chart(
        (style.PAGE_INCHES, 1.4 + 0.16 * len(trials)),
        f"Heritability and precision of {trait}, by trial",
        [[*map(short_name, trials["trial"])], []],
        above=0.22,
        weight="bold",
    )
    places = np.arange(len(trials))
    for column, label, marker, colour, fill in (
        ("h2_cullis", "Cullis", "o", style.BLUE, "full"),
        ("h2_piepho", "Piepho-Möhring", "D", style.VERMILION, "none"),
        ("h2_standard", "Standard", "|", "black", "full"),
    ):
        left.plot(trials[column], places, marker, color=colour, fillstyle=fill, ms=5, mew=0.7, label=label)
    for place in places[trials["h2_cullis"].is_null().to_numpy()]:
        left.text(0, place, "not rated", va="center", size=7, color=style.GREY)
    right.barh(places, trials["cv"].fill_null(np.nan), 0.6, color=style.SKY)
    left.hlines(places, -0.03, 1.03, style.GRID, linewidth=0.8, zorder=1)
    left.set(xlim=(-0.03, 1.03), xlabel=H2)
    left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, columnspacing=1)
    right.set(xlabel=CV, xlim=(0, None))
    return figure


def many_trials(trait: str, trials: pl.DataFrame) -> Figure:
    figure, (left, right) = style.page_grid(3.2, 1, 2)
    rated = trials.drop_nulls("h2_cullis")
    left.hist(rated["h2_cullis"], np.linspace(0, 1, 21).tolist(), color=style.BLUE, edgecolor="white")
    left.set(xlabel=f"{H2} (Cullis)", ylabel="Trials")
    left.set_title(f"{len(rated):,} of {count(len(trials), 'trial')} rated", size=7, color=style.GREY)
    both = rated.drop_nulls("cv")
    right.scatter(both["cv"], both["h2_cullis"], 9, style.BLUE, alpha=0.6, linewidths=0)
    right.set(xlabel=CV, ylabel=f"{H2} (Cullis)", xlim=(0, None), ylim=(-0.03, 1.03))
    right.set_title("A dot for each trial that has both", size=7, color=style.GREY)
    return style.titled(figure, f"Heritability and precision of {trait}, by trial")
