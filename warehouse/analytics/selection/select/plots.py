"""Plots of a plan of crosses."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.rankings import with_checks_marked

MAX_CROSSES = 40


def figures(run: Run, tables: Tables) -> style.Figures:
    if len(others := tables("alternative_plans")):
        yield "gain-and-diversity", gain_and_diversity(tables("crossing_plans").row(0, named=True), others)
    if (crosses := tables("crosses"))["sd"].count():
        crosses = with_checks_marked(crosses, tables, ("parent_1", "parent_2", "female", "male"))
        yield "usefulness", usefulness(crosses.sort("rank"), run.options["selected_share"])


def gain_and_diversity(plan: dict[str, float], others: pl.DataFrame) -> Figure:
    figure, axes = style.single_plot(style.COLUMN_INCHES + 1.4, 3.4)
    gain = "merit" if plan["usefulness"] is None else "usefulness"
    others = others.sort("inbreeding_rate").filter(pl.col(gain) >= pl.col(gain).cum_max())
    label = "Best plans at other limits, with equal seeds"
    axes.plot(others["inbreeding_rate"], others[gain], "o-", color=style.BLUE, ms=3, lw=1, label=label)
    label = f"This plan, with {plan['n_parents']} parents"
    axes.plot(plan["inbreeding_rate"], plan[gain], "D", color=style.VERMILION, ms=6, label=label)
    if (limit := plan["max_inbreeding_rate"]) is not None and limit < 2 * others["inbreeding_rate"][-1]:
        axes.axvline(limit, color=style.GREY, lw=0.7, ls="--", label=f"Limit, {limit:.2%}", zorder=1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Rate of inbreeding (share of the diversity lost)", ylabel=f"Mean {gain} of the crosses")
    axes.legend(loc="lower right")
    return style.titled(figure, "Gain against diversity")


def usefulness(crosses: pl.DataFrame, selected_share: float) -> Figure:
    title = "Merit of the progeny of each cross"
    if len(crosses) > MAX_CROSSES:
        title, crosses = f"{title} (the best {MAX_CROSSES} of {len(crosses):,})", crosses.head(MAX_CROSSES)
    figure, axes = style.single_plot(style.PAGE_INCHES, 1.3 + 0.15 * len(crosses))
    y, label = np.arange(len(crosses)), f"Usefulness: mean of the best {100 * selected_share:g}%"
    axes.errorbar(
        crosses["merit"], y, xerr=crosses["sd"], fmt="o", color=style.BLUE, ms=3.5, lw=1, label="Mean ± SD"
    )
    axes.plot(crosses["usefulness"], y, "D", color=style.VERMILION, ms=3.5, label=label)
    mates = ("female", "male") if crosses["female"].count() else ("parent_1", "parent_2")
    names = [f"{a[:40]} × {b[:40]} ({seeds:,})" for a, b, seeds in crosses.select(*mates, "seeds").rows()]
    axes.set_yticks(y, names, size=7)
    axes.set(xlabel="Predicted merit", ylabel="Cross (seeds)", ylim=(len(crosses) - 0.3, -0.7))
    axes.grid(axis="y", color=style.GRID, lw=0.5)
    figure.legend(loc="outside lower center", ncols=2)
    return style.titled(figure, title)
