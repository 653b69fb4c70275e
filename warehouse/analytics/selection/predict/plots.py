"""Plots of cross-validation."""

import textwrap
from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables

MAX_FOLDS = 60
GROUPS = {
    "seen": ("Accessions seen in other trials", style.BLUE, "o"),
    "new": ("New accessions", style.VERMILION, "^"),
}
OF_PLOTS = ("trial", "year")  # the schemes in which a tested accession may have other plots in training


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    transform = tables("prediction_summary")["transform"].item()
    for scheme in ("accessions", "family", *OF_PLOTS):
        kind, left_out = ("fold", scheme) if scheme == "accessions" else (scheme, f"each {scheme}")
        rows = (
            tables("held_out_predictions")
            .filter(scheme=scheme)
            .with_columns(gebv=pl.coalesce("total", "gebv"))
        )
        scores = tables("prediction_accuracy").filter(scheme=scheme).drop_nulls("predictive_ability")
        title = f"{textwrap.shorten(run.trait, 60, placeholder='…')}, {left_out} left out"
        if scores["fold"].count():
            yield f"observed-by-{kind}", against_observed(rows, scores, title, transform)
            yield f"ability-by-{kind}", by_fold(scores, title)


def against_observed(rows: pl.DataFrame, scores: pl.DataFrame, title: str, transform: str | None) -> Figure:
    figure = Figure(figsize=(style.COLUMN_INCHES + 0.6, style.COLUMN_INCHES + 0.6), layout="constrained")
    axes, scheme = figure.add_subplot(), rows["scheme"][0]
    by_trial, units = scheme in OF_PLOTS, f"{transform} scale" if transform else "trait units"
    if scheme != "accessions":
        units += f", minus the {scheme}'s mean"
        both = pl.col("gebv", "observed")
        rows = rows.with_columns(both - both.mean().over("fold"))
    size, alpha = (12, 0.7) if len(rows) < 500 else (5, 0.4)
    for score in scores.filter(pl.col("fold").is_null(), (pl.col("tested") != "all") == by_trial).to_dicts():
        label, colour, marker = GROUPS.get(score["tested"], (f"{len(rows):,} accessions", style.BLUE, "o"))
        points = rows.filter(is_seen=score["tested"] == "seen")
        label += f": predictive ability {score['predictive_ability']:.2f}"
        axes.scatter(
            points["gebv"], points["observed"], size, colour, marker=marker, alpha=alpha, lw=0, label=label
        ).set_rasterized(len(rows) > 5000)
    centre = (rows["gebv"].to_numpy().mean(), rows["observed"].to_numpy().mean())
    axes.axline(centre, slope=1, color=style.GREY, linewidth=0.7, linestyle="--", label="Slope 1")
    axes.set(xlabel=f"Predicted ({units})", ylabel=f"Observed ({units})")
    axes.set_title(textwrap.fill(f"{title}:", 50) + "\nobserved against predicted")
    figure.legend(loc="outside lower left", markerscale=1.5)
    return figure


def by_fold(scores: pl.DataFrame, title: str) -> Figure:
    scheme = scores["scheme"][0]
    by_trial, noun = scheme in OF_PLOTS, "Fold" if scheme == "accessions" else scheme.capitalize()
    folds = scores.filter(pl.col("fold").is_not_null(), tested="all")
    title += ": predictive ability and accuracy"
    if len(folds) > MAX_FOLDS:
        title += f" (the {MAX_FOLDS} largest of {len(folds):,})"
        folds = folds.sort("n_tested", "fold", descending=[True, False]).head(MAX_FOLDS)
    orders = {"accessions": -pl.col("fold").cast(pl.Int64), "year": pl.col("fold").rank(descending=True)}
    folds = folds.sort(orders.get(scheme, "predictive_ability"), "fold")
    figure = Figure(figsize=(style.PAGE_INCHES, 1.5 + 0.14 * len(folds)), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    labels = {
        "predictive_ability": "Predictive ability (r with observed values)",
        "accuracy": "Accuracy (ability / √heritability)",
    }
    groups = {"all": ("All", "0.7", "s")} | GROUPS if by_trial else {"all": (noun, style.BLUE, "o")}
    places = folds.select("fold", y=np.arange(len(folds)))
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        axes.axvline(0, color=style.GREY, linewidth=0.5)
        for tested, (name, colour, marker) in groups.items():
            group_scores = scores.filter(tested=tested).drop_nulls(column)
            points = group_scores.join(places, "fold")
            axes.scatter(points[column], points["y"], 14, colour, marker=marker, label=name, zorder=3)
            for mean in group_scores.filter(pl.col("fold").is_null())[column]:
                axes.axvline(mean, color=colour, linewidth=0.8, linestyle="--", label="Mean")
        axes.set(xlabel=label, ylim=(-0.7, len(folds) - 0.3))
        axes.grid(axis="y", color="0.92", linewidth=0.5)
    panels[0].set_xlim(right=max(1, panels[0].get_xlim()[1]))
    names = [
        f"{name if len(name) <= 40 else name[:19] + '…' + name[-20:]} ({n:,})"
        for name, n in folds["fold", "n_tested"].rows()
    ]
    panels[0].set_yticks(places["y"], names, size=7)
    panels[0].set_ylabel(f"{noun} (accessions)")
    figure.suptitle(textwrap.fill(title, 110), x=0.01, ha="left", size=9)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure
